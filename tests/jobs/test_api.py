from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from tests.jobs.helpers import (
    SLOW,
    connect,
    holders,
    post,
    stored,
    submit,
    text_of,
    until,
    wait_for,
)
from tests.server import run_server
from tests.speech import SENTENCES


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("jobs")


@pytest.fixture(scope="module")
def server(data):
    with run_server(data, "--api-keys", "ann,bob,cat", "--max-jobs", "3") as server:
        yield server


@pytest.fixture
def client(server):
    with connect(server, "ann") as client:
        yield client
        for job in client.get("/jobs").json()["jobs"] * 2:
            client.delete(f"/jobs/{job['id']}")


def test_a_job_gives_what_a_direct_request_does_in_any_format(client, clip, data):
    reply = post(client, clip, format="srt")
    id = reply.json()["id"]
    job = wait_for(client, id)
    assert client.get(reply.url.join(reply.headers["location"])).json() == job
    assert (job["status"], job["progress"], job["model"]) == ("completed", 1, "tiny")
    ended, expires = (datetime.fromisoformat(job[name]) for name in ("ended_at", "expires_at"))
    assert expires - ended == timedelta(days=7)

    for asked in ({}, {"format": "json"}, {"format": "vtt"}):
        result = client.get(f"/jobs/{id}/result", params=asked)
        fields = {"format": "srt"} | asked
        direct = client.post("/transcribe", files={"file": clip.read_bytes()}, data=fields)
        assert result.text == direct.text and "weather" in result.text
        assert result.headers["content-type"] == direct.headers["content-type"]
    assert client.get(f"/jobs/{id}/result", params={"formt": "srt"}).status_code == 400

    assert stored(data / "jobs/files") == ["request.json", "result.json"]
    assert client.delete(f"/jobs/{id}").status_code == 200
    assert client.get(f"/jobs/{id}").status_code == 404
    assert stored(data / "jobs/files") == []


def test_subtitles_are_aligned_and_no_word_of_them_reaches_the_database(client, clip, data):
    srt = f"1\n00:01:00,000 --> 00:01:02,000\n{SENTENCES[0]}\n{SENTENCES[1]}\n"
    id = submit(client, clip, text="\ufeff" + srt.replace("\n", "\r\n"), format="srt")
    assert wait_for(client, id)["status"] == "completed"
    result = client.get(f"/jobs/{id}/result").text
    assert result.startswith("1\n00:00:00,") and f"{SENTENCES[0]}\n{SENTENCES[1]}" in result
    assert b"weather" not in (data / "jobs/jobs.sqlite").read_bytes()


@pytest.mark.parametrize(
    "fields", [{"stream": "true"}, {"text": " "}, {"model": "base"}, {"language": "elvish"}]
)
def test_a_bad_field_is_refused_at_once(client, clip, fields):
    reply = post(client, clip, **fields)
    assert reply.is_client_error and reply.json()["error"]["param"] in fields
    assert client.get("/jobs").json()["jobs"] == []


def test_a_file_with_no_audio_fails_with_the_reason(client, tmp_path, data):
    (tmp_path / "notes.wav").write_text("Not a sound.")
    job = wait_for(client, submit(client, tmp_path / "notes.wav"))
    assert job["status"] == "failed" and str(data) not in job["error"]["message"]
    result = client.get(f"/jobs/{job['id']}/result")
    assert (
        result.status_code == 409 and job["error"]["message"] in result.json()["error"]["message"]
    )
    assert "audio" not in stored(data / "jobs/files")


def test_only_its_own_key_sees_a_job(server, client, clip):
    same = {"idempotency-key": "one"}
    id = submit(client, clip, headers=same)
    with connect(server, "bob") as other, connect(server) as nobody:
        assert other.get("/jobs").json()["jobs"] == []
        for method, path in (("GET", ""), ("GET", "/result"), ("DELETE", "")):
            assert other.request(method, f"/jobs/{id}{path}").status_code == 404
            assert nobody.request(method, f"/jobs/{id}{path}").status_code == 401
        theirs = submit(other, clip, headers=same)
        assert theirs != id
        other.delete(f"/jobs/{theirs}")
    assert "weather" in text_of(client, id)


def test_retries_with_one_idempotency_key_make_one_job(client, clip, long_clip, data):
    key = {"idempotency-key": "episode-12"}
    with ThreadPoolExecutor(4) as pool:
        [id] = set(pool.map(lambda _: submit(client, clip, headers=key), range(4)))
    wait_for(client, id)
    assert submit(client, clip, headers=key) == id
    assert stored(data / "jobs/files") == ["request.json", "result.json"]
    for changed in (post(client, long_clip, key), post(client, clip, key, language="de")):
        assert changed.json()["error"]["param"] == "Idempotency-Key"


def test_the_backlog_has_a_limit_and_cancelling_stops_and_erases(server, client, long_clip, data):
    slow = SLOW | {"beam_size": "10"}
    key = {"idempotency-key": "last"}
    ids = [submit(client, long_clip, **slow) for _ in range(2)]
    ids.append(submit(client, long_clip, headers=key, **slow))
    assert post(client, long_clip).status_code == 429
    assert submit(client, long_clip, headers=key, **slow) == ids[2]
    assert client.get(f"/jobs/{ids[2]}/result").status_code == 409
    assert 'saidwhen_jobs{status="queued"} 0.0' not in client.get("/metrics").text
    page = client.get("/jobs", params={"limit": 2}).json()
    assert [job["id"] for job in page["jobs"]] == ids[:0:-1] and page["has_more"]

    for id in reversed(ids):
        assert client.delete(f"/jobs/{id}").json()["status"] == "cancelled"
    until(lambda: not any(holders(server.process, id) for id in ids))
    assert {job["status"] for job in client.get("/jobs").json()["jobs"]} == {"cancelled"}
    assert stored(data / "jobs/files") == []
