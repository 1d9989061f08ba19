"""Seconds of audio a second that the host prepares and times, which is what limits a GPU.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.cuda.host_feed FILE
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

from app.audio.cutting import cut_windows
from app.audio.mel import log_mel
from app.audio.recording import Recording
from app.audio.voice import detect_voice
from app.audio.windows import WindowShape
from app.timing.dtw import paths_with_pauses
from app.timing.evidence import Sound

WORDS, FRAMES = 75, 1500


def main(path):
    spent = {}

    def run(name, items):
        start = time.process_time()
        results = list(items)
        spent[name] = time.process_time() - start
        return results

    with Recording(Path(path)) as recording:
        blocks = run("decoding", recording.blocks())
    list(detect_voice(blocks[:1]))  # loads the model
    chunks = run("voice activity", detect_voice(blocks))
    windows = run("windows", (window.samples for window in cut_windows(chunks, WindowShape(30))))
    run("mel", (log_mel(samples, 128, 2 * FRAMES) for samples in windows))
    run("sound features", (Sound.of(samples, len(samples) // 320) for samples in windows))
    scores = np.random.default_rng(0).normal(size=(1, WORDS + 1, FRAMES)).astype(np.float32)
    search = scores[:, 1:], scores[:, 0], np.array([WORDS]), np.array([FRAMES])
    run("path search", (paths_with_pauses(*search, pause_cost=2) for _ in windows))
    for name, seconds in [*spent.items(), ("all on one core", sum(spent.values()))]:
        print(f"{name}: {recording.duration / seconds:.0f}x real time")

    wall, own = time.perf_counter(), time.thread_time()
    with Recording(Path(path)) as recording:
        for window in cut_windows(
            detect_voice(recording.blocks(), os.process_cpu_count()), WindowShape(30)
        ):
            _ = window.samples
    wall, own = time.perf_counter() - wall, time.thread_time() - own
    print(f"one file to windows, on this machine's cores: {recording.duration / wall:.0f}x")
    print(f"the part of that which cannot leave its thread: {recording.duration / own:.0f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
