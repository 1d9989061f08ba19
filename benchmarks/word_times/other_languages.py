"""Word times in languages that have no reference times.

python -m benchmarks.word_times.other_languages SPEECH --model base

espeak-ng reads each set's texts aloud, and says where each word starts. Then, on the real
recordings, words that lie in silence are counted.
"""

import argparse
import ctypes
import tempfile
from pathlib import Path

import numpy as np

from app.audio import SAMPLE_RATE
from app.audio.mel import HOP, levels
from app.audio.recording import read_samples
from app.calibration.corpus import Speech
from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.common.recordings import read_clips, write_wav
from benchmarks.word_times.edges import report, words_of
from tests.speech import resample

SPOKEN = ["de", "es", "fr", "pt", "ru"]
SYNCHRONOUS, UTF_8, WORD_EVENT = 2, 1, 1
SILENT_SHARE = 0.25  # of the way from a recording's noise floor to its peak, in decibels


class Event(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int) for name in ("type", "id", "place", "length", "ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("name", ctypes.c_void_p),
    ]


def synthesise(text, language):
    espeak, blocks, starts = ctypes.CDLL("libespeak-ng.so.1"), [], {}

    @ctypes.CFUNCTYPE(
        ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(Event)
    )
    def collect(samples, count, events):
        blocks.extend(samples[:count] if count else ())
        for event in events:
            if not event.type:
                return 0
            if event.type == WORD_EVENT and event.length:
                starts.setdefault(event.place - 1, event.ms / 1000)

    rate = espeak.espeak_Initialize(SYNCHRONOUS, 0, None, 0)
    espeak.espeak_SetSynthCallback(collect)
    espeak.espeak_SetVoiceByName(language.encode())
    data = text.encode()
    espeak.espeak_Synth(data, ctypes.c_size_t(len(data) + 1), 0, 0, 0, UTF_8, None, None)
    samples = np.array(blocks) / 32768

    # Words that espeak-ng runs together have one start between them, and are not scored.
    words, spans, places = [], [], sorted(starts)
    for place, following in zip(places, [*places[1:], len(text)], strict=True):
        start, limit = starts[place], starts.get(following, len(samples) / rate)
        sounding = np.flatnonzero(abs(samples[int(start * rate) : int(limit * rate)]) > 0.002)
        if len(text[place:following].split()) == 1 and len(sounding):
            end = start + sounding[-1] / rate
            words.append(text[place:following].strip())
            spans.append((start, end if limit - end > 0.1 else limit))
    return Speech(resample(samples, rate, SAMPLE_RATE), words, np.array(spans))


def in_silence(samples, words):
    decibels = levels(samples)
    floor, peak = np.percentile(decibels, [2, 98])
    floor = max(floor, peak - 60)
    steps = SAMPLE_RATE / HOP
    loudest = [decibels[int(w["start"] * steps) : int(w["end"] * steps) + 1].max() for w in words]
    return int((np.array(loudest) < floor + SILENT_SHARE * (peak - floor)).sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--model", default="base")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, saidwhen(arguments.model) as ours:
        print_header("synthetic", "method", "matched", "starts", "ends", "both")
        for language in SPOKEN:
            texts = [c.text for c in read_clips(arguments.speech, f"lang-{language}") if c.text]
            speeches = [synthesise(text, language) for text in texts]
            paths = [write_wav(Path(folder, f"{n}.wav"), s.samples) for n, s in enumerate(speeches)]
            for method in ("calibrated", "standard"):
                replies = [ours.post(p, language=language, alignment=method) for p in paths]
                report(language, method, speeches, map(words_of, replies))

        print_header("real", "words", "in silence")
        for name in sorted(path.name for path in Path(arguments.speech).glob("lang-*")):
            clips = read_clips(arguments.speech, name)
            results = list(map(words_of, ours.run(clips, 8)[1]))
            silent = map(
                in_silence, (read_samples(clip.path) for clip in clips), results, strict=False
            )
            print_row(name, sum(map(len, results)), sum(silent))


if __name__ == "__main__":
    main()
