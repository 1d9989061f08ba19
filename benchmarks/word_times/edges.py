"""Word starts and ends against reference times, through HTTP, on each system's own transcript.

python -m benchmarks.word_times SPEECH --model base --set timit --conditions clean noise

With --peers PYTHON (an environment made from peers.txt), stable-ts and CTC forced
alignment run too. Like WhisperX, the CTC aligner is given faster-whisper's transcript.
"""

import argparse
import json
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from app.audio import SAMPLE_RATE
from app.audio.recording import read_samples
from app.calibration.corpus import Speech
from app.calibration.scenes import join, mix
from app.calibration.scoring import Accuracy, reference_spans
from benchmarks.common.contenders import faster_whisper, print_header, print_row, saidwhen
from benchmarks.common.recordings import Clip, read_clips, write_wav

CONDITIONS = ["clean", "joined", "joined-tight", "noise", "music", "telephone"]
SYSTEMS = ["calibrated", "align", "standard", "faster-whisper"]


def through_telephone(path):
    """Real G.711 at 8 kHz, by FFmpeg."""
    coded = path.with_suffix(".mulaw.wav")
    with av.open(str(path)) as source, av.open(str(coded), "w") as target:
        stream = target.add_stream("pcm_mulaw", 8000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    return coded


def read_music(root):
    return np.concatenate([read_samples(p) for p in sorted(root.glob("nonspeech/music*.ogg"))])


def under(condition, speeches, root):
    random = np.random.default_rng(0)
    if condition == "joined":
        return [join(speeches, random.uniform(0.2, 2.5, len(speeches)))]
    if condition == "joined-tight":
        return [join([s.excerpt(0, len(s.words), 0, 0) for s in speeches], [0] * len(speeches))]
    if condition == "noise":
        backgrounds = [random.normal(size=len(speech.samples)) for speech in speeches]
    elif condition == "music":
        music = read_music(root)
        backgrounds = [np.roll(music, random.integers(len(music))) for _ in speeches]
    else:
        return speeches
    return [
        replace(s, samples=mix(s.samples, b, 10))
        for s, b in zip(speeches, backgrounds, strict=True)
    ]


def words_of(reply):
    return [word for segment in reply.json()["segments"] for word in segment["words"]]


def report(condition, system, speeches, results):
    errors = []
    for speech, words in zip(speeches, results, strict=True):
        spans = np.array([(word["start"], word["end"]) for word in words], float).reshape(-1, 2)
        errors.append(
            spans - reference_spans([w["word"] for w in words], speech.words, speech.spans)
        )
    errors = np.concatenate(errors)
    matched = (~np.isnan(errors[:, 0])).sum() / sum(len(speech.words) for speech in speeches)
    scores = (Accuracy.of(part) for part in (errors[:, 0], errors[:, 1], errors))
    print_row(condition, system, f"{matched:.0%}", *scores)


def alignment_share(replies):
    stages = [
        (name.strip(), float(milliseconds))
        for reply in replies
        for entry in reply.headers["server-timing"].split(",")
        for name, milliseconds in [entry.split(";dur=")]
    ]
    work = ("decode", "voice", "encode", "language", "generate", "align")
    return sum(ms for n, ms in stages if n == "align") / sum(ms for n, ms in stages if n in work)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--set", default="timit")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--save", type=Path, help="Keep every system's words, for the picture.")
    arguments = parser.parse_args()
    # Every TIMIT speaker reads sa1 and sa2, which are easy to time, and would flatter the figure.
    every = read_clips(arguments.speech, arguments.set)
    originals = [c for c in every if c.words and not c.path.stem.endswith(("_sa1", "_sa2"))]
    clean = [
        Speech(
            read_samples(clip.path),
            [word["word"] for word in clip.words],
            np.array([(word["start"], word["end"]) for word in clip.words]),
        )
        for clip in originals
    ]

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours = stack.enter_context(saidwhen(arguments.model))
        title = f"{arguments.set}, {arguments.model}"
        print_header(title, "system", "matched", "starts", "ends", "both")
        for condition in arguments.conditions:
            speeches, clips = under(condition, clean, arguments.speech), []
            for number, speech in enumerate(speeches):
                path = write_wav(folder / f"{number}.wav", speech.samples)
                path = through_telephone(path) if condition == "telephone" else path
                clips.append(Clip(path, len(speech.samples) / SAMPLE_RATE, None, None, []))
            results = {}
            for method in {"calibrated", "standard"} & set(arguments.systems):
                replies = ours.run(clips, 8, alignment=method)[1]
                name = f"saidwhen, {method} ({alignment_share(replies):.0%} of the work)"
                results[name] = list(map(words_of, replies))
            if "align" in arguments.systems:
                texts = [clip.text for clip in originals]
                texts = texts if len(clips) > 1 else [" ".join(texts)]
                results["saidwhen, /align"] = [
                    words_of(ours.post(clip.path, "/align", text=text))
                    for clip, text in zip(clips, texts, strict=True)
                ]
            if "faster-whisper" in arguments.systems:
                with faster_whisper(arguments.model, workers=2) as peer:
                    replies = peer.setting(False, 1).run(clips, 2)[1]
                results["faster-whisper"] = list(map(words_of, replies))
                if arguments.peers and len(clips) > 1:
                    work = [
                        (str(c.path), r.json()["text"]) for c, r in zip(clips, replies, strict=True)
                    ]
                    command = [
                        arguments.peers,
                        "-m",
                        "benchmarks.word_times.peers",
                        arguments.model,
                    ]
                    subprocess.run(
                        [*command, folder / "peers.json"],
                        input=json.dumps(work),
                        text=True,
                        check=True,
                    )
                    results |= json.loads((folder / "peers.json").read_bytes())
            for system, words in sorted(results.items()):
                report(condition, system, speeches, words)
            if arguments.save and condition == "clean":
                paths = [str(clip.path) for clip in originals]
                reference = [clip.words for clip in originals]
                arguments.save.write_text(
                    json.dumps({"paths": paths, "reference": reference} | results)
                )
