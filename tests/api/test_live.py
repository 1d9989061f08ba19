"""/live, on a real socket."""

import json
import subprocess
import sys
import time
from itertools import pairwise

import httpx
import numpy as np
import pytest
from websockets.exceptions import InvalidStatus

from tests.api.calls import post, wait_until, worker_of
from tests.api.sockets import final_text, in_pieces, open_socket, pcm, rest, until
from tests.server import run_server
from tests.speech import RATE, SENTENCES, plain, silence, speak, write

TEXTS = SENTENCES[2:4]
WORDS = plain(" ".join(TEXTS))


@pytest.fixture(scope="module")
def speech():
    return speak(TEXTS, pause=0.9)


def heard(server, path, data):
    with open_socket(server, path) as socket:
        for piece in in_pieces(data):
            socket.send(piece)
        socket.send('{"type": "end"}')
        return rest(socket)


def test_words_settle_while_the_speech_goes_on(server, speech):
    samples, spans = speech
    with open_socket(server) as socket:
        for piece in in_pieces(pcm(samples)):
            socket.send(piece)
            time.sleep(0.1)
        socket.send('{"type": "end"}')
        messages = rest(socket)
    assert (messages[0]["type"], messages[-1]["type"]) == ("ready", "done")
    assert plain(final_text(messages)) == WORDS
    finals = [message for message in messages if message["type"] == "final"]
    assert [it.get("ends") for it in finals].count("turn") == 2
    assert any(it["type"] == "partial" and it["heard"] < spans[0][1] for it in messages)
    words = [word for it in finals for word in it["words"]]
    assert all(a["start"] < a["end"] <= b["start"] for a, b in pairwise(words))
    assert (words[0]["start"], words[-1]["end"]) == pytest.approx(
        (spans[0][0], spans[1][1]), abs=0.12
    )


@pytest.mark.parametrize(
    ("query", "codec", "format", "rate"),
    [
        ("encoding=mulaw&sample_rate=8000", "pcm_mulaw", "mulaw", 8000),
        ("encoding=f32le&sample_rate=44100", "pcm_f32le", "f32le", 44100),
        ("", "libopus", "webm", 48000),
        ("", "libopus", "ogg", 48000),
        ("", "pcm_s16le", "wav", 22050),
    ],
)
def test_every_kind_of_audio(server, speech, tmp_path, query, codec, format, rate):
    data = write(tmp_path / "a", speech[0], codec, rate, format).read_bytes()
    assert plain(final_text(heard(server, f"/live?{query}", data))) == WORDS


def test_separate_channels(server):
    left, right = (
        speak([text], lead=lead)[0][: 5 * RATE] for text, lead in zip(TEXTS, (0.2, 1), strict=True)
    )
    both = np.stack([np.pad(it, (0, 5 * RATE - len(it))) for it in (left, right)], axis=1)
    data = (both * 32767).astype("<i2").tobytes()
    messages = heard(server, "/live?encoding=s16le&channel_count=2&channels=separate", data)
    for channel, text in enumerate(TEXTS):
        assert plain(final_text([it for it in messages if it.get("channel") == channel])) == plain(
            text
        )


def test_a_quiet_microphone_is_heard_and_noise_is_not(server, speech):
    assert plain(final_text(heard(server, "/live?encoding=s16le", pcm(speech[0] / 60)))) == WORDS
    notes = 0.2 * np.sin(np.arange(8 * RATE) * np.repeat([0.1, 0.13, 0.15, 0.2], 2 * RATE))
    sounds = np.concatenate([silence(3), np.random.default_rng(0).normal(0, 0.05, 5 * RATE), notes])
    assert [it["type"] for it in heard(server, "/live?encoding=s16le", pcm(sounds))] == [
        "ready",
        "done",
    ]


def test_speech_under_rumble(server, speech):
    count = len(speech[0])
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=count))
    rumble = np.fft.irfft(spectrum * (np.fft.rfftfreq(count, 1 / RATE) < 150), count)
    events = heard(
        server, "/live?encoding=s16le", pcm(speech[0] / 100 + rumble / rumble.std() / 20)
    )
    assert plain(final_text(events)) == WORDS


