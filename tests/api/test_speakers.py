"""Speakers through each interface."""

import base64
import json

import httpx
import openai
import pytest
from openai.types.audio import TranscriptionDiarized

from app.cli import main
from tests.api.calls import events, post, refusal
from tests.jobs.helpers import submit, wait_for
from tests.server import run_server
from tests.speech import SENTENCES, say, silence, speak, write


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    samples = speak(SENTENCES[2:6], voices=(0, 1))[0]
    return write(tmp_path_factory.mktemp("speech") / "call.wav", samples)


@pytest.fixture
def create(server, call):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as sdk:
        fixed = {"model": "gpt-4o-transcribe-diarize", "response_format": "diarized_json"}
        yield lambda **fields: sdk.audio.transcriptions.create(file=call, **fixed, **fields)


def data_url(tmp_path, samples):
    data = write(tmp_path / "voice.wav", samples, rate=48_000).read_bytes()
    return f"data:audio/wav;base64,{base64.b64encode(data).decode()}"


def test_a_stream_gives_text_early_and_speakers_at_its_end(client, call):
    reply = post(client, "/transcribe", call, diarize="true", stream="true", speaker_names=["Ann"])
    *early, (_, done) = events(reply.iter_lines())
    assert ["speaker" in data for name, data in early if name == "segment"] == [False] * 4
    assert [segment["speaker"] for segment in done["segments"]] == ["Ann", "B", "Ann", "B"]


def test_rttm_asks_for_speakers_by_itself(client, call):
    lines = post(client, "/transcribe", call, format="rttm").text.splitlines()
    assert [line.split()[7] for line in lines] == list("ABAB")


def test_names_need_someone_to_name(client, call):
    error = refusal(post(client, "/transcribe", call, speaker_names=["Ann"]), 400)
    assert error["param"] == "speaker_names" and "diarize" in error["message"]


def test_a_job_is_named_when_it_is_fetched(client, call):
    wait_for(client, id := submit(client, call, diarize="true"))
    query = {"format": "txt", "speaker_names": ["Ann", "Bob"]}
    text = client.get(f"/jobs/{id}/result", params=query).text
    assert [paragraph.split("\n")[0] for paragraph in text.split("\n\n")] == ["Ann:", "Bob:"] * 2


def test_asr(client, call):
    reply = client.post(
        "/asr?diarize=true&max_speakers=2&output=json", files={"audio_file": call.read_bytes()}
    )
    assert [segment["speaker"] for segment in reply.json()["segments"]] == list("ABAB")


def test_the_command(call, settings, tmp_path):
    flags = ["--model", "tiny", "--speaker-model", settings.speaker_model, "-o", str(tmp_path)]
    assert (
        main(
            [
                "transcribe",
                str(call),
                "--diarize",
                "--speaker-names",
                "Ann",
                "-f",
                "json,rttm",
                *flags,
            ]
        )
        == 0
    )
    assert json.loads((tmp_path / "call.json").read_text())["turns"][0]["speaker"] == "Ann"
    assert " B " in (tmp_path / "call.rttm").read_text()


def test_diarized_json_with_a_known_speaker_and_one_who_is_absent(create, tmp_path):
    references = [data_url(tmp_path, say(SENTENCES[8], voice)) for voice in (2, 1)]
    result = create(known_speaker_names=["Cori", "A"], known_speaker_references=references)
    TranscriptionDiarized.model_validate(result.to_dict())
    assert [segment.speaker for segment in result.segments] == list("BABA")


def test_diarized_json_streams(create):
    *parts, done = create(stream=True, chunking_strategy="auto")
    deltas, segments = parts[:4], parts[4:]
    assert "".join(delta.delta for delta in deltas) == done.text
    assert [delta.segment_id for delta in deltas] == [segment.id for segment in segments]
    assert [segment.speaker for segment in segments] == list("ABAB")


def test_bad_references_are_named(create, tmp_path):
    cases = {
        "there are 0 for 1": [],
        "base64": ["https://example.org/ann.wav"],
        "not audio": ["data:audio/wav;base64,aGVsbG8="],
        "2 to 10 s": [data_url(tmp_path, speak(SENTENCES[:4])[0])],
        "no speech": [data_url(tmp_path, silence(3))],
    }
    for cause, references in cases.items():
        with pytest.raises(openai.BadRequestError, match=cause):
            create(known_speaker_names=["Ann"], known_speaker_references=references)


def test_with_no_speaker_model_the_rest_still_serves(tmp_path, call):
    with (
        run_server(tmp_path, "--speaker-model", tmp_path) as server,
        httpx.Client(base_url=server.url, timeout=60) as client,
    ):
        error = refusal(post(client, "/transcribe", call, diarize="true"), 503)
        assert "--speaker-model" in error["message"]
        assert post(client, "/transcribe", call).is_success
