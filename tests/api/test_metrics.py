import json

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.server import run_server


def test_a_request_is_counted_and_logged_under_the_id_in_its_reply(tmp_path, clip):
    with (
        (tmp_path / "log").open("w") as log,
        run_server(tmp_path, log=log) as server,
        httpx.Client(base_url=server.url, timeout=120) as client,
    ):
        reply = client.post("/transcribe", files={"file": clip.read_bytes()})
        traced = client.get("/jobs/123?prompt=secret", headers={"x-request-id": "trace-7"})
        odd = client.request("PROPFIND", "/a%0Ab", headers={"x-request-id": 'a "b"'})
        families = text_string_to_metric_families(client.get("/metrics").text)

    counts = {
        (sample.name.removeprefix("saidwhen_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }
    assert counts["requests_total", "/transcribe", "200", "POST"] == 1
    assert counts["requests_total", "/jobs/{id}", "404", "GET"] == 1
    assert counts["requests_total", str(odd.status_code), "other", "other"] == 1
    assert counts["audio_seconds_total", "tiny"] == reply.json()["duration"]
    assert counts["stage_seconds_total", "decode", "tiny"] > 0
    assert counts["queue_wait_seconds_count", "tiny"] == 1
    assert counts["batch_size_count", "tiny"] >= 1
    assert counts["requests_in_flight",] == counts["jobs", "queued"] == 0

    text = (tmp_path / "log").read_text()
    lines = {line.get("request_id"): line for line in map(json.loads, text.splitlines())}
    assert lines[reply.headers["x-request-id"]]["status"] == 200
    assert traced.headers["x-request-id"] == "trace-7" and lines["trace-7"]["path"] == "/jobs/123"
    assert odd.headers["x-request-id"].isalnum()
    assert "secret" not in text