def test_a_flush_is_answered_with_or_without_words(server):
    with open_socket(server) as socket:
        socket.send(pcm(speak(TEXTS[:1], pause=0.05)[0]))
        for words in plain(TEXTS[0]), []:
            socket.send('{"type": "flush"}')
            assert plain(final_text(until(socket, ends="flush"))) == words


def test_a_whole_file_at_once_loses_nothing(server):
    texts = SENTENCES[2:6] * 5
    messages = heard(server, "/live?encoding=s16le", pcm(speak(texts, pause=0.2)[0]))
    assert plain(final_text(messages)) == plain(" ".join(texts))


def test_a_bad_frame_ends_the_session_after_its_words(server):
    with open_socket(server) as socket:
        socket.send(pcm(speak(TEXTS[:1], pause=0.05)[0]))
        socket.send("[")
        messages = rest(socket)
    assert plain(final_text(messages)) == plain(TEXTS[0])
    assert "JSON" in messages[-1]["error"]["message"] and socket.close_code == 1008
    assert "encoding" in heard(server, "/live", bytes(range(256)) * 99)[-1]["error"]["message"]


@pytest.mark.parametrize(
    ("query", "headers", "status"),
    [
        ("language=xx", {}, 400),
        ("diarize=true", {}, 400),
        ("colour=red", {}, 400),
        ("model=huge", {}, 404),
        ("", {"Origin": "https://elsewhere.example"}, 403),
    ],
)
def test_refusals_come_at_the_handshake(server, query, headers, status):
    with pytest.raises(InvalidStatus) as refused:
        open_socket(server, f"/live?{query}", additional_headers=headers)
    assert refused.value.response.status_code == status
    assert json.loads(refused.value.response.body)["error"]["message"]


def test_keys_limits_silence_crashes_and_stopping(tmp_path, clip):
    key, speech = {"subprotocols": ["bearer", "open-sesame"]}, pcm(speak(TEXTS[:1], pause=0.05)[0])
    flags = "--api-keys", "open-sesame", "--max-live-sessions", "1", "--stall-seconds", "4"
    with (
        (tmp_path / "log").open("w") as log,
        run_server(tmp_path, *flags, log=log) as server,
        httpx.Client(
            base_url=server.url, headers={"Authorization": "Token open-sesame"}, timeout=60
        ) as client,
    ):

        def wait_for_room():
            wait_until(lambda: "saidwhen_live_sessions 0" in client.get("/metrics").text)

        with pytest.raises(InvalidStatus, match="401"):
            open_socket(server)
        with open_socket(server, **key) as silent:
            with pytest.raises(InvalidStatus, match="429"):
                open_socket(server, **key)
            assert post(client, "/transcribe", clip).is_success
            assert "Nothing came" in rest(silent)[-1]["error"]["message"]
        wait_for_room()
        with open_socket(server, **key) as socket:
            socket.send(speech[: 4 * RATE])
            shown = until(socket, type="partial")[-1]["text"]
            worker_of(server).kill()
            messages = rest(socket)
            assert final_text(messages) == shown and messages[-1]["error"]["code"] == "unavailable"
        wait_for_room()
        wait_until(lambda: client.get("/ready").is_success)
        with open_socket(server, **key) as socket:
            socket.send(speech)
            messages = until(socket, type="speech")
            server.process.terminate()
            messages += rest(socket)
            assert plain(final_text(messages)) == plain(TEXTS[0]) and socket.close_code == 1013
    assert '"status": 101' in (lines := (tmp_path / "log").read_text()) and "sesame" not in lines


@pytest.mark.parametrize("runtime", ["onnx", "ctranslate2"])
def test_the_command_prints_standard_input(speech, runtime):
    flags = ["--model", "tiny", "--encoding", "s16le", "--runtime", runtime]
    command = [sys.executable, "-m", "app.cli", "listen", *flags]
    lines = subprocess.check_output(command, input=pcm(speech[0])).decode().splitlines()
    assert list(map(plain, lines)) == list(map(plain, TEXTS))
