"""The whole pipeline, from file to timed words, against bare onnx-asr on the same graphs.

    python -m benchmarks.onnx_models.speed MODEL SHORT_FILE LONG_FILE [--vad FOLDER]

MODEL is `wav2vec2` or anything that --model takes. Both sides read 16 kHz WAV copies, and take
turns. onnx-asr has ONNX Runtime's default settings, gives token times and probabilities, and cuts
the long file with its own Silero VAD, one stretch a call.
"""

import statistics
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx_asr
from onnx_asr.loader import Manager

from app.audio import SAMPLE_RATE
from app.audio.recording import read_samples
from app.engines.onnx.catalogue import locate
from benchmarks.onnx_models import harness, wav2vec2
from tests.speech import write


def load_bare(model, scratch):
    is_test_model = model == "wav2vec2"
    variant, files = (
        (wav2vec2.WAV2VEC2, wav2vec2.export(scratch)) if is_test_model else locate(model, False)
    )
    manager = Manager(providers=["CPUExecutionProvider"])
    network = variant.loader(files, manager._create_preprocessor, manager.default_onnx_config)
    return manager._create_asr_adapter(network)


def compare(source, scratch, rounds, ours, theirs):
    samples = read_samples(Path(source))
    path = write(scratch / "audio.wav", samples)
    seconds = {ours: [], theirs: []}
    for _ in range(rounds):
        for run, times in seconds.items():
            time.sleep(0.2)  # for the other side's threads to stop spinning
            start = time.perf_counter()
            run(path)
            times.append(time.perf_counter() - start)
    mine, bare = map(statistics.median, seconds.values())
    print(
        f"{len(samples) / SAMPLE_RATE:.1f} s of audio, median of {rounds}: saidwhen {mine:.3f} s, "
        f"onnx-asr {bare:.3f} s ({mine / bare - 1:+.1%})",
        flush=True,
    )


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("short", type=Path)
    parser.add_argument("long", type=Path)
    parser.add_argument("--vad", help="a folder with silero_vad.onnx; else it is downloaded")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        scheduler, bare = (
            harness.load(arguments.model, scratch),
            load_bare(arguments.model, scratch),
        )
        vad = onnx_asr.load_vad("silero", arguments.vad)
        cutting = bare.with_vad(vad, batch_size=1).with_timestamps()

        def ours(path):
            harness.transcribe(scheduler, path)

        compare(arguments.short, scratch, 11, ours, bare.with_timestamps().recognize)
        compare(arguments.long, scratch, 3, ours, lambda path: list(cutting.recognize(path)))


if __name__ == "__main__":
    main()
