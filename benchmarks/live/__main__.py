"""Live transcription over a real socket, in real time.

python -m benchmarks.live SPEECH --model base

A delay runs from a word's true end. For a peer, start WhisperLiveKit with the same model, as
`wlk --backend faster-whisper --pcm-input --warmup-file ""`, and give its address as --peer.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

import numpy as np
import psutil
from rapidfuzz.distance import Levenshtein

from app.audio import SAMPLE_RATE
from app.audio.recording import read_samples
from app.text.sounds import comparable
from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.common.recordings import Clip, error_rate, read_clips, write_wav
from benchmarks.live import streams


def recording(clips, seconds):
    """The samples of whole clips, and their words on that clock."""
    parts, words, texts = [], [], []
    for clip in clips:
        if (offset := sum(map(len, parts)) / SAMPLE_RATE) < seconds:
            words += [(it["word"], it["start"] + offset, it["end"] + offset) for it in clip.words]
            parts.append(read_samples(clip.path))
            texts.append(clip.text)
    return np.concatenate(parts), words, Clip(None, 0, " ".join(texts), "en", [])


def pairs(truth, texts):
    """The places of the words that are the same on both sides."""
    sides = [comparable(text) for text, *_ in truth], list(map(comparable, texts))
    blocks = Levenshtein.opcodes(*sides).as_matching_blocks()
    return [(block.a + step, block.b + step) for block in blocks for step in range(block.size)]


def spread(delays):
    return "{:.2f}, {:.2f}".format(*np.percentile(delays, [50, 90])) if len(delays) else ""


def edges_within(truth, texts, spans):
    errors = [np.subtract(spans[j], truth[i][1:]) for i, j in pairs(truth, texts)] if spans else []
    return f"{(np.abs(errors) <= 0.05).mean():.1%}" if errors else ""


def report(name, results, truth, clip, cpu=""):
    seen, final = [], []
    for stream in results:
        first = {}
        for now, shown in stream.shown:
            begun = [word for word in truth if word[1] < now]
            first = {i: now - truth[i][2] for i, _ in pairs(begun, shown)} | first
        texts = [text for text, _ in stream.finals]
        seen += first.values()
        final += [stream.finals[j][1] - truth[i][2] for i, j in pairs(truth, texts)]
    rate, edges = error_rate([clip], [" ".join(texts)]), edges_within(truth, texts, stream.spans)
    print_row(
        name, spread(seen), spread(final), spread(stream.flush_seconds), f"{rate:.1f}", edges, cpu
    )


def cpu_seconds(server):
    parent = psutil.Process(server.process.pid)
    return sum(sum(it.cpu_times()[:2]) for it in [parent, *parent.children()])


async def staggered(url, samples, count, flush_at):
    async def one(number):
        await asyncio.sleep(0.37 * number)
        return await streams.ours(url, samples, flush_at)

    return await asyncio.gather(*map(one, range(count)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--model", default="base")
    parser.add_argument("--sets", nargs="+", default=["librispeech", "ami"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 6])
    parser.add_argument(
        "--flush", action="store_true", help="ask for a final after every 12th word"
    )
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    columns = "first seen", "final", "after a flush", "error rate", "edges", "CPU s an audio s"
    with saidwhen(arguments.model) as server, tempfile.TemporaryDirectory() as folder:
        for name in arguments.sets:
            samples, truth, clip = recording(read_clips(arguments.speech, name), arguments.seconds)
            seconds = len(samples) / SAMPLE_RATE
            print_header(f"{name}, {seconds:.0f} s; median and 90%", *columns)
            whole = server.post(write_wav(Path(folder, "a.wav"), samples)).json()
            words = [word for segment in whole["segments"] for word in segment["words"]]
            edges = edges_within(
                truth, [it["word"] for it in words], [(it["start"], it["end"]) for it in words]
            )
            print_row(
                "As a file", "", "", "", f"{error_rate([clip], [whole['text']]):.1f}", edges, ""
            )
            flush_at = sorted(end + 0.05 for *_, end in truth[11::12]) if arguments.flush else ()
            for count in arguments.streams:
                before = cpu_seconds(server)
                results = asyncio.run(staggered(server.url, samples, count, flush_at))
                cpu = (cpu_seconds(server) - before) / count / seconds
                report(f"saidwhen, {count} at once", results, truth, clip, f"{cpu:.2f}")
            if arguments.peer:
                report(
                    "WhisperLiveKit",
                    [asyncio.run(streams.whisperlivekit(arguments.peer, samples))],
                    truth,
                    clip,
                )


main()
