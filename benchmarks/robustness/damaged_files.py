"""Sends seeded truncations and corruptions of generated media. Each must get a result that keeps
the invariants, or a 4xx, from the same worker process throughout.

python -m benchmarks.robustness.damaged_files
"""

import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from app.core.transcript import Transcript
from tests.api.calls import post, worker_of
from tests.invariants import check_invariants
from tests.media import FORMATS, damage, encode
from tests.server import run_server
from tests.speech import SENTENCES, say


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    count = parser.parse_args().files
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        run_server(folder, log=log) as server,
        httpx.Client(base_url=server.url, timeout=60) as client,
        ThreadPoolExecutor(4) as pool,
    ):
        originals = [encode(Path(folder), say(SENTENCES[0]), *f).read_bytes() for f in FORMATS]
        worker = worker_of(server)

        def send(seed):
            data = damage(originals[seed % len(originals)], np.random.default_rng(seed))
            start, reply = time.perf_counter(), post(client, "/transcribe", data)
            assert reply.status_code < 500, (seed, reply.text)
            if reply.is_success:
                check_invariants(Transcript.model_validate_json(reply.content))
            return reply.status_code, time.perf_counter() - start

        statuses, seconds = zip(*pool.map(send, range(count)), strict=True)
        assert worker_of(server) == worker
    print(f"Statuses: {dict(Counter(statuses))}; the longest took {max(seconds):.1f} s")


if __name__ == "__main__":
    main()
