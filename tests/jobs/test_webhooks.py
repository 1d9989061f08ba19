"""Against a receiver of the test's own, on loopback."""

import base64
import queue
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from app.core.errors import InvalidOption
from app.jobs.settings import QueueSettings
from app.jobs.webhook_urls import check_webhook
from tests.jobs.helpers import SLOW, connect, kill_with_children, post, submit, text_of, until
from tests.server import run_server

SECRET = "whsec_" + base64.b64encode(b"a key of thirty-two bytes, this.").decode()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        event = Webhook(SECRET).verify(
            self.rfile.read(int(self.headers["content-length"])), dict(self.headers)
        )
        self.send_response(self.server.answer(event))
        self.send_header("location", "/hooks/elsewhere")
        self.end_headers()
        self.server.calls.put((self.path, self.headers["webhook-id"], event, time.monotonic()))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def listening():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/hooks"
        server.flags = "--webhook-urls", server.url, "--webhook-secret", SECRET
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def receiver(listening):
    listening.calls, listening.answer = queue.Queue(), lambda _: 204
    return listening


@pytest.fixture(scope="module")
def hooked(listening, tmp_path_factory):
    flags = *listening.flags, "--job-concurrency", "1"
    with run_server(tmp_path_factory.mktemp("data"), *flags) as server, connect(server) as client:
        yield client


def delivery(client, id, status):
    return until(
        lambda: (it := client.get(f"/jobs/{id}").json()["webhook"])["status"] == status and it
    )


def test_it_is_called_once_the_result_can_be_fetched(hooked, receiver, clip):
    receiver.answer = lambda event: hooked.get(f"/jobs/{event['data']['id']}/result").status_code
    id = submit(hooked, clip, webhook=f"{receiver.url}/a?token=1", label="Épisode <12>")
    path, _, event, _ = receiver.calls.get(timeout=60)
    assert (path, event["type"], event["data"]["id"]) == ("/hooks/a?token=1", "job.completed", id)
    assert delivery(hooked, id, "delivered")["attempts"] == 1
    listed = hooked.get("/jobs").json()["jobs"][0]
    for job in listed, event["data"]:
        assert (job["label"], job["filename"]) == ("Épisode <12>", "a.wav")


def test_failing_and_cancelling_call_it_too(hooked, receiver, long_clip, tmp_path):
    (tmp_path / "notes").write_text("Not a sound.")
    submit(hooked, tmp_path / "notes", webhook=receiver.url)
    assert receiver.calls.get(timeout=60)[2]["type"] == "job.failed"
    hooked.delete(f"/jobs/{submit(hooked, long_clip, webhook=receiver.url, **SLOW)}")
    assert receiver.calls.get(timeout=60)[2]["type"] == "job.cancelled"


def test_a_redirect_is_not_followed_but_tried_again_soon(hooked, receiver, clip):
    answers = [307, 410]
    receiver.answer = lambda _: answers.pop(0)
    id = submit(hooked, clip, webhook=receiver.url)
    first, second = (receiver.calls.get(timeout=60) for _ in range(2))
    assert first[:3] == second[:3] and 1 < second[3] - first[3] < 10
    assert "410" in delivery(hooked, id, "failed")["error"]


def test_a_receiver_that_hangs_holds_no_jobs_place(hooked, receiver, clip):
    called, released = threading.Event(), threading.Event()
    receiver.answer = lambda _: called.set() or (released.wait(60) and 200)
    id = submit(hooked, clip, webhook=receiver.url)
    assert called.wait(60)
    assert "weather" in text_of(hooked, submit(hooked, clip))
    assert hooked.get(f"/jobs/{id}").json()["webhook"]["attempts"] == 0
    released.set()
    delivery(hooked, id, "delivered")


def test_a_delivery_outlives_a_kill(receiver, clip, tmp_path):
    receiver.answer = lambda _: 500
    with run_server(tmp_path, *receiver.flags) as server, connect(server) as client:
        id = submit(client, clip, webhook=receiver.url)
        receiver.calls.get(timeout=60)
        kill_with_children(server.process)
    receiver.answer = lambda _: 200
    with run_server(tmp_path, "--api-only", *receiver.flags) as server, connect(server) as client:
        delivery(client, id, "delivered")


def test_a_server_with_no_list_refuses_any(client, clip, receiver):
    reply = post(client, clip, webhook=receiver.url)
    assert reply.status_code == 400 and "--webhook-urls" in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    "url",
    [
        "https://app.example.evil.example/hooks",
        "https://app.example@evil.example/hooks",
        "https://user@app.example/hooks",
        "http://app.example/hooks",
        "https://app.example:8443/hooks",
        "https://app.example/hooksmith",
        "https://app.example/hooks/../admin",
        "https://app.example/hooks/%2e%2e/admin",
        "https://app.example/hooks/%252e%252e/admin",
        "https://app.example/hooks/..;/admin",
        "https://app.example/hooks/..\\admin",
        "https://app.example/hooks\r\nHost: other",
        "file:///hooks",
    ],
)
def test_only_urls_under_the_list_pass(url):
    check_webhook("HTTPS://App.Example:443/hooks/1?a=b", ["https://app.example/hooks/"])
    with pytest.raises(InvalidOption):
        check_webhook(url, ["https://app.example/hooks"])


@pytest.mark.parametrize("secret", [None, "hunter2"])
def test_a_list_needs_a_real_secret(secret):
    with pytest.raises(ValueError, match="--webhook-secret"):
        QueueSettings(webhook_urls="https://app.example", webhook_secret=secret)
