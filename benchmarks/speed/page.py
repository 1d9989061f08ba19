"""Times the web page with an hour of speech, in headless Chromium: python -m benchmarks.speed.page

The reply to /transcribe is made up and arrives all at once, so that only the page is measured.
"""

import json
import shutil
import tempfile
import time
from base64 import b64encode
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from app.audio.playback import as_opus
from app.audio.recording import read_samples
from benchmarks.speed.cues import speech
from tests.server import run_server
from tests.speech import RATE, SENTENCES, speak, write

FRAMES = """async () => {
  const times = [];
  while (times.length < 600) times.push(await new Promise(requestAnimationFrame));
  return times;
}"""
DECODED = """async () => {
  const { player } = await import("./static/deck.js");
  while (!player.buffer) await new Promise(requestAnimationFrame);
}"""


def main() -> None:
    result = speech(1)
    events = [("segment", each) for each in result.segments] + [("done", result)]
    reply = "".join(f"event: {name}\ndata: {data.model_dump_json()}\n\n" for name, data in events)
    with tempfile.TemporaryDirectory() as folder, run_server(folder) as server:
        audio = write(Path(folder, "hour.wav"), np.resize(speak(SENTENCES)[0], 3600 * RATE))
        sound = json.dumps({"opus": b64encode(as_opus([read_samples(audio)])).decode()})
        reply = f"event: sound\ndata: {sound}\n\n{reply}"
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.route("**/transcribe", lambda route: route.fulfill(body=reply))
            page.goto(server.url)
            start = time.perf_counter()
            page.set_input_files("#file", audio)
            page.wait_for_selector("#downloads:enabled")
            print(f"{page.locator('.word').count()} words in {time.perf_counter() - start:.1f} s")
            page.evaluate(DECODED)
            print(f"audio decoded in {time.perf_counter() - start:.1f} s")
            page.locator(".segment time").nth(len(result.segments) // 2).click()
            gaps = np.diff(page.evaluate(FRAMES))
            print(f"playing: {1000 / gaps.mean():.0f} frames a second, longest {gaps.max():.0f} ms")


if __name__ == "__main__":
    main()
