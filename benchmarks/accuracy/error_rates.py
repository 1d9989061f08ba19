"""Error rate, language detection and speed on each set, beside faster-whisper with the same model.

python -m benchmarks.accuracy SPEECH --model base --sets librispeech-other longform 'lang-*'
"""

import argparse

from benchmarks.common.contenders import faster_whisper, print_header, print_row, saidwhen
from benchmarks.common.recordings import error_rate, read_clips

PEER_SETTINGS = {
    "batched": (True, 1),
    "greedy": (False, 1),
    "beam5": (False, 5),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--model", default="base")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--clients", type=int, default=1)
    parser.add_argument("--peer", nargs="*", choices=PEER_SETTINGS, default=list(PEER_SETTINGS))
    parser.add_argument(
        "--sets",
        nargs="+",
        default=["librispeech-other", "longform", "lang-*"],
        help="Folders or patterns; those joined by + are pooled.",
    )
    arguments = parser.parse_args()
    model = arguments.model, arguments.device
    with saidwhen(*model) as ours, faster_whisper(*model, min(arguments.clients, 2)) as peer:
        print_header("set", "system", "error rate", "language right", "x real time")
        for name in arguments.sets:
            clips = read_clips(arguments.speech, *name.split("+"))
            for contender in [ours, *(peer.setting(*PEER_SETTINGS[p]) for p in arguments.peer)]:
                seconds, replies = contender.run(clips, arguments.clients)
                results = [reply.json() for reply in replies]
                right = sum(
                    r["language"] == c.language for r, c in zip(results, clips, strict=True)
                )
                print_row(
                    name,
                    contender.name,
                    f"{error_rate(clips, [result['text'] for result in results]):.2f}",
                    f"{right}/{len(clips)}",
                    f"{sum(clip.seconds for clip in clips) / seconds:.1f}",
                )
