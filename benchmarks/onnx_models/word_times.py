"""Word-time accuracy of a CTC or transducer model, on recordings with reference times.

    python -m benchmarks.onnx_models.word_times MODEL FOLDER [--align]

MODEL is `wav2vec2` or anything that --model takes. FOLDER holds FLAC files, each with a JSON file
of the same name: {"words": [{"word", "start", "end"}]}.
"""

import json
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from app.calibration.scoring import Accuracy, reference_spans
from app.engines.onnx import timing
from benchmarks.onnx_models import harness


def errors(scheduler, audio, align):
    reference = json.loads(audio.with_suffix(".json").read_bytes())["words"]
    spellings = [word["word"] for word in reference]
    # Token times make every word go through forced alignment, not only those misheard.
    text = " ".join(spellings) if align else None
    transcript = harness.transcribe(scheduler, audio, text, token_times=align)
    words = [word for segment in transcript.segments for word in segment.words]
    spans = np.array([(word["start"], word["end"]) for word in reference])
    truth = reference_spans([word.word for word in words], spellings, spans)
    return np.array([(word.start, word.end) for word in words], float).reshape(-1, 2) - truth


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--align", action="store_true", help="give the model the reference text")
    parser.add_argument("--emissions", action="store_true", help="score the tokens' own frames")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        scheduler = harness.load(arguments.model, Path(scratch))
    spans = (lambda cores, _: cores) if arguments.emissions else timing.word_spans
    with patch.object(timing, "word_spans", spans):
        files = sorted(arguments.folder.glob("*.flac"))
        found = np.concatenate([errors(scheduler, audio, arguments.align) for audio in files])
    print(f"{len(files)} files; {(~np.isnan(found[:, 0])).sum()} of {len(found)} words scored")
    for name, part in ("starts", found[:, 0]), ("ends", found[:, 1]), ("both", found):
        print(f"{name}: {Accuracy.of(part)} (within 50 ms, mean error)")


if __name__ == "__main__":
    main()
