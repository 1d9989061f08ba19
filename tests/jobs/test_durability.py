"""Jobs on SQLite, through kills, restarts and upgrades."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from app.jobs.job import Record
from tests.jobs.helpers import (
    ENDED,
    SLOW,
    connect,
    holders,
    kill_with_children,
    stored,
    submit,
    text_of,
    until,
)
from tests.server import run_server
from tests.speech import SENTENCES, speak, write


@pytest.fixture(scope="module")
def medium_clip(tmp_path_factory):
    return write(tmp_path_factory.mktemp("speech") / "a.wav", speak(SENTENCES[:5])[0])


def attempts(data, id):
    with closing(sqlite3.connect(data / "jobs/jobs.sqlite", timeout=60)) as database:
        query = "SELECT attributes FROM workflow_status WHERE workflow_uuid = ?"
        return Record.model_validate_json(database.execute(query, [id]).fetchone()[0]).attempts


def test_jobs_outlive_a_kill_and_a_stop(tmp_path, clip, medium_clip):
    # Long past any test's patience, so it is the restart that recovers them.
    flags = ("--job-stale-seconds", "3600", "--job-concurrency", "1")
    with run_server(tmp_path, *flags) as server, connect(server) as client:
        running, queued = submit(client, medium_clip, **SLOW), submit(client, clip)
        until(lambda: holders(server.process, running))
        kill_with_children(server.process)
    with run_server(tmp_path, *flags) as server:
        until(lambda: holders(server.process, running))
    assert server.process.returncode == 0
    assert attempts(tmp_path, running).model_dump() == {
        "on_model": None,
        "interruptions": 1,
        "crashes_alone": 0,
    }
    with run_server(tmp_path, *flags) as server, connect(server) as client:
        assert "letter" in text_of(client, running)
        assert "weather" in text_of(client, queued)


def test_a_file_that_always_kills_its_worker_fails_and_its_neighbour_does_not(
    tmp_path, medium_clip
):
    with run_server(tmp_path) as server, connect(server) as client:
        innocent, poison = (submit(client, medium_clip, **SLOW) for _ in range(2))

        def poisoned_to_the_end():
            for process in holders(server.process, poison):
                process.kill()
            job = client.get(f"/jobs/{poison}").json()
            return job["status"] in ENDED and job

        job = until(poisoned_to_the_end)
        assert job["status"] == "failed" and "died" in job["error"]["message"]
        assert "letter" in text_of(client, innocent)
        assert attempts(tmp_path, innocent).crashes_alone == 0
        assert "audio" not in stored(tmp_path / "jobs/files")


def test_a_second_server_on_the_folder_leaves_the_first_one_s_jobs_alone(tmp_path, clip, long_clip):
    with run_server(tmp_path, "--job-concurrency", "1") as first, connect(first) as client:
        running, queued = submit(client, long_clip, **SLOW), submit(client, clip)
        [model] = until(lambda: holders(first.process, running))
        model.suspend()  # so that the job is still running however long the second takes
        try:
            other_name = "openai/whisper-tiny"
            with run_server(tmp_path, model=other_name) as second, connect(second) as other:
                assert "weather" in text_of(other, submit(other, clip))
                assert other.get(f"/jobs/{queued}").json()["status"] == "queued"
        finally:
            model.resume()
        assert "ocean" in text_of(client, running) and "weather" in text_of(client, queued)
        assert attempts(tmp_path, running).interruptions == 0


def test_two_servers_with_one_model_on_one_folder_run_each_job_once(tmp_path, clip, long_clip):
    with run_server(tmp_path, "--job-concurrency", "1") as first, connect(first) as client:
        running = submit(client, long_clip, **SLOW)
        [model] = until(lambda: holders(first.process, running))
        model.suspend()
        try:
            queued = submit(client, clip)
            with run_server(tmp_path, "--job-concurrency", "1") as second, connect(second) as other:
                assert "weather" in text_of(other, queued)
                assert other.get(f"/jobs/{running}").json()["status"] == "running"
                assert 'jobs_ended_total{status="completed"} 1.0' in other.get("/metrics").text
        finally:
            model.resume()
        assert "ocean" in text_of(client, running)
        assert attempts(tmp_path, running).interruptions == 0


def test_jobs_stored_in_version_1_still_open_and_run(tmp_path, clip):
    """The fixture is what release 0.1 left on disk. It is never to be regenerated."""
    fixture = Path(__file__).parent / "version_1"
    shutil.copytree(fixture / "files", tmp_path / "jobs/files")
    with closing(sqlite3.connect(tmp_path / "jobs/jobs.sqlite")) as database:
        database.executescript((fixture / "jobs.sql").read_text())
    [waiting] = [f for f in (tmp_path / "jobs/files").iterdir() if stored(f) == ["request.json"]]
    shutil.copy(clip, waiting / "audio")

    with run_server(tmp_path) as server, connect(server) as client:
        queued, completed = (job["id"] for job in client.get("/jobs").json()["jobs"])
        assert "apples" in text_of(client, queued)
        assert client.get(f"/jobs/{queued}/result").text.startswith("WEBVTT")
        words = client.get(f"/jobs/{completed}/result").json()["segments"][0]["words"]
        assert [word["word"] for word in words[:2]] == ["The", "weather"]
