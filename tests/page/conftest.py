"""The page, in headless Chromium, against a real server."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
expect.set_options(timeout=40_000)

# Notes what is asked of the speakers.
LISTEN = """
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, from, length) {
  window.played = [from, from + length];
  start.call(this, when, from, length);
};
"""


@pytest.fixture(scope="module")
def browser(clip):
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    microphone = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={clip}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=microphone)


@pytest.fixture
def page(browser, server):
    faults, addresses = [], []
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.add_init_script(LISTEN)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(server.url)
        yield page
    assert not faults
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:", address) for address in addresses)
