"""Time to ready, and what an hour-long file does to memory and to a short clip's wait.

python -m benchmarks.speed.responsiveness SPEECH --model base
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx

from app.audio import SAMPLE_RATE
from app.audio.recording import read_samples
from benchmarks.common.contenders import saidwhen
from benchmarks.common.recordings import joined, read_clips, write_wav


def seconds_to_first_segment(server, path):
    """From the upload's end. The reply's headers come a little after it, and say how long after."""
    with (
        path.open("rb") as file,
        httpx.stream(
            "POST", f"{server.url}/transcribe", files={"file": file}, data={"stream": "true"}
        ) as reply,
    ):
        start = time.perf_counter()
        timing = dict(entry.split(";dur=") for entry in reply.headers["server-timing"].split(", "))
        next(line for line in reply.iter_lines() if line == "event: segment")
        return (
            time.perf_counter() - start + (float(timing["total"]) - float(timing["upload"])) / 1000
        )


def timed(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--model", default="base")
    arguments = parser.parse_args()
    talks = read_clips(arguments.speech, "longform", "librispeech-long", "earnings")
    with tempfile.TemporaryDirectory() as folder:
        hour = joined(talks, Path(folder, "hour.wav"), 3600).path
        samples = read_samples(hour)
        six, clip = (
            write_wav(Path(folder, f"{seconds}.wav"), samples[: seconds * SAMPLE_RATE])
            for seconds in (360, 3)
        )
        write_wav(hour, samples[: 3600 * SAMPLE_RATE])
        ready = []
        for name, path in ("6 minutes", six), ("60 minutes", hour):
            with saidwhen(arguments.model) as server:
                ready.append(server.seconds_to_ready)
                seconds = timed(server.post, path)
                print(f"{name}: {seconds:.1f} s, peak {server.peak_megabytes():.0f} MB", flush=True)

        for _ in range(3):
            with saidwhen(arguments.model) as server:
                ready.append(server.seconds_to_ready)
                print(f"First segment of the hour: {seconds_to_first_segment(server, hour):.2f} s")
        print(f"Start to ready: median {median(ready):.2f} s, longest {max(ready):.2f} s")

        with saidwhen(arguments.model) as server, ThreadPoolExecutor(1) as pool:
            running, waits = pool.submit(server.post, hour), []
            while not running.done():
                time.sleep(1)
                waits.append(timed(server.post, clip))
            running.result()
        print(
            f"{len(waits)} clips of 3 s during the hour: "
            f"median {median(waits):.2f} s, longest {max(waits):.2f} s"
        )


if __name__ == "__main__":
    main()
