"""Keeps four times as many clients busy as the server has places, on loopback, for a fixed time.
Every reply must be a 429 with Retry-After, or the words that the same clip gets alone.

    python -m benchmarks.robustness.load FOLDER
"""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

import httpx

from tests.api.calls import post
from tests.server import run_server
from tests.speech import plain

PAUSE_SECONDS = 0.25  # far less than Retry-After asks, to keep the pressure on


def outcome(response, expected):
    if response.status_code == 429 and "retry-after" in response.headers:
        return "429"
    if not response.is_success:
        return f"WRONG: status {response.status_code}"
    heard = plain(response.json()["text"])
    return "right" if heard == expected else f"WRONG: {' '.join(heard)}"


async def flood(url, clips, clients, seconds):
    """Seconds taken by each request, by outcome."""
    timings, choose = defaultdict(list), random.Random(0).choice
    limits = httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(base_url=url, timeout=600, limits=limits) as client:
        alone = {c: plain((await post(client, "/transcribe", c)).json()["text"]) for c in clips}
        end = time.monotonic() + seconds

        async def send_clips():
            while (start := time.monotonic()) < end:
                response = await post(client, "/transcribe", clip := choose(clips))
                timings[outcome(response, alone[clip])].append(time.monotonic() - start)
                if not response.is_success:
                    await asyncio.sleep(PAUSE_SECONDS)

        async def probe():
            while (start := time.monotonic()) < end:
                (await client.get("/ready")).raise_for_status()
                timings["/ready"].append(time.monotonic() - start)
                await asyncio.sleep(PAUSE_SECONDS)

        await asyncio.gather(probe(), *(send_clips() for _ in range(clients)))
    return timings


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds short clips as FLAC or WAV")
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--places", type=int, default=8, help="the server's --max-requests")
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    clips = sorted(p for p in arguments.folder.rglob("*") if p.suffix in (".flac", ".wav"))[:20]
    flags = "--max-requests", str(arguments.places)
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(os.devnull).open("w") as log,
        run_server(folder, *flags, model=arguments.model, log=log) as server,
    ):
        timings = asyncio.run(flood(server.url, clips, 4 * arguments.places, arguments.seconds))
    for name, seconds in timings.items():
        median, longest = 1000 * statistics.median(seconds), 1000 * max(seconds)
        print(f"{len(seconds):6}  median {median:6.0f} ms  longest {longest:6.0f} ms  {name}")
    sys.exit(any(name.startswith("WRONG") for name in timings))


if __name__ == "__main__":
    main()
