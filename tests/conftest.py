import asyncio

import httpx
import pytest

from app.core.options import Options
from app.core.settings import Settings
from app.core.task import Task, until_done
from app.engines.whisper.engine import WhisperEngine
from app.worker.client import Worker
from tests.server import run_server
from tests.speakers.weights import embedding_model
from tests.speech import SENTENCES, speak, write


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A WAV of SENTENCES[:2], about 8 s."""
    return write(tmp_path_factory.mktemp("speech") / "clip.wav", speak(SENTENCES[:2])[0])


@pytest.fixture(scope="session")
def long_clip(tmp_path_factory):
    """A WAV of all of SENTENCES, longer than one window."""
    return write(tmp_path_factory.mktemp("speech") / "long.wav", speak(SENTENCES)[0])


@pytest.fixture(scope="session")
def settings(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("data")
    return Settings(model="tiny", data_dir=data_dir, speaker_model=str(embedding_model()))


@pytest.fixture(scope="session")
def engine(settings):
    return WhisperEngine(settings.model_copy(update={"threads": 1}))


@pytest.fixture(scope="session")
def worker(settings):
    with Worker(settings) as worker:
        yield worker


async def finish(worker, task):
    return (await until_done(worker.run(task))).transcript


def transcriber(worker):
    def transcribe(path, text=None, **options):
        return asyncio.run(finish(worker, Task(path, Options(**options), text)))

    return transcribe


@pytest.fixture(scope="session")
def transcribe(worker):
    """(path, text=None, **options) -> Transcript, through the real worker and the tiny model."""
    return transcriber(worker)


@pytest.fixture(scope="session")
def transcribe_with_base(settings):
    """For what tiny is too weak to show."""
    with Worker(settings.model_copy(update={"model": "base"})) as worker:
        yield transcriber(worker)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with run_server(
        tmp_path_factory.mktemp("data"), "--speaker-model", embedding_model()
    ) as server:
        yield server


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, timeout=120) as client:
        yield client
