"""saidwhen and its peers, each in its own process on loopback, on the same checkpoint."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import httpx
import psutil

from app.core.settings import Settings
from app.engines.whisper.checkpoint import SHORT_NAMES, locate
from app.hardware.cores import core_count

# A kept connection can be closed by its server just as it is used again.
_HTTP = httpx.Client(timeout=7200, limits=httpx.Limits(max_keepalive_connections=0))


@dataclass
class Contender:
    name: str
    url: str
    process: subprocess.Popen
    seconds_to_ready: float
    query: dict = field(default_factory=dict)

    def post(self, path, endpoint="/transcribe", **fields):
        with Path(path).open("rb") as file:
            reply = _HTTP.post(
                self.url + endpoint, params=self.query, files={"file": file}, data=fields
            )
        return reply.raise_for_status()

    def run(self, clips, clients=1, **fields):
        """Seconds for all the clips, and the replies."""
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            replies = list(pool.map(lambda clip: self.post(clip.path, **fields), clips))
        return time.perf_counter() - start, replies

    def peak_megabytes(self):
        """The sum of each of its processes' highest resident size. Linux only."""
        parent = psutil.Process(self.process.pid)
        statuses = [
            Path(f"/proc/{p.pid}/status").read_text() for p in [parent, *parent.children(True)]
        ]
        return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024

    def setting(self, batched, beam_size):
        """The same faster-whisper process, called another way."""
        name = f"{self.name}, {'batched' if batched else 'sequential'}, beam {beam_size}"
        return replace(self, name=name, query={"batched": batched, "beam_size": beam_size})


@contextmanager
def _serving(name, command, python=sys.executable, env=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url, start = f"http://127.0.0.1:{port}", time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [python, "-m", *map(str, command), str(port)], stderr=log, env=env
        )
        try:
            while True:
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"{name} did not start:\n{log.read().decode()}")
                with suppress(httpx.TransportError):
                    if _HTTP.get(f"{url}/ready").is_success:
                        break
                time.sleep(0.02)
            yield Contender(name, url, process, time.perf_counter() - start)
        finally:
            process.terminate()
            process.wait()


def _model_folder(model, device):
    compute_type = "float16" if device == "cuda" else "int8"
    return locate(model, compute_type, Settings().cache_dir), compute_type


@contextmanager
def saidwhen(model, device="cpu", *more_flags):
    _model_folder(model, device)  # so that the time to ready is that of a cached model
    with tempfile.TemporaryDirectory() as data:
        flags = ["--model", model, "--device", device, "--data-dir", data, *more_flags, "--port"]
        with _serving("saidwhen", ["app.cli", "serve", *flags]) as contender:
            yield contender


def faster_whisper(model, device="cpu", workers=1):
    folder, compute_type = _model_folder(model, device)
    threads = max(core_count(Settings()) // workers, 1)
    name = f"faster-whisper, {workers} worker{'s' * (workers > 1)}"
    return _serving(
        name,
        ["benchmarks.common.faster_whisper_server", folder, device, compute_type, threads, workers],
    )


def openvino_genai(model, python, workers=1):
    """`python` is that of an environment made from benchmarks/speed/peers.txt."""
    folder = Settings().cache_dir / "peers" / f"openvino-{model}"
    env = os.environ | {"CI": "true"}  # which keeps OpenVINO's usage reports off
    if not folder.exists():
        export = [Path(python).with_name("optimum-cli"), "export", "openvino"]
        flags = ["--model", SHORT_NAMES.get(model, model), "--weight-format", "int8", folder]
        subprocess.run([*export, *flags], env=env, check=True, capture_output=True)
    threads = max(core_count(Settings()) // workers, 1)
    name = f"OpenVINO GenAI, {workers} worker{'s' * (workers > 1)}"
    return _serving(
        name, ["benchmarks.common.openvino_server", folder, threads, workers], python, env
    )


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
