"""Submits and polls jobs, and runs the processes and servers that they need, on loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from tests.server import free_port

ENDED = ("completed", "failed", "cancelled")
SLOW = {"beam_size": "5", "condition_on_previous_text": "true"}
"""Options that keep a job running long enough to be interrupted."""


def connect(server, key=None):
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=server.url, timeout=120, headers=headers)


def post(client, path, headers=None, **fields):
    files = {"file": ("a.wav", path.read_bytes())}
    return client.post("/jobs", files=files, data=fields, headers=headers)


def submit(client, path, **fields):
    reply = post(client, path, **fields)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def until(condition):
    deadline = time.monotonic() + 240
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def wait_for(client, id, *statuses):
    """The job, once it has one of the statuses, or has ended."""

    def reached():
        job = client.get(f"/jobs/{id}").json()
        return job["status"] in (*statuses, *ENDED) and job

    return until(reached)


def text_of(client, id):
    assert (job := wait_for(client, id))["status"] == "completed", job
    return client.get(f"/jobs/{id}/result", params={"format": "txt"}).text.lower()


def stored(folder):
    """The names of the files kept for jobs."""
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def holders(process, id):
    """The model processes under `process` that have the job's audio open."""
    found = []
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.Error):
            if any(id in file.path for file in child.open_files()):
                found.append(child)
    return found


def kill_with_children(process):
    children = psutil.Process(process.pid).children()
    process.kill()
    process.wait()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url)


@contextmanager
def run_worker(data_dir, *flags, env=None):
    port = free_port()
    command = [sys.executable, "-m", "app.cli", "worker", "--model", "tiny", "--threads", "1"]
    command += ["--data-dir", str(data_dir), "--metrics-port", str(port), *flags]
    with subprocess.Popen(command, env=os.environ | (env or {})) as process:
        try:
            process.metrics_url = f"http://127.0.0.1:{port}/metrics"
            until(lambda: process.poll() is not None or answers(process.metrics_url))
            assert process.poll() is None
            yield process
        finally:
            process.terminate()


class Postgres:
    """A server of the test's own."""

    def __init__(self, programs, folder):
        self._programs, self._folder, self._port = programs, folder, free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self.url = f"postgresql://test@127.0.0.1:{self._port}/jobs"
        self._run("initdb", "--username=test", "--auth=trust", "--no-sync", "--encoding=UTF8")

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    @contextmanager
    def frozen(self):
        main = psutil.Process(int(Path(self._folder, "data/postmaster.pid").read_text().split()[0]))
        main.suspend()
        for child in (children := main.children()):
            child.suspend()
        try:
            yield
        finally:
            for process in main, *children:
                process.resume()

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


@contextmanager
def run_postgres():
    debian = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not (initdb := shutil.which("initdb") or debian):
        pytest.skip("PostgreSQL's server is not installed (apt install postgresql)")
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(initdb).parent, folder)
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()
