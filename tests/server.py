"""Runs `saidwhen serve` for real, on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx


@dataclass
class Server:
    url: str
    process: subprocess.Popen


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def run_server(data_dir, *flags, model="tiny", env=None, log=None):
    port = free_port()
    command = [sys.executable, "-m", "app.cli", "serve", "--model", model, "--port", str(port)]
    command += ["--data-dir", str(data_dir), *flags]
    process = subprocess.Popen(command, env=os.environ | (env or {}), stdout=log, stderr=log)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 600
        while True:
            assert process.poll() is None and time.monotonic() < deadline, "it did not start"
            with suppress(httpx.TransportError):
                if httpx.get(f"{url}/ready").status_code == 200:
                    break
            time.sleep(0.05)
        yield Server(url, process)
    finally:
        process.terminate()
        try:
            process.wait(15)
        finally:
            process.kill()
