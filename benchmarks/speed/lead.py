"""saidwhen's defaults against faster-whisper's fastest setting, through HTTP, in one run.

python -m benchmarks.speed SPEECH --model base

Word times are on and the language is not given. For each kind of work, the peer's settings are
first tried on a sample. Its fastest batched one and its fastest sequential one, unless far behind,
then alternate with saidwhen, and medians are compared.
"""

import argparse
import tempfile
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from statistics import median

from app.core.settings import Settings
from app.hardware.cores import core_count
from benchmarks.common.contenders import faster_whisper, print_header, print_row, saidwhen
from benchmarks.common.recordings import error_rate, joined, read_clips

CLIENTS = 8


def compare(title, ours, peers, clips, sample, clients, arguments):
    """`peers[0]` is faster-whisper's default setting."""
    trials = {peer.name: peer.run(sample, clients)[0] for peer in peers}
    slowest_first = sorted(peers, key=lambda peer: -trials[peer.name])
    fastest = {peer.query["batched"]: peer for peer in slowest_first}.values()
    finalists = [peer for peer in fastest if trials[peer.name] < 1.3 * min(trials.values())]
    runs = {contender.name: [] for contender in (ours, *finalists)}
    for _ in range(arguments.repeats):
        # One client's turns are taken clip by clip, so that a slow spell hits all sides alike.
        turns = [[clip] for clip in clips] if clients == 1 else [clips]
        results = [[side.run(turn, clients) for side in (ours, *finalists)] for turn in turns]
        for name, parts in zip(runs, zip(*results, strict=True), strict=True):
            seconds, replies = zip(*parts, strict=True)
            runs[name].append((sum(seconds), list(chain(*replies))))
    if arguments.default and peers[0].name not in runs:
        runs[peers[0].name] = [peers[0].run(clips, clients)]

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
    parser.add_argument("--beams", type=int, nargs="+", default=[5, 1])
    parser.add_argument("--default", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args(argv)
    model = arguments.model, arguments.device
    others = read_clips(arguments.speech, "librispeech-other")
    short = [clip for clip in others if 2 <= clip.seconds <= 15][: arguments.clips]

    def settings_of(*processes):
        return [
            process.setting(batched, beam_size)
            for process in processes
            for beam_size in arguments.beams
            for batched in (False, True)
        ]

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours = stack.enter_context(saidwhen(*model))
        one = stack.enter_context(faster_whisper(*model))
        for contender in (ours, one.setting(True, 1)):
            contender.post(short[0].path)
        print(f"{arguments.model} on {arguments.device}; ready in {ours.seconds_to_ready:.2f} s")

        if "long" in arguments.work:
            talks = read_clips(arguments.speech, "longform", "earnings")
            long = joined(talks, folder / "long.wav", arguments.minutes * 60)
            sample = joined(others, folder / "sample.wav", min(90, arguments.minutes * 30))
            compare("One long recording", ours, settings_of(one), [long], [sample], 1, arguments)
            with faster_whisper(*model) as fresh:  # so that no other setting counts
                fresh.setting(True, 1).post(long.path)
                peaks = ours.peak_megabytes(), fresh.peak_megabytes()
            print(
                "Peak memory: saidwhen {:.0f} MB, faster-whisper batched {:.0f} MB".format(*peaks)
            )
        if "short" in arguments.work:
            compare("Short clips in turn", ours, settings_of(one), short, short[:4], 1, arguments)
        if "clients" in arguments.work:
            workers = min(max(core_count(Settings()), 2), CLIENTS)
            several = stack.enter_context(faster_whisper(*model, workers))
            several.setting(True, 1).run(short[:workers], workers)
            peers = settings_of(one, several)
            compare("Eight clients", ours, peers, short, short[:CLIENTS], CLIENTS, arguments)
