"""How many fillers `verbatim=true` finds, how many of those it writes are real, and its cost.

python -m benchmarks.accuracy.fillers SPEECH --model base
"""

import argparse
from collections import Counter

from rapidfuzz.distance import Levenshtein

from app.text.fillers import is_filler
from app.text.sounds import comparable
from benchmarks.accuracy.error_rates import read_set
from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.common.recordings import error_rate


def tally(reference, heard):
    """A filler is found if the alignment of the two texts pairs it with any filler."""
    ours, theirs = (
        ["<filler>" if is_filler(word) else comparable(word) for word in text.split()]
        for text in (heard, reference)
    )
    blocks = Levenshtein.opcodes(theirs, ours).as_matching_blocks()
    found = sum(theirs[block.a : block.a + block.size].count("<filler>") for block in blocks)
    return Counter(said=theirs.count("<filler>"), written=ours.count("<filler>"), found=found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--model", default="base")
    parser.add_argument("--sets", nargs="+", default=["conversation", "ljspeech+longform"])
    arguments = parser.parse_args()
    with saidwhen(arguments.model) as ours:
        print_header("set", "said", "written", "found", "error rate", "without verbatim")
        for name in arguments.sets:
            clips = read_set(arguments.speech, name, None)
            verbatim, plain = (
                [reply.json()["text"] for reply in ours.run(clips, 4, verbatim=on)[1]]
                for on in ("true", "false")
            )
            pairs = zip(clips, verbatim, strict=True)
            counts = sum((tally(clip.text, text) for clip, text in pairs), Counter())
            rates = (f"{error_rate(clips, texts):.2f}" for texts in (verbatim, plain))
            print_row(name, counts["said"], counts["written"], counts["found"], *rates)


if __name__ == "__main__":
    main()
