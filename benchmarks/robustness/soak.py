"""Sends mixed requests, good, bad and abandoned, and shows what the server and its worker hold.

python -m benchmarks.robustness.soak
"""

import os
import random
import sys
import tempfile
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import psutil

from tests.api.calls import FILE_HEAD, post, reply_on, started_upload, uploads_in, whole_upload
from tests.server import run_server
from tests.speech import say, silence, write

CLIENTS = 4
TEXT = "Good morning."


class Mix:
    """Every kind of request, each checked for the status that it should get."""

    def __init__(self, server, client, folder):
        self._server, self._client, self._random = server, client, random.Random(0)
        speech = np.concatenate([silence(0.2), say(TEXT), silence(0.2)])
        self._speech = wav = write(folder / "speech.wav", speech)
        mp3 = write(folder / "speech.mp3", speech, "libmp3lame")
        self._quiet = quiet = write(folder / "quiet.flac", silence(2), "flac")
        self._saved = post(client, "/transcribe", wav).content
        openai = "/v1/audio/transcriptions"
        self._kinds = [
            self._expecting(200, "/transcribe", mp3, format="srt"),
            self._expecting(200, "/transcribe", wav, stream="true", token_times="true"),
            self._expecting(200, "/align", wav, text=TEXT),
            self._expecting(200, openai, wav, response_format="verbose_json"),
            self._expecting(200, openai, quiet, stream="true"),
            self._expecting(200, "/transcribe", quiet, channels="separate"),
            self._expecting(200, "/convert", self._saved, format="vtt"),
            self._expecting(400, "/transcribe", b"%PDF" + bytes(2 << 20)),
            self._expecting(400, "/transcribe", quiet, beam_size="0"),
            self._expecting(404, openai, quiet, model="absent"),
            self._detect_language,
            self._abandon_upload,
            self._abandon_stream,
        ]

    def send(self, count):
        calls = [self._kinds[number % len(self._kinds)] for number in range(count)]
        self._random.shuffle(calls)
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda call: call(), calls))

    def _expecting(self, status, path, file, **fields):
        def call():
            response = post(self._client, path, file, **fields)
            assert response.status_code == status and "event: error" not in response.text

        return call

    def _detect_language(self):
        files = {"audio_file": self._quiet.read_bytes()}
        self._client.post("/detect-language", files=files).raise_for_status()

    def _abandon_upload(self):
        with started_upload(self._server, 4 << 20, FILE_HEAD + bytes(2 << 20)):
            pass

    def _abandon_stream(self):
        with whole_upload(self._server, self._speech, stream="true") as connection:
            reply_on(connection).close()


def holdings(server, data_dir):
    """Sums over the server and its worker. Sockets are files too."""
    parent = psutil.Process(server.process.pid)
    processes = [parent, *parent.children()]
    return {
        "MiB": sum(process.memory_info().rss for process in processes) >> 20,
        "files": sum(process.num_fds() for process in processes),
        "threads": sum(process.num_threads() for process in processes),
        "uploads": len(uploads_in(data_dir)),
    }


def connect(server):
    """Keeps no idle connections, which would count as the server's open files."""
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(base_url=server.url, timeout=120, limits=limits)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--requests", type=int, default=2000)
    arguments = parser.parse_args()
    rounds = 10
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(os.devnull).open("w") as log,
        run_server(folder, model=arguments.model, log=log) as server,
        connect(server) as client,
    ):
        mix, size, rows = Mix(server, client, Path(folder)), arguments.requests // rounds, []
        for number in range(1, rounds + 1):
            mix.send(size)
            time.sleep(1)  # for abandoned work to stop
            rows.append(holdings(server, Path(folder)))
            print(f"{number * size:6} requests: {rows[-1]}", flush=True)
    # Pools fill during the first rounds.
    early, late = rows[: rounds // 2], rows[rounds // 2 :]
    grown = [
        name
        for name in rows[0]
        if median(row[name] for row in late) > 1.05 * max(row[name] for row in early)
    ]
    sys.exit(f"Grown: {', '.join(grown)}" if grown else 0)


if __name__ == "__main__":
    main()
