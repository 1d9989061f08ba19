"""Whether /align tells words that were said from words that were not.

python -m benchmarks.accuracy.unspoken SPEECH [MODEL]

A word from elsewhere is put after every seventh of the true text. Then each clip is aligned to
another's text, which must not be found in it.
"""

import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.common.recordings import read_clips


def count(server, clip, pool):
    chance, words, inserted = random.Random(clip.path.name), [], set()
    spoken = (clip.text.lower() if clip.text.isupper() else clip.text).split()
    for number, word in enumerate(spoken):
        if number % 7 == 3:
            inserted.add(len(words))
            beside = {it.lower().strip(".,") for it in spoken[number - 1 : number + 1]}
            words.append(chance.choice([it for it in pool if it not in beside]))
        words.append(word)
    result = server.post(clip.path, "/align", text=" ".join(words)).json()
    timed = [word["start"] is not None for it in result["segments"] for word in it["words"]]
    return Counter((number in inserted, it) for number, it in enumerate(timed))


def main(speech, model="base"):
    clips = read_clips(speech, "librispeech-other", "earnings")
    pool = [word.lower() for clip in clips for word in clip.text.split() if word.isalpha()]
    with saidwhen(model) as server, ThreadPoolExecutor(4) as clients:
        total = sum(clients.map(lambda clip: count(server, clip, pool), clips), Counter())
        others = [
            server.post(a.path, "/align", text=b.text)
            for a, b in zip(clips[:20], clips[20:], strict=False)
        ]
    print_header(model, "timed", "of")
    for name, is_inserted in ("Spoken words", False), ("Lone unspoken words", True):
        print_row(
            name, total[is_inserted, True], total[is_inserted, True] + total[is_inserted, False]
        )
    print_row(
        "Other clips' texts",
        sum(max(it.json()["match"].values()) >= 0.3 for it in others),
        len(others),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
