"""Several models in one server."""

import asyncio
import time

import httpx
import psutil
import pysubs2
import pytest

from app.core.errors import SetupError, Unavailable
from app.core.options import Options
from app.core.settings import Settings
from app.core.task import Task
from app.worker.client import Worker
from app.worker.models import Models
from tests.conftest import finish
from tests.engines.onnx import tones
from tests.invariants import check_invariants
from tests.server import run_server
from tests.speech import plain, write

NAME = "gigaam-v3-e2e-ctc"
TEXT = tones.TEXT[True]


@pytest.fixture(scope="module")
def gigaam(tmp_path_factory):
    return str(tones.write_model(tmp_path_factory.mktemp("gigaam"), NAME))


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("audio") / "tones.wav", tones.say(NAME)[0])
    return Task(path, Options(vad=False))


@pytest.fixture
def start():
    """(**settings) -> Models, and a function that counts their processes."""
    started, others = [], set(psutil.Process().children())

    def start(**settings):
        started.append(Models(Settings(**settings)))
        return started[-1], lambda: len(set(psutil.Process().children()) - others)

    yield start
    for models in started:
        models.stop()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


async def text_of(models, task, model=None):
    return [event async for event in models.run(task, model)][-1].transcript.text


def test_an_idle_model_is_unloaded_and_comes_back(start, gigaam, task):
    models, processes = start(models=[gigaam], unload_seconds=0.05)
    assert models.started.result() == gigaam
    wait_until(lambda: processes() == 0)
    assert models.is_ready

    async def slow_reader():
        events = models.run(task)
        await anext(events)
        await asyncio.sleep(0.3)
        assert processes() == 1
        return [event async for event in events][-1].transcript.text

    assert asyncio.run(slow_reader()) == TEXT
    wait_until(lambda: processes() == 0)


def test_a_model_loads_once_on_first_use_and_again_after_failing(start, gigaam, task, tmp_path):
    late = f"{NAME}@{tmp_path}"
    models, processes = start(model=gigaam, models=f"{late}, {gigaam}")
    models.started.result()
    assert (models.names, processes()) == ([gigaam, late], 1)
    with pytest.raises(SetupError, match="lacks"):
        asyncio.run(text_of(models, task, late))
    assert models.is_ready

    async def three_at_once():
        return await asyncio.gather(*(text_of(models, task, late) for _ in range(3)))

    tones.write_model(tmp_path, NAME)
    assert asyncio.run(three_at_once()) == [TEXT] * 3
    assert processes() == 2

    models.stop()
    with pytest.raises(Unavailable):
        asyncio.run(finish(models, task))
    assert processes() == 0


@pytest.fixture(scope="module")
def post(gigaam, task, tmp_path_factory):
    """Posts to a server of tiny and GigaAM; by default the tones, to GigaAM."""
    with (
        run_server(tmp_path_factory.mktemp("data"), "--models", gigaam) as server,
        httpx.Client(base_url=server.url, timeout=120) as client,
    ):

        def post(path, audio=task.path, **fields):
            data = {"model": gigaam, "vad": "false"} | fields
            return client.post(path, files={"file": audio.read_bytes()}, data=data)

        post.client = client
        yield post


def test_requests_choose_among_the_listed_models(post, gigaam, clip):
    assert [m["id"] for m in post.client.get("/v1/models").json()["data"]] == ["tiny", gigaam]
    russian = post("/transcribe").json()
    assert (russian["model"], russian["language"], russian["text"]) == (gigaam, "ru", TEXT)
    assert "weather" in plain(post("/transcribe", clip, model="tiny").json()["text"])

    unlisted = post("/transcribe", model="base")
    assert unlisted.status_code == 404
    assert f"tiny, {gigaam}" in unlisted.json()["error"]["message"]


def test_gigaam_behind_every_endpoint(post):
    for format in "srt", "vtt", "ass":
        cues = pysubs2.SSAFile.from_string(post("/transcribe", format=format).text, format)
        assert " ".join(cue.plaintext for cue in cues).split() == TEXT.split()
    for format in "txt", "tsv":
        assert "Привет, мир." in post("/transcribe", format=format).text
    assert check_invariants(post("/align", text="Привет мир это я 25 раз").json())[-1].start

    fields = {"response_format": "verbose_json", "timestamp_granularities[]": "word"}
    verbose = post("/v1/audio/transcriptions", temperature="0", **fields).json()
    assert (verbose["language"], len(verbose["words"])) == ("russian", len(TEXT.split()))

    for refused in post("/transcribe", task="translate"), post("/v1/audio/translations"):
        assert refused.status_code == 400
        assert "cannot translate" in refused.json()["error"]["message"]


def test_a_workers_error_is_logged_with_its_request_and_may_be_sent_again(gigaam, tmp_path, capfd):
    with Worker(Settings(model=gigaam)) as worker, pytest.raises(Unavailable):
        asyncio.run(finish(worker, Task(tmp_path / "unreadable", request_id="trace-7")))
    assert "A task failed. request_id=trace-7" in capfd.readouterr().err
