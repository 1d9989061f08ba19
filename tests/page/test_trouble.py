"""Awkward files, and work that does not finish."""

import json

import av
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from tests.page.actions import download, give, wait_for_sound
from tests.server import run_server
from tests.speech import RATE, SENTENCES, speak, write

FIRST_SOUND = """async () => {
  const { buffer } = (await import("./static/deck.js")).player;
  return buffer.getChannelData(0).findIndex((it) => Math.abs(it) > 0.05) / buffer.sampleRate;
}"""


def test_it_plays_what_the_server_heard(page, tmp_path):
    """AC-3, which the browser cannot decode, on a second track that starts late."""
    tracks = [(speak(SENTENCES[4:6])[0], 0), (speak(SENTENCES[2:3])[0], 2)]
    with av.open(str(path := tmp_path / "film.mkv"), "w") as container:
        streams = [container.add_stream("ac3", 48_000, layout="mono") for _ in tracks]
        streams[1].disposition = av.stream.Disposition.default
        for stream, (samples, start) in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, start * RATE
            container.mux([*stream.encode(frame), *stream.encode(None)])
    give(page, path)
    wait_for_sound(page)
    first = json.loads(download(page, "json"))["segments"][0]["words"][0]
    assert first["word"] == "Please" and first["start"] > 2
    assert page.evaluate(FIRST_SOUND) == pytest.approx(first["start"], abs=0.1)


@pytest.fixture(scope="module")
def lecture(tmp_path_factory):
    return write(tmp_path_factory.mktemp("speech") / "a.wav", np.tile(speak(SENTENCES)[0], 20))


def test_cancel_says_so_and_stays_in_view_on_a_phone(page, lecture):
    page.set_viewport_size({"width": 320, "height": 480})
    page.set_input_files("#file", lecture)
    expect(page.locator(".word").first).to_be_attached()
    page.mouse.wheel(0, 2000)
    expect(page.locator("#progress")).to_be_in_viewport()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#notice")).to_have_text("Cancelled. The transcript is only partial.")
    expect(page.locator("#notice")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Run again")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.locator(".word").nth(2).click()
    clock, word = (page.locator(it).bounding_box() for it in (".clock", "#current span"))
    assert clock["x"] + clock["width"] <= word["x"]


def test_a_frozen_server_is_noticed_and_cancel_still_works(page, clip, tmp_path):
    with run_server(tmp_path) as server:
        page.clock.install()
        page.goto(server.url)
        expect(page.locator("#model option")).to_be_attached()
        (process := psutil.Process(server.process.pid)).suspend()
        try:
            page.set_input_files("#file", clip)
            page.get_by_role("button", name="Cancel").click()
            expect(page.locator("#notice")).to_contain_text("Cancelled")
            page.get_by_role("button", name="Run again").click()
            page.clock.run_for(30_000)
            expect(page.get_by_role("alert")).to_contain_text("stopped answering")
            expect(page.locator("#transcript")).to_have_attribute(
                "data-empty", "There is no transcript."
            )
        finally:
            process.resume()
