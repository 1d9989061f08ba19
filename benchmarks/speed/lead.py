"""saidwhen's defaults against the fastest peer at its fastest setting, through HTTP, in one run.

python -m benchmarks.speed SPEECH --model base --peers .venv-peers/bin/python

The peers are faster-whisper and, with --peers, OpenVINO GenAI. Word times are on and the language
is not given. For each kind of work, every setting is first tried on a sample. Those that are not
far behind the fastest then alternate with saidwhen, and medians are compared.
"""

import argparse
import tempfile
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from statistics import median

from app.core.settings import Settings
from app.hardware.cores import core_count
from benchmarks.common.contenders import (
    faster_whisper,
    openvino_genai,
    print_header,
    print_row,
    saidwhen,
)
from benchmarks.common.recordings import error_rate, joined, read_clips

CLIENTS = 8


def compare(title, ours, peers, clips, sample, clients, arguments):
    trials = {peer.name: peer.run(sample, clients)[0] for peer in peers}
    finalists = [peer for peer in peers if trials[peer.name] < 1.2 * min(trials.values())]
    runs = {contender.name: [] for contender in (ours, *finalists)}
    for _ in range(arguments.repeats):
        # One client's turns are taken clip by clip, so that a slow spell hits all sides alike.
        turns = [[clip] for clip in clips] if clients == 1 else [clips]
        results = [[side.run(turn, clients) for side in (ours, *finalists)] for turn in turns]
        for name, parts in zip(runs, zip(*results, strict=True), strict=True):
            seconds, replies = zip(*parts, strict=True)
            runs[name].append((sum(seconds), list(chain(*replies))))

    audio = sum(clip.seconds for clip in clips)
    print_header(f"{title}, {audio:.0f} s", "seconds", "x real time", "error rate", "our lead")
    our_seconds = median(seconds for seconds, _ in runs[ours.name])
    for name, results in runs.items():
        seconds = median(seconds for seconds, _ in results)
        rate = error_rate(clips, [reply.json()["text"] for reply in results[0][1]])
        lead = f"{seconds / our_seconds:.2f}x"
        print_row(name, f"{seconds:.2f}", f"{audio / seconds:.1f}", f"{rate:.2f}", lead)
    print("\nOn the sample:", "; ".join(f"{name}: {s:.2f} s" for name, s in trials.items()))
    print("Our last reply's Server-Timing:", runs[ours.name][-1][1][-1].headers["server-timing"])


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--model", default="base")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--work", nargs="+", default=["long", "short", "clients"])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clips", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers", help="a Python with benchmarks/speed/peers.txt installed")
    arguments = parser.parse_args(argv)
    model = arguments.model, arguments.device
    others = read_clips(arguments.speech, "librispeech-other")
    short = [clip for clip in others if 2 <= clip.seconds <= 15][: arguments.clips]

    with ExitStack() as stack:

        def peers_with(workers):
            process = stack.enter_context(faster_whisper(*model, workers))
            peers = [process.setting(batched, beam_size=1) for batched in (False, True)]
            if arguments.peers:
                serving = openvino_genai(arguments.model, arguments.peers, workers)
                peers.append(stack.enter_context(serving))
            for peer in peers[1:]:
                peer.run(short[:workers], workers)
            return peers

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours, peers = stack.enter_context(saidwhen(*model)), peers_with(1)
        ours.post(short[0].path)
        print(f"{arguments.model} on {arguments.device}; ready in {ours.seconds_to_ready:.2f} s")

        if "long" in arguments.work:
            talks = read_clips(arguments.speech, "longform", "earnings")
            long = joined(talks, folder / "long.wav", arguments.minutes * 60)
            sample = joined(others, folder / "sample.wav", min(90, arguments.minutes * 10))
            compare("One long recording", ours, peers, [long], [sample], 1, arguments)
            peaks = (f"{side.name}: {side.peak_megabytes():.0f} MB" for side in [ours, *peers[1:]])
            print("Peak memory so far:", "; ".join(peaks))
        if "short" in arguments.work:
            compare("Short clips in turn", ours, peers, short, short[:2], 1, arguments)
        if "clients" in arguments.work:
            workers = min(max(core_count(Settings()), 2), CLIENTS)
            peers += peers_with(workers)
            compare("Eight clients", ours, peers, short, short[: 2 * workers], CLIENTS, arguments)
