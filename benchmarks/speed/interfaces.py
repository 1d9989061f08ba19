"""Seconds for each interface and feature, on a short clip and on two lengths of recording.

python -m benchmarks.speed.interfaces SPEECH --model base
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import httpx

from benchmarks.common.contenders import print_header, print_row, saidwhen
from benchmarks.common.recordings import joined, read_clips
from benchmarks.speed.responsiveness import timed
from tests.speakers.weights import embedding_model


def uses(server, model):
    client = httpx.Client(base_url=server.url, timeout=3600)

    def posting(endpoint="/transcribe", **fields):
        return lambda clip: server.post(clip.path, endpoint, **fields)

    def bazarr(clip):
        files = {"audio_file": clip.path.read_bytes()}
        client.post("/asr?output=srt", files=files).raise_for_status()

    def deepgram(clip):
        client.post("/v1/listen", content=clip.path.read_bytes()).raise_for_status()

    def job(clip):
        address = f"/jobs/{server.post(clip.path, '/jobs').json()['id']}"
        while client.get(address).json()["status"] in ("queued", "running"):
            time.sleep(0.05)
        client.get(f"{address}/result").raise_for_status()

    def command_line(clip):
        command = [sys.executable, "-m", "app.cli", "transcribe", clip.path, "--model", model]
        subprocess.run([*command, "-o", "-"], capture_output=True, check=True)

    openai = {"response_format": "verbose_json", "timestamp_granularities": "word"}
    return {
        "`/transcribe`": posting(),
        "`stream=true`": posting(stream="true"),
        "OpenAI, with words": posting("/v1/audio/transcriptions", **openai),
        "`/asr`, SRT": bazarr,
        "`/align`": lambda clip: server.post(clip.path, "/align", text=clip.text),
        "A job": job,
        "Command line, with loading": command_line,
        "Token cues in ASS": posting(format="ass", cue_level="token"),
        "`language=multi`": posting(language="multi"),
        "`alignment=standard`": posting(alignment="standard"),
        "`keywords`": posting(keywords=["saidwhen", "GigaAM"]),
        "`diarize=true`": posting(diarize="true"),
        "`/v1/listen`, a file": deepgram,
        "`beam_size=5`": posting(beam_size="5"),
        "`condition_on_previous_text`": posting(condition_on_previous_text="true"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--model", default="base")
    arguments = parser.parse_args()
    clips = [clip for clip in read_clips(arguments.speech, "ljspeech", "librispeech") if clip.text]
    with (
        tempfile.TemporaryDirectory() as folder,
        saidwhen(arguments.model, "cpu", "--speaker-model", embedding_model()) as server,
    ):
        sizes = [joined(clips, Path(folder, f"{s}.wav"), s) for s in (1, 60, 180)]
        print_header("seconds", *(f"{clip.seconds:.0f} s of audio" for clip in sizes))
        for name, use in uses(server, arguments.model).items():
            short = median(timed(use, sizes[0]) for _ in range(3))
            print_row(name, f"{short:.2f}", *(f"{timed(use, clip):.1f}" for clip in sizes[1:]))


if __name__ == "__main__":
    main()
