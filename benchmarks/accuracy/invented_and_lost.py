"""Both sides of voice detection: words given for non-speech, and errors on speech that is hard
to detect, with it on and off.

python -m benchmarks.accuracy.invented_and_lost SPEECH --model base [--song FILE]
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from app.audio import SAMPLE_RATE
from app.audio.recording import read_samples
from app.calibration.scenes import mix
from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.common.recordings import error_rate, read_clips, write_wav
from benchmarks.word_times.edges import read_music, words_of


def with_interludes(spoken, others, path, random):
    parts = []
    for clip, other in zip(spoken, cycle(others)):
        interlude = np.resize(read_samples(other.path), int(random.uniform(4, 12) * SAMPLE_RATE))
        parts += [read_samples(clip.path), interlude]
    text = " ".join(clip.text for clip in spoken)
    return replace(spoken[0], path=write_wav(path, np.concatenate(parts)), text=text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--clips", type=int, default=30)
    parser.add_argument("--song", type=Path)
    arguments = parser.parse_args()
    music, random = read_music(arguments.speech), np.random.default_rng(0)
    conditions = {
        "clean": lambda samples: samples,
        "40 dB quieter": lambda samples: samples / 100,
        "noise at 5 dB": lambda samples: mix(samples, random.normal(size=len(samples)), 5),
        "music at 0 dB": lambda s: mix(s, np.roll(music, random.integers(len(music))), 0),
    }
    with tempfile.TemporaryDirectory() as folder, saidwhen(arguments.model) as ours:
        print_header(arguments.model, "default", "vad=false")

        def compare(title, clips, measure):
            runs = (ours.run(clips, 8, vad=vad)[1] for vad in ("true", "false"))
            print_row(title, *map(measure, runs))

        def count_words(replies):
            return sum(len(words_of(reply)) for reply in replies)

        others = read_clips(arguments.speech, "nonspeech")
        compare("words for non-speech", others, count_words)
        if arguments.song:
            compare("words for a song", [replace(others[0], path=arguments.song)], count_words)
        spoken = read_clips(arguments.speech, "librispeech-other")[: arguments.clips]
        for name, change in conditions.items() if spoken else ():
            clips = [
                replace(c, path=write_wav(Path(folder, f"{n}.wav"), change(read_samples(c.path))))
                for n, c in enumerate(spoken)
            ]
            compare(
                f"error rate, {name}",
                clips,
                lambda replies: f"{error_rate(spoken, [r.json()['text'] for r in replies]):.1f}",
            )
        if spoken:
            talk = with_interludes(spoken, others, Path(folder, "interludes.wav"), random)
            compare(
                "error rate, joined by 4 to 12 s of non-speech",
                [talk],
                lambda replies: f"{error_rate([talk], [replies[0].json()['text']]):.1f}",
            )


if __name__ == "__main__":
    main()
