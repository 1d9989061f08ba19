"""No request takes time or memory out of all proportion to its size."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import av
import httpx
import numpy as np
import psutil
import pytest

from app.core.options import Options
from app.formats.script import read_script
from app.text import fillers, punctuation, scripts
from app.text.chinese import in_script
from app.text.matching import pair_words
from app.text.script_words import rejoined, script_words
from app.text.words import split_text
from tests.api.calls import post, refusal, wait_until, whole_upload, worker_of
from tests.jobs.helpers import submit, wait_for
from tests.server import run_server
from tests.speech import SENTENCES


def result_of(words, copies=1):
    timed = [
        {"word": word, "start": number, "end": number + 0.5, "probability": 1}
        for number, word in enumerate(words)
    ]
    segment = {"id": 0, "start": 0, "end": len(words), "text": " ".join(words), "words": timed}
    facts = {"language": "en", "language_probability": 1, "model": "", "alignment": ""}
    whole = {"text": "", "duration": len(words), "segments": [segment] * copies}
    return json.dumps(facts | whole).encode()


@pytest.mark.parametrize(
    "unit", [".", "!)", " ", "a.", "-", "<", "{\\", "1:", "好。", "u", "\u0301"]
)
def test_every_rule_for_text_is_linear(unit):
    """In quadratic time, any one of these would outlast the whole test run."""
    for word in f"a{unit * 100_000}a", f"{unit * 100_000}a":
        assert not punctuation.ends_clause(word) and not punctuation.ends_sentence(word, "")
        assert punctuation.bare(word).endswith("a") and not punctuation.is_punctuation(word)
        assert not fillers.is_filler(word) and not fillers.is_reply(word)
        assert scripts.hissing_edges(word) == (False, False)
        assert len(in_script(word, "simplified")) == len(word)
        assert script_words(rejoined(word, word), Options())
        assert "".join(split_text(read_script(word).text, Options())).split() == word.split()


@pytest.mark.parametrize("format", ["srt", "vtt", "ass", "tsv"])
def test_a_word_of_200000_full_stops_converts(client, format):
    saved = result_of(["a" + "." * 200_000 + "a!x", "then", "more" + ")" * 200_000])
    assert post(client, "/convert", saved, format=format).is_success


def test_repeated_words_are_matched():
    pairings = pair_words(["la", "la", "di"] * 660, ["la", "la", "da"] * 660)
    assert all(pairing.given == pairing.heard for pairing in pairings)


def test_a_large_result_is_formatted_apart_and_dropped_if_its_client_leaves(tmp_path):
    with run_server(tmp_path, "--api-only") as server, httpx.Client(base_url=server.url) as client:
        parent = psutil.Process(server.process.pid)
        (path := tmp_path / "a.json").write_bytes(result_of(SENTENCES[0].split(), 50_000))
        with whole_upload(server, path, "/convert", format="srt"):
            [helper] = wait_until(parent.children)
            wait_until(lambda: helper.memory_info().rss > 200 << 20)
        wait_until(lambda: not parent.children(), 5)
        client.timeout = 60
        assert (
            post(client, "/convert", result_of(["Yes."], 9000), format="txt").text
            == "Yes.\n" * 9000
        )
        refusal(post(client, "/convert", b" " * (2 << 20)), 400)


def test_a_text_that_could_never_be_said_in_the_time_is_refused(client, clip):
    error = refusal(post(client, "/align", clip, text="word " * 20_000), 413)
    assert error["param"] == "text" and "could not be said" in error["message"]


def test_many_channels_take_little_memory(tmp_path):
    with av.open(str(path := tmp_path / "a.opus"), "w") as container:
        layout, options = "32 channels", {"mapping_family": "255"}
        stream = container.add_stream("libopus", 48_000, options, layout=layout)
        silence = np.zeros((1, 32 * 5 * 48_000), np.int16)
        frame = av.AudioFrame.from_ndarray(silence, "s16", layout)
        frame.sample_rate = 48_000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with run_server(tmp_path) as server, httpx.Client(base_url=server.url, timeout=60) as client:
        before = worker_of(server).memory_info().rss
        assert post(client, "/transcribe", path, channels="separate").json()["duration"] == 5
        assert worker_of(server).memory_info().rss - before < 200 << 20


def test_clients_that_never_read_their_reply_are_dropped(tmp_path, clip):
    with (
        run_server(tmp_path, "--stall-seconds", "2") as server,
        httpx.Client(base_url=server.url, timeout=60) as client,
    ):
        id = submit(client, clip)
        wait_for(client, id)
        [result] = tmp_path.glob("jobs/files/*/result.json")
        result.write_text(json.dumps({"transcript": json.loads(result_of(["x" * 900], 5000))}))
        address, process = urlsplit(server.url), psutil.Process(server.process.pid)

        def never_reading(_):
            connection = socket.create_connection((address.hostname, address.port))
            connection.sendall(
                f"GET /jobs/{id}/result HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            )
            assert connection.recv(12) == b"HTTP/1.1 200"
            return connection

        with ThreadPoolExecutor(4) as pool:
            connections = list(pool.map(never_reading, range(4)))
        ports = {connection.getsockname()[1] for connection in connections}
        wait_until(
            lambda: not any(c.raddr and c.raddr.port in ports for c in process.net_connections()),
            30,
        )
        for connection in connections:
            connection.close()
