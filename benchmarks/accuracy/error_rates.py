"""Error rate, language detection and speed on each set, beside faster-whisper with the same model.

python -m benchmarks.accuracy SPEECH --model base --sets conversation many-readers 'lang-*'
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common.contenders import faster_whisper, print_header, print_row, saidwhen
from benchmarks.common.recordings import errors_by_kind, joined, read_clips

PEER_SETTINGS = {
    "batched": (True, 1),
    "greedy": (False, 1),
    "beam5": (False, 5),
}


def read_set(root, name, scratch):
    if name == "conversation":
        # The other recordings in conversations/ that have text are made of read speech, or are
        # those of ami/ again.
        real = [c for c in read_clips(root, "conversations") if c.text and not c.words]
        return read_clips(root, "ami", "earnings") + real
    if name == "many-readers":
        clips = read_clips(root, "librispeech-other")
        return [joined(clips, Path(scratch, "long.wav"), sum(clip.seconds for clip in clips) - 1)]
    return read_clips(root, *name.split("+"))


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
        default=["conversation", "many-readers", "longform", "librispeech-other", "lang-*"],
        help="Folders or patterns; those joined by + are pooled. Or conversation, or many-readers.",
    )
    arguments = parser.parse_args()
    model = arguments.model, arguments.device
    with (
        tempfile.TemporaryDirectory() as scratch,
        saidwhen(*model) as ours,
        faster_whisper(*model, min(arguments.clients, 2)) as peer,
    ):
        print_header(
            "set", "system", "error rate", "of that, deleted", "language right", "x real time"
        )
        for name in arguments.sets:
            clips = read_set(arguments.speech, name, scratch)
            for contender in [ours, *(peer.setting(*PEER_SETTINGS[p]) for p in arguments.peer)]:
                seconds, replies = contender.run(clips, arguments.clients)
                results = [reply.json() for reply in replies]
                right = sum(
                    r["language"] == c.language for r, c in zip(results, clips, strict=True)
                )
                errors = errors_by_kind(clips, [result["text"] for result in results])
                print_row(
                    name,
                    contender.name,
                    f"{sum(errors.values()):.2f}",
                    f"{errors['delete']:.2f}",
                    f"{right}/{len(clips)}",
                    f"{sum(clip.seconds for clip in clips) / seconds:.1f}",
                )
