"""Checks that CUDA's results match the CPU's, then runs the speed benchmark there.

python -m benchmarks.cuda SPEECH [MODEL]
"""

import sys

import numpy as np

from app.calibration.scoring import Accuracy, reference_spans
from benchmarks.common.contenders import saidwhen
from benchmarks.common.recordings import read_clips
from benchmarks.speed import lead
from benchmarks.word_times.edges import words_of


def spelled_and_timed(reply):
    words = words_of(reply)
    return [word["word"] for word in words], np.array([(w["start"], w["end"]) for w in words])


def main(speech, model="turbo"):
    clips, results = read_clips(speech, "librispeech-other")[:16], []
    for device in ("cpu", "cuda"):
        with saidwhen(model, device) as server:
            results.append(map(spelled_and_timed, server.run(clips, 8)[1]))
    errors = np.concatenate(
        [
            spans - reference_spans(words, *on_cpu)
            for on_cpu, (words, spans) in zip(*results, strict=True)
        ]
    )
    same, accuracy = (~np.isnan(errors)).mean(), Accuracy.of(errors)
    print(
        f"float16 on CUDA against int8 on the CPU: {same:.1%} of words the same; times {accuracy}"
    )
    if same < 0.95 or accuracy.within < 0.97:
        sys.exit("CUDA's results differ from the CPU's.")
    lead.main([speech, "--model", model, "--device", "cuda", "--minutes", "60"])
