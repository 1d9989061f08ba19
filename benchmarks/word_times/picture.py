"""Draws one sentence's waveform with each system's word boundaries.

PEERS_PYTHON -m benchmarks.word_times.picture SAVED.json CLIP_NUMBER OUT.png
SAVED.json comes from `word_times --save`.
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from faster_whisper import decode_audio

saved, number, output = json.loads(Path(sys.argv[1]).read_bytes()), int(sys.argv[2]), sys.argv[3]
samples = decode_audio(saved["paths"][number])
ours = next(name for name in saved if name.startswith("saidwhen, calibrated"))
rows = [
    ("reference", "reference", "#444444"),
    ("faster-whisper",) * 2 + ("#c2571a",),
    ("saidwhen", ours, "#1769aa"),
]

figure, axes = plt.subplots(len(rows), sharex=True, figsize=(11, 4), layout="constrained")
for axis, (title, name, colour) in zip(axes, rows, strict=True):
    axis.plot(
        np.arange(len(samples)) / 16000, samples / abs(samples).max(), "#999999", linewidth=0.4
    )
    for word in saved[name][number]:
        axis.axvspan(word["start"], word["end"], color=colour, alpha=0.12, linewidth=0)
        axis.vlines([word["start"], word["end"]], -1, 1.55, colour, linewidth=1)
        axis.text(
            (word["start"] + word["end"]) / 2, 1.1, word["word"].strip(), ha="center", color=colour
        )
    axis.set(yticks=[], ylim=(-1, 1.55), xlim=(0, len(samples) / 16000), ylabel=title)
axes[-1].set_xlabel("seconds")
figure.savefig(output, dpi=100)
