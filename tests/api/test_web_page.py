"""The page, in headless Chromium, against a real server."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.formats.helpers import read_back
from tests.invariants import check_invariants
from tests.server import run_server
from tests.speech import SENTENCES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
expect.set_options(timeout=60_000)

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


def finished(page):
    expect(page.get_by_role("button", name="SRT")).to_be_enabled()


def give(page, path):
    page.set_input_files("#file", path)
    finished(page)


def download(page, format):
    with page.expect_download() as started:
        page.get_by_role("button", name=format.upper(), exact=True).click()
    assert started.value.suggested_filename.endswith(f".{format}")
    return started.value.path().read_text()


def test_a_dropped_file_is_transcribed_and_downloads_in_every_format(page, clip):
    files = page.evaluate_handle(
        """(hex) => {
          const bytes = Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
          const transfer = new DataTransfer();
          transfer.items.add(new File([bytes], "<b>clip.wav"));
          return transfer;
        }""",
        clip.read_bytes().hex(),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": files})
    finished(page)
    expect(page.locator("#file-name")).to_have_text("<b>clip.wav")
    words = check_invariants(json.loads(download(page, "json")))
    assert page.locator(".word").all_inner_texts() == [word.word for word in words]
    for format in ("srt", "vtt", "ass", "txt", "tsv"):
        assert "small bottle" in download(page, format)
    page.select_option("#cues", "word")
    assert len(read_back(download(page, "srt"))) == len(words)


def test_a_click_plays_exactly_that_word(page, clip):
    give(page, clip)
    words = check_invariants(json.loads(download(page, "json")))
    page.evaluate("""async () => {
      const { player } = await import("./static/deck.js");
      while (!player.buffer) await new Promise(requestAnimationFrame);
    }""")
    page.locator(".word").nth(4).click()
    assert page.evaluate("played") == pytest.approx([words[4].start, words[4].end])
    expect(page.locator("#play")).to_have_accessible_name("Play")
    expect(page.locator(".word.lit")).to_have_text(words[4].word)


def test_it_works_from_the_keyboard_and_the_light_follows_the_sound(page, clip):
    give(page, clip)
    for key in ("Tab", "Tab", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".word.lit")).to_have_text("brother")
    expect(page.locator(".word.lit")).to_be_focused()
    page.evaluate("""() => {
      window.lit = new Set();
      new MutationObserver(() => lit.add(document.querySelector(".word.lit")?.textContent))
        .observe(transcript, { subtree: true, attributeFilter: ["class"] });
    }""")
    page.keyboard.press("Space")
    expect(page.locator("#now")).to_have_text(re.compile("0:0[7-9]"))
    assert set(page.evaluate("[...lit]")) & set(SENTENCES[1].split()[2:])


def test_aligned_text_stays_text_and_its_doubts_and_gaps_are_marked(page, clip):
    unspoken = "<img src=x onerror=alert(1)> was never spoken by anyone at all."
    page.get_by_label("Align a text").check()
    page.get_by_label("Text to align").fill(f"{SENTENCES[0]} {SENTENCES[1]} {unspoken}")
    give(page, clip)
    expect(page.locator("#transcript")).to_contain_text(unspoken)
    expect(page.locator("#transcript img")).to_have_count(0)
    expect(page.locator(".unspoken").last).to_have_text("all.")

    page.get_by_label("Text to align").fill(" ".join(SENTENCES[:2]).replace("apples", "anvils"))
    page.get_by_role("button", name="Align", exact=True).click()
    expect(page.locator(".doubtful", has_text="anvils")).to_be_visible()
    page.locator("#doubts").click()
    expect(page.locator(".doubtful.lit")).to_be_visible()


def test_pasted_subtitles_download_with_their_own_cues(page, clip):
    page.get_by_label("Align a text").check()
    page.get_by_label("Text to align").fill(
        "1\n00:01:00,000 --> 00:01:01,000\nThe weather\n\n"
        "2\n00:01:01,000 --> 00:01:02,000\nis very nice"
    )
    give(page, clip)
    assert [cue.text for cue in read_back(download(page, "srt"))] == ["The weather", "is very nice"]


def test_the_microphone(page):
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#record")).to_have_text(re.compile(r"Stop 0:(0[5-9]|[1-5]\d)"))
    page.locator("#record").click()
    finished(page)
    expect(page.locator("#transcript")).to_contain_text(re.compile("weather|nice|market", re.I))


def test_a_bad_file_shows_the_servers_reason(page, client):
    reason = client.post("/transcribe", files={"file": b"not sound"}).json()["error"]["message"]
    page.set_input_files(
        "#file", {"name": "a.mp3", "mimeType": "audio/mpeg", "buffer": b"not sound"}
    )
    expect(page.get_by_role("alert")).to_have_text(reason)


def test_it_fits_a_phone_and_follows_the_colour_scheme(page, clip):
    page.set_viewport_size({"width": 340, "height": 700})
    give(page, clip)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_a_call_that_left_with_the_old_key_does_not_ask_again(page, clip, tmp_path):
    with run_server(tmp_path, env={"SAIDWHEN_API_KEYS": "open-sesame"}) as locked:
        page.goto(locked.url)
        page.locator("#key").fill("open-sesame")
        # Both in one turn of the page's event loop, so that the call leaves before `close` comes.
        models = page.evaluate(
            """async () => {
                const { listModels } = await import("./static/api.js");
                document.getElementById("key-dialog").close("given");
                return Promise.race([listModels(), new Promise((end) => setTimeout(end, 5000))]);
            }"""
        )
        assert models == ["tiny"]
        expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_key_is_asked_for_when_one_is_needed(page, clip, tmp_path):
    with run_server(tmp_path, env={"SAIDWHEN_API_KEYS": "open-sesame"}) as locked:
        page.goto(locked.url)
        for key, note in (("wrong", "kept in this tab"), ("open-sesame", "refused")):
            expect(page.get_by_role("dialog")).to_contain_text(note)
            page.locator("#key").fill(key)
            page.keyboard.press("Enter")
        give(page, clip)
        assert "weather" in download(page, "srt")
