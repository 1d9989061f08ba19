"""Counts faults in subtitles, beside stable-ts's default cues for the same words and times.

python -m benchmarks.accuracy.cues SPEECH --peers .venv-peers/bin/python

The peers' environment is that of benchmarks/word_times/peers.txt.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from itertools import pairwise

import pysubs2

from app.core.transcript import Transcript
from app.formats import FormatOptions, render
from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.common.recordings import read_clips

STABLE_TS = """
import json, sys, types
sys.modules["torchaudio"] = types.ModuleType("torchaudio")  # imported, and not used here
import stable_whisper
for words in json.load(sys.stdin):
    result = stable_whisper.WhisperResult([words]).regroup()
    print(json.dumps(result.to_srt_vtt(word_level=False)))
"""
LEANS_FORWARD = re.compile(r"(?i)\b(an?|the|my|our|your|their|its|of|to|in|for|with|I|we|they)$")
LEANS_BACK = re.compile(r"(me|us|him|them)\b")
TWO_FRAMES = 80


def faults(srt):
    cues = pysubs2.SSAFile.from_string(srt)
    lines = [line for cue in cues for line in cue.plaintext.splitlines()]
    breaks = list(pairwise(lines))
    return Counter(
        {
            "Cues": len(cues),
            "Gaps under two frames": sum(b.start - a.end < TWO_FRAMES for a, b in pairwise(cues)),
            "Cues under 0.8 s or over 7": sum(not 800 <= cue.duration <= 7000 for cue in cues),
            "Cues faster than 20 characters a second": sum(
                1000 * len(cue.plaintext) > 20 * cue.duration for cue in cues
            ),
            "Lines over 42 characters": sum(len(line) > 42 for line in lines),
            "Breaks": len(breaks),
            "Breaks that part a small word from its phrase": sum(
                bool(LEANS_FORWARD.search(a) or (a[-1].isalpha() and LEANS_BACK.match(b)))
                for a, b in breaks
            ),
            "Sentences with no capital": len(re.findall(r"[a-z]{2}[.?!] [a-z]", " ".join(lines))),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--model", default="base")
    parser.add_argument("--peers")
    arguments = parser.parse_args()
    with saidwhen(arguments.model) as server:
        replies = server.run(read_clips(arguments.speech, "longform", "earnings"), 4)[1]
    results = [Transcript.model_validate_json(reply.content) for reply in replies]
    files = {"saidwhen": [render(result, "srt", FormatOptions()) for result in results]}
    if arguments.peers:
        words = [
            [
                {"word": f" {w.word}", "start": w.start, "end": w.end}
                for s in it.segments
                for w in s.words
            ]
            for it in results
        ]
        printed = subprocess.check_output(
            [arguments.peers, "-c", STABLE_TS], input=json.dumps(words), text=True
        )
        files["stable-ts"] = list(map(json.loads, printed.splitlines()))
    totals = [sum(map(faults, each), Counter()) for each in files.values()]
    print_header("", *files)
    for name in faults(files["saidwhen"][0]):
        print_row(name, *(total[name] for total in totals))


if __name__ == "__main__":
    main()
