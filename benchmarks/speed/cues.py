"""Times cue building and writing on 1 and 12 hours of words: python -m benchmarks.speed.cues"""

import time
from itertools import count, cycle

from app.core.transcript import Transcript
from app.formats import FormatOptions, render
from tests.formats.helpers import segment, transcript
from tests.speech import SENTENCES


def speech(hours: float, punctuated: bool = True) -> Transcript:
    """Without punctuation or pauses it is one endless sentence, which is the most work."""
    segments, now, texts = [], 0.0, cycle(SENTENCES)
    for number in count():
        text = ", and ".join(next(texts).rstrip(".") for _ in range(1 + number % 3)) + "."
        text = text if punctuated else text.lower().replace(",", "").rstrip(".")
        sentence = segment(text, now, step=0.35)
        if sentence.end > hours * 3600:
            break
        segments.append(sentence)
        now = sentence.end + 0.5 * punctuated
    return transcript(*segments, duration=hours * 3600)


def main() -> None:
    print("hours  words   text           format  seconds")
    for hours in (1, 12):
        for text in ("punctuated", "unpunctuated"):
            result = speech(hours, text == "punctuated")
            words = sum(len(each.words) for each in result.segments)
            for format in ("srt", "vtt", "ass"):
                start = time.perf_counter()
                render(result, format, FormatOptions())
                seconds = time.perf_counter() - start
                print(f"{hours:<6} {words:<7} {text:<14} {format:<7} {seconds:.2f}")


if __name__ == "__main__":
    main()
