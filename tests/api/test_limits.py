import asyncio
import resource
import urllib.error
import urllib.request
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import pytest

from app.api.parts import MAX_OPTIONS_BYTES, MAX_PARTS, MAX_TEXT_BYTES
from app.api.uploads import append
from app.core.errors import DiskFull
from tests.api.calls import (
    FILE_HEAD,
    FILE_TAIL,
    MULTIPART,
    post,
    refusal,
    reply_on,
    started_upload,
    uploads_in,
    wait_until,
)
from tests.server import run_server

MIB = 1 << 20
PLACES = 2


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def small(data_dir):
    flags = "--max-upload-mb", "12", "--max-requests", str(PLACES), "--stall-seconds", "3"
    with run_server(data_dir, *flags) as server:
        yield server


@pytest.fixture
def caller(small, data_dir):
    with httpx.Client(base_url=small.url, timeout=120) as client:
        yield client
    wait_until(lambda: not uploads_in(data_dir))


def test_too_large_is_said_from_the_headers(small):
    with started_upload(small, 13 * MIB, headers="Expect: 100-continue\r\n") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_too_large_reaches_a_client_that_sends_everything_first(small):
    body = FILE_HEAD + bytes(64 * MIB) + FILE_TAIL
    request = urllib.request.Request(f"{small.url}/transcribe", body, {"content-type": MULTIPART})
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.urlopen(request)
    with caught.value as reply:
        assert reply.code == 413 and b"12 MiB" in reply.read()


def test_too_large_with_no_length_given(caller):
    chunks = iter([FILE_HEAD, *[bytes(MIB)] * 40, FILE_TAIL])
    refusal(caller.post("/transcribe", content=chunks, headers={"content-type": MULTIPART}), 413)


def test_fields_have_limits_and_text_has_room_for_a_book(caller, quiet):
    for name, value in [("prompt", "a" * (MAX_OPTIONS_BYTES + 1)), ("text", "a " * MAX_TEXT_BYTES)]:
        response = post(caller, "/align", quiet, **{name: value[: MAX_TEXT_BYTES + 1]})
        assert refusal(response, 413)["param"] == name
    refusal(post(caller, "/transcribe", quiet, keywords=["a"] * (MAX_PARTS + 1)), 413)
    book = post(caller, "/align", b"", text="All happy families are alike.\n" * 120_000)
    assert refusal(book, 400)["param"] == "file"


def test_stalled_uploads_fill_the_queue_only_until_they_time_out(small, caller, data_dir, quiet):
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(started_upload(small, 8 * MIB, FILE_HEAD + bytes(2 * MIB)))
            for _ in range(PLACES)
        ]
        wait_until(lambda: len(uploads_in(data_dir)) == PLACES)
        with started_upload(small, MIB) as one_more:
            refused = reply_on(one_more)
            assert refused.status == 429 and int(refused.headers["retry-after"]) > 0
        assert caller.get("/ready").status_code == 200
        assert [reply_on(connection).status for connection in stalled] == [408] * PLACES
        assert post(caller, "/transcribe", quiet).is_success


def test_an_abandoned_upload_is_deleted(small, data_dir):
    with started_upload(small, 8 * MIB, FILE_HEAD + bytes(2 * MIB)):
        assert wait_until(lambda: uploads_in(data_dir))
    wait_until(lambda: not uploads_in(data_dir))


def test_four_times_capacity_gets_right_answers_or_429(small, caller, sentence):
    expected = post(caller, "/transcribe", sentence).json()["text"]

    async def flood():
        async with httpx.AsyncClient(base_url=small.url, timeout=120) as client:
            calls = (post(client, "/transcribe", sentence) for _ in range(4 * PLACES))
            return await asyncio.gather(*calls)

    replies = asyncio.run(flood())
    statuses = Counter(reply.status_code for reply in replies)
    assert set(statuses) == {200, 429} and statuses[200] >= PLACES
    assert {reply.json()["text"] for reply in replies if reply.is_success} == {expected}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_no_room_for_an_upload_is_a_clear_507(small, caller, quiet):
    process = psutil.Process(small.process.pid)
    usual = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (4 * MIB, usual[1]))
    try:
        response = post(caller, "/transcribe", bytes(10 * MIB))
    finally:
        process.rlimit(resource.RLIMIT_FSIZE, usual)
    assert "disk is full" in refusal(response, 507)["message"]
    assert response.headers["x-should-retry"] == "false"
    assert post(caller, "/transcribe", quiet).is_success


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_recognised():
    with pytest.raises(DiskFull):
        append(Path("/dev/full"), b"audio")
