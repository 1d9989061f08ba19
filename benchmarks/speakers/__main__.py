"""Who spoke when, through HTTP, beside sherpa-onnx with the same two models.

python -m benchmarks.speakers CONVERSATIONS --peers .venv-peers/bin/python

Each recording has an RTTM and a JSON file of the same name. The JSON says whether it is
`synthetic`, and its `kind`.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnx

from app.audio.recording import read_samples
from app.speakers.models import load_speaker_models, locate
from app.speakers.survey import Survey
from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.speakers.scoring import error_rate, read_rttm, score
from tests.speakers.weights import embedding_model

# What sherpa-onnx reads from its own copy of the segmentation model.
SEGMENTATION_FACTS = {
    "sample_rate": 16000,
    "window_size": 160000,
    "receptive_field_size": 991,
    "receptive_field_shift": 270,
    "num_speakers": 3,
    "powerset_max_classes": 2,
    "num_classes": 7,
}


def ours(server, path):
    result = server.post(path, diarize="true").json()
    turns = [(it["start"], it["end"], it["speaker"]) for it in result["turns"]]
    words = [(w["start"], w["end"], w["speaker"]) for s in result["segments"] for w in s["words"]]
    return turns, survey_seconds(path), words


def sherpa(python, threshold, path, folder):
    segmentation, embedding = locate(str(embedding_model()))
    model = onnx.load(segmentation)
    onnx.helper.set_model_props(model, {name: str(it) for name, it in SEGMENTATION_FACTS.items()})
    onnx.save(model, segmentation := folder / "segmentation.onnx")
    np.save(samples := folder / "samples.npy", read_samples(path))
    arguments = [segmentation, embedding, str(threshold), samples]
    return *json.loads(
        subprocess.check_output([python, Path(__file__).with_name("sherpa.py"), *arguments])
    ), ()


def survey_seconds(path):
    """CPU seconds, with nothing else running."""
    survey, samples = Survey(load_speaker_models(str(embedding_model()))), read_samples(path)
    start = time.thread_time()
    list(survey.through([samples]))
    return time.thread_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--files", default="*", help="a pattern for the recordings' names")
    parser.add_argument("--peers", help="a Python with benchmarks/speed/peers.txt installed")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[0.7, 0.8, 0.9])
    arguments = parser.parse_args()
    totals = defaultdict(Counter)
    flags = "--speaker-model", embedding_model()
    with (
        tempfile.TemporaryDirectory() as folder,
        saidwhen(arguments.model, "cpu", *flags) as server,
    ):
        for rttm in sorted(arguments.conversations.glob(f"{arguments.files}.rttm")):
            facts, path = (
                json.loads(rttm.with_suffix(".json").read_bytes()),
                rttm.with_suffix(".opus"),
            )
            results = {"saidwhen": ours(server, path)}
            for threshold in arguments.thresholds if arguments.peers else ():
                results[f"sherpa-onnx at {threshold}"] = sherpa(
                    arguments.peers, threshold, path, Path(folder)
                )
            groups = ["synthetic" if facts["synthetic"] else "real"] + ["calls"] * (
                "call" in facts["kind"]
            )
            for system, (turns, seconds, words) in results.items():
                scores = score(read_rttm(rttm), turns, facts["duration"], words)
                for group in groups:
                    totals[group, system].update(
                        scores | {"cpu": seconds, "audio": facts["duration"]}
                    )
    print_header(
        "set",
        "system",
        "error rate",
        "missed, false, confused",
        "count right",
        "wrong words",
        "CPU s an audio s",
    )
    for (group, system), total in sorted(totals.items()):
        parts = ", ".join(
            f"{100 * total[kind] / total['speech']:.1f}" for kind in ("missed", "false", "confused")
        )
        wrong = f"{total['wrong words'] / total['words']:.1%}" if total["words"] else ""
        counts = f"{total['right count']} of {total['files']}"
        print_row(
            group,
            system,
            f"{error_rate(total):.1f}",
            parts,
            counts,
            wrong,
            f"{total['cpu'] / total['audio']:.3f}",
        )


main()
