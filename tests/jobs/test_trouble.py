"""Trouble that is not a job's own never fails it, and never stalls the rest of the server."""

import os
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest

from tests.engines.onnx import tones
from tests.jobs.helpers import (
    SLOW,
    connect,
    holders,
    kill_with_children,
    post,
    run_postgres,
    stored,
    submit,
    text_of,
    until,
    wait_for,
)
from tests.server import run_server


def test_a_job_outlives_any_number_of_kills_of_its_server(tmp_path, long_clip):
    id = None
    for _ in range(5):
        with run_server(tmp_path) as server, connect(server) as client:
            id = id or submit(client, long_clip, **SLOW)
            until(lambda id=id, server=server: holders(server.process, id))
            kill_with_children(server.process)
    with run_server(tmp_path) as server, connect(server) as client:
        assert "ocean" in text_of(client, id)


def test_jobs_wait_for_a_second_model_that_is_slow_to_come_back(tmp_path, clip, long_clip):
    first = str(tones.write_model(tmp_path, "gigaam-v3-ctc"))
    with (
        run_server(tmp_path / "data", "--models", "tiny", model=first) as server,
        connect(server) as client,
    ):
        ids = [submit(client, file, model="tiny") for file in (long_clip, long_clip, clip, clip)]
        [worker] = until(lambda: holders(server.process, ids[0]))
        parent = psutil.Process(server.process.pid)
        before = set(parent.children())
        worker.kill()
        [successor] = until(lambda: set(parent.children()) - before)
        successor.suspend()
        time.sleep(8)
        successor.resume()
        assert all("weather" in text_of(client, id) for id in ids)


def test_a_job_whose_cues_are_tokens_has_a_result(client, clip):
    id = submit(client, clip, format="srt", cue_level="token")
    assert wait_for(client, id)["status"] == "completed"
    assert client.get(f"/jobs/{id}/result").text.count("-->") > 20


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_fails_no_job_and_deleting_one_makes_room(small_disk, clip, long_clip):
    with run_server(small_disk, "--job-concurrency", "1") as server, connect(server) as client:
        running, unwanted, queued = (
            submit(client, it, **SLOW) for it in (long_clip, long_clip, clip)
        )
        until(lambda: holders(server.process, running))
        with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        until(lambda: not holders(server.process, running))
        assert client.delete(f"/jobs/{unwanted}").json()["status"] == "cancelled"
        assert "ocean" in text_of(client, running) and "weather" in text_of(client, queued)


def test_a_job_that_ended_while_the_database_was_away_does_not_run_again(tmp_path, long_clip):
    with run_postgres() as postgres:
        flags = "--database-url", postgres.url, "--job-stale-seconds", "5"
        with run_server(tmp_path, *flags) as server, connect(server) as client:
            id = submit(client, long_clip)
            until(lambda: holders(server.process, id))
            postgres.stop()
            until(lambda: "result.json" in stored(tmp_path / "jobs/files"))
            time.sleep(6)
            postgres.start()
            until(lambda: client.get(f"/jobs/{id}").json().get("status") == "completed")
            assert (
                'saidwhen_queue_wait_seconds_count{model="tiny"} 1.0' in client.get("/metrics").text
            )


def only_jobs_notice(server, client, clip):
    with ThreadPoolExecutor(40) as pool:
        polls = [pool.submit(post, client, clip) for _ in range(40)]
        direct = client.post("/transcribe", files={"file": clip.read_bytes()}, timeout=30)
        assert "weather" in direct.text
        assert client.get("/metrics", timeout=10).is_success
        assert {poll.result(30).status_code for poll in polls} == {503}
    server.process.terminate()
    assert server.process.wait(30) == 0


def test_a_frozen_postgresql_stalls_nothing_else(tmp_path, clip):
    with (
        run_postgres() as postgres,
        run_server(tmp_path, "--database-url", postgres.url) as server,
        connect(server) as client,
    ):
        assert client.get("/jobs").is_success
        with postgres.frozen():
            assert client.get("/jobs", timeout=15).status_code == 503
            only_jobs_notice(server, client, clip)


def test_a_locked_sqlite_stalls_nothing_else(tmp_path, clip):
    with run_server(tmp_path) as server, connect(server) as client:
        assert client.get("/jobs").is_success
        with closing(sqlite3.connect(tmp_path / "jobs/jobs.sqlite", timeout=60)) as database:
            database.execute("BEGIN EXCLUSIVE")
            only_jobs_notice(server, client, clip)


def test_a_job_gives_way_to_direct_requests(tmp_path, long_clip):
    with run_server(tmp_path) as server, connect(server) as client:
        id = submit(client, long_clip, **SLOW)
        [worker] = until(lambda: holders(server.process, id))

        def seconds_by_niceness():
            spent = {}
            for thread in worker.threads():
                with suppress(ProcessLookupError):
                    niceness = os.getpriority(os.PRIO_PROCESS, thread.id) - worker.nice()
                    spent[niceness] = spent.get(niceness, 0) + thread.user_time
            return spent

        before = seconds_by_niceness()
        wait_for(client, id)
        after = seconds_by_niceness()
        assert after[10] > 3 * (after[0] - before[0])
