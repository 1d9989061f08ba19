"""Deepgram's and OpenAI's own SDKs, pointed at a real server."""

import base64
from itertools import pairwise

import httpx
import openai
import pytest
from deepgram import DeepgramClient, DeepgramClientEnvironment
from deepgram.core.api_error import ApiError
from deepgram.types import ListenV1Response
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter

from tests.api.sockets import in_pieces, pcm
from tests.speech import SENTENCES, plain, silence, speak, write

# Deepgram's SDK imports names that websockets has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:websockets:DeprecationWarning")

TEXTS = SENTENCES[2:4]


@pytest.fixture
def deepgram(server):
    socket = server.url.replace("http", "ws")
    places = DeepgramClientEnvironment(
        base=server.url, production=socket, agent=socket, agent_rest=server.url
    )
    with httpx.Client(timeout=60) as client:
        yield DeepgramClient(api_key="unused", environment=places, httpx_client=client).listen.v1


def test_deepgram_live(deepgram):
    query = {"encoding": "linear16", "sample_rate": 16000, "language": "en-US", "keyterm": "garden"}
    events = {"interim_results": "true", "vad_events": "true", "utterance_end_ms": 1000}
    with deepgram.connect(model="nova-3", smart_format="true", **query, **events) as socket:
        socket.send_media(pcm(speak(TEXTS[:1], pause=0.1)[0]))
        socket.send_finalize()
        socket.send_keep_alive()
        socket.send_media(pcm(speak(TEXTS[1:], pause=2)[0]))
        socket.send_close_stream()
        messages = list(socket)
    for message in messages:
        type(message).model_validate(message.dict())
    finals = [it for it in messages if it.type == "Results" and it.is_final]
    words = [word for it in finals for word in it.channel.alternatives[0].words]
    assert [word.word for word in words] == plain(" ".join(TEXTS))
    assert sum(it.from_finalize for it in finals) == 1 and finals[-1].speech_final
    assert all(a.start + a.duration == pytest.approx(b.start) for a, b in pairwise(finals))
    assert [it.type for it in messages[-2:]] == ["UtteranceEnd", "Metadata"]
    assert messages[0].type == "SpeechStarted"


def test_deepgram_file_with_speakers(deepgram, tmp_path):
    data = write(tmp_path / "a.wav", speak(SENTENCES[2:6], voices=(0, 1))[0]).read_bytes()
    reply = deepgram.media.transcribe_file(
        request=data, model="nova-3", diarize=True, utterances=True, paragraphs=True
    )
    ListenV1Response.model_validate(reply.dict())
    assert [it.speaker for it in reply.results.utterances] == [0, 1, 0, 1]
    assert plain(reply.results.channels[0].alternatives[0].transcript)[:11] == plain(SENTENCES[2])


def test_deepgram_file_of_bare_samples(client):
    reply = client.post(
        "/v1/listen?encoding=linear16&sample_rate=24000", content=pcm(speak(TEXTS[:1])[0], 24000)
    )
    assert plain(reply.json()["results"]["channels"][0]["alternatives"][0]["transcript"]) == plain(
        TEXTS[0]
    )


def test_no_url_is_fetched(deepgram, server):
    with pytest.raises(ApiError, match="fetches nothing"):
        deepgram.media.transcribe_url(url=f"{server.url}/health")


@pytest.fixture
def realtime(server):
    urls = {
        "base_url": f"{server.url}/v1",
        "websocket_base_url": f"{server.url.replace('http', 'ws')}/v1",
    }
    with (
        openai.OpenAI(api_key="unused", **urls) as sdk,
        sdk.realtime.connect(extra_query={"intent": "transcription"}) as connection,
    ):
        yield connection


def events_until(connection, ending):
    events = []
    while not (events and events[-1].type.endswith(ending)):
        events.append(TypeAdapter(RealtimeServerEvent).validate_json(connection.recv_bytes()))
    return events


def append(connection, samples):
    for piece in in_pieces(pcm(samples, 24_000), 9600):
        connection.input_audio_buffer.append(audio=base64.b64encode(piece).decode())


def test_openai_turns_found_by_the_server(realtime):
    assert len(events_until(realtime, "session.created")) == 1
    append(realtime, speak(TEXTS, pause=1)[0])
    for text in TEXTS:
        events = events_until(realtime, "completed")
        kinds = [event.type.rpartition(".")[2] for event in events]
        assert [it for it in kinds if it != "delta"] == [
            "speech_started",
            "speech_stopped",
            "committed",
            "added",
            "completed",
        ]
        assert "".join(getattr(event, "delta", "") for event in events) == events[-1].transcript
        assert plain(events[-1].transcript) == plain(text)
        assert len({event.item_id for event in events if hasattr(event, "item_id")}) == 1


def test_openai_turns_committed_by_the_client(realtime):
    settings = {
        "turn_detection": None,
        "transcription": {"model": "gpt-4o-transcribe", "language": "en"},
    }
    realtime.session.update(session={"type": "transcription", "audio": {"input": settings}})
    assert events_until(realtime, "updated")[-1].session.audio.input.turn_detection is None
    realtime.input_audio_buffer.commit(event_id="mine")
    error = events_until(realtime, "error")[-1].error
    assert (error.code, error.event_id) == ("input_audio_buffer_commit_empty", "mine")
    append(realtime, speak(SENTENCES[4:5], pause=0.1)[0])
    realtime.input_audio_buffer.clear()
    events_until(realtime, "cleared")
    for samples, text in (speak(TEXTS, pause=1)[0], " ".join(TEXTS)), (silence(1), ""):
        append(realtime, samples)
        realtime.input_audio_buffer.commit()
        assert plain(events_until(realtime, "completed")[-1].transcript) == plain(text)
