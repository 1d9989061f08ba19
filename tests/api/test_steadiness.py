"""Quick versions of benchmarks/schema.py and soak.py."""

from benchmarks.robustness.schema import try_all
from benchmarks.robustness.soak import Mix, connect, holdings
from tests.api.calls import wait_until
from tests.server import run_server


def test_mixed_requests_leave_nothing_behind(tmp_path):
    with run_server(tmp_path, "--threads", "2") as server, connect(server) as client:
        mix = Mix(server, client, tmp_path)
        mix.send(13)
        before = holdings(server, tmp_path)
        mix.send(26)

        def is_flat():
            now = holdings(server, tmp_path)
            return (
                now["uploads"] == 0
                and now["files"] <= before["files"]
                and now["threads"] <= before["threads"] + 8  # the server's pool may still fill
                and now["MiB"] < 1.3 * before["MiB"]
            )

        wait_until(is_flat, 20)


def test_generated_requests_get_no_5xx_and_no_undocumented_reply(server, quiet):
    statuses = try_all(server.url, quiet.read_bytes(), examples=6)
    assert {200, 400} <= set(statuses["POST /transcribe"])
