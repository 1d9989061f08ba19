import json
import signal
import socket
import subprocess
import sys
import time

import httpx
import pytest

from tests.api.calls import (
    FILE_HEAD,
    FILE_TAIL,
    events,
    post,
    refusal,
    reply_on,
    started_upload,
    uploads_in,
    wait_until,
    whole_upload,
    worker_of,
)
from tests.server import run_server

MIB = 1 << 20


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def fragile(data_dir):
    with run_server(data_dir, "--hang-seconds", "6") as server:
        yield server


def is_ready(server):
    return httpx.get(f"{server.url}/ready").status_code == 200


def has_upload_open(worker):
    return any("uploads" in file.path for file in worker.open_files())


def is_idle(worker):
    before = sum(worker.cpu_times()[:2])
    time.sleep(0.3)
    return sum(worker.cpu_times()[:2]) - before < 0.02


def finished_seconds(server):
    lines = httpx.get(f"{server.url}/metrics").text.splitlines()
    return [line for line in lines if line.startswith("saidwhen_audio_seconds_total")]


def stream_events(reply):
    return events(line.decode().strip() for line in reply)


@pytest.mark.parametrize("stream", ["false", "true"])
def test_a_client_that_leaves_stops_its_work(fragile, data_dir, lecture, stream):
    worker, finished = worker_of(fragile), finished_seconds(fragile)
    with whole_upload(fragile, lecture, stream=stream):
        wait_until(lambda: has_upload_open(worker))
        assert is_ready(fragile)
    spent = sum(worker.cpu_times()[:2])
    wait_until(lambda: not has_upload_open(worker) and is_idle(worker))
    assert sum(worker.cpu_times()[:2]) - spent < 10  # a batch, not half an hour of speech
    assert finished_seconds(fragile) == finished
    assert not uploads_in(data_dir)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["crash", "hang"])
def test_a_lost_worker_costs_only_the_requests_in_flight(fragile, lecture, sentence, fault):
    worker = worker_of(fragile)
    with whole_upload(fragile, lecture) as waiting:
        wait_until(lambda: has_upload_open(worker))
        with whole_upload(fragile, lecture, stream="true") as streaming:
            stream = reply_on(streaming)
            worker.send_signal(fault)
            failed = reply_on(waiting)
            assert not is_ready(fragile)
            assert failed.status == 503 and failed.headers["retry-after"]
            *_, (name, body) = stream_events(stream)
            assert (name, body) == ("error", json.load(failed))
    wait_until(lambda: is_ready(fragile))
    with httpx.Client(base_url=fragile.url, timeout=120) as client:
        assert "garden" in post(client, "/transcribe", sentence).text


def refuses_connections(server):
    try:
        httpx.get(f"{server.url}/health")
    except httpx.TransportError:
        return True
    return False


def test_sigterm_drains_and_then_gives_up(tmp_path, quiet, lecture):
    body = FILE_HEAD + quiet.read_bytes() + FILE_TAIL
    with (
        run_server(tmp_path, "--drain-seconds", "4") as server,
        started_upload(server, len(body), body[:100]) as short,
        whole_upload(server, lecture) as endless,
        whole_upload(server, lecture, stream="true") as streaming,
    ):
        worker, stream = worker_of(server), reply_on(streaming)
        server.process.terminate()
        wait_until(lambda: refuses_connections(server))
        short.sendall(body[100:])
        assert json.load(reply_on(short))["duration"] == 0.5
        worker.suspend()  # so that no machine is fast enough to finish the others
        assert "shut down" in json.load(reply_on(endless))["error"]["message"]
        *_, (name, _) = stream_events(stream)
        assert name == "error"
        assert server.process.wait(60) == 0
    assert not worker.is_running()
    assert not list((tmp_path / "uploads").iterdir())


def test_a_killed_servers_uploads_go_at_the_next_start_but_a_live_ones_stay(fragile, data_dir):
    start = FILE_HEAD + bytes(2 * MIB)
    with started_upload(fragile, 8 * MIB, start):
        (alive,) = wait_until(lambda: uploads_in(data_dir))
        with run_server(data_dir, "--api-only") as doomed:
            with started_upload(doomed, 8 * MIB, start, "/convert"):
                wait_until(lambda: len(uploads_in(data_dir)) == 2)
                doomed.process.kill()
                doomed.process.wait()
            assert len(uploads_in(data_dir)) == 2
        with run_server(data_dir, "--api-only") as heir:
            assert uploads_in(data_dir) == [alive]
            assert "/jobs" in refusal(httpx.post(f"{heir.url}/transcribe"), 400)["message"]


def test_a_start_that_cannot_work_ends_with_its_cause(tmp_path):
    def serve(port):
        flags = ["--model", str(tmp_path), "--data-dir", str(tmp_path), "--port", str(port)]
        command = [sys.executable, "-m", "app.cli", "serve", *flags]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert ended.returncode == 1
        return ended.stderr.splitlines()[-1]

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in serve(taken.getsockname()[1])
    assert str(tmp_path) in serve(0)
