"""The whole service through its CUDA code, in float16, on the pretend GPU."""

import httpx
import pytest

from tests.api.calls import post, wait_until, worker_of
from tests.cuda.card import ENVIRONMENT
from tests.engines.onnx.tones import write_model
from tests.invariants import check_invariants
from tests.server import run_server
from tests.speech import SENTENCES, plain


@pytest.fixture(scope="module")
def gigaam(tmp_path_factory):
    return str(write_model(tmp_path_factory.mktemp("gigaam"), "gigaam-v3-ctc"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, gigaam):
    flags = "--device", "cuda", "--models", gigaam
    with run_server(tmp_path_factory.mktemp("cuda"), *flags, env=ENVIRONMENT) as server:
        yield server


@pytest.mark.parametrize(
    "fields",
    [{}, {"token_times": True}, {"alignment": "standard"}, {"beam_size": 3}, {"prompt": "Hello."}],
    ids=str,
)
def test_it_transcribes_as_the_cpu_does(client, transcribe, long_clip, fields):
    words = check_invariants(post(client, "/transcribe", long_clip, **fields).json())
    expected = check_invariants(transcribe(long_clip, **fields))
    pairs = list(zip(words, expected, strict=True))
    assert sum(plain(ours.word) != plain(theirs.word) for ours, theirs in pairs) <= 2
    assert sum(abs(ours.start - theirs.start) > 0.045 for ours, theirs in pairs) <= 4


def test_it_aligns(client, clip):
    text = " ".join(SENTENCES[:2])
    words = check_invariants(post(client, "/align", clip, text=text).json())
    assert [word.word for word in words if word.start is not None] == text.split()


def test_it_serves_gigaam_too(client, clip, gigaam):
    assert post(client, "/transcribe", clip, model=gigaam).json()["alignment"] == "ctc"


def test_a_lasting_cuda_error_replaces_the_worker(tmp_path, clip):
    env = ENVIRONMENT | {"CARD_FAULT": str(tmp_path / "fault")}
    with (
        run_server(tmp_path, "--device", "cuda", env=env) as server,
        httpx.Client(base_url=server.url, timeout=120) as client,
    ):
        broken = worker_of(server)
        (tmp_path / "fault").touch()
        assert post(client, "/transcribe", clip).status_code == 503
        assert client.get("/ready").status_code == 503
        wait_until(lambda: client.get("/ready").is_success)
        assert not broken.is_running()
        assert "market" in post(client, "/transcribe", clip).text
