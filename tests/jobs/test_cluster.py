"""`serve --api-only` and `saidwhen worker`, on a real PostgreSQL and on a mock of S3."""

import httpx
import pytest

from tests.jobs.helpers import (
    SLOW,
    connect,
    holders,
    kill_with_children,
    post,
    run_postgres,
    run_worker,
    submit,
    text_of,
    until,
)
from tests.server import free_port, run_server


def test_a_dead_worker_s_job_is_finished_by_another(tmp_path, clip, long_clip):
    with run_postgres() as postgres:
        shared = ["--database-url", postgres.url, "--storage-url", str(tmp_path / "files")]
        shared += ["--job-stale-seconds", "6"]
        with (
            run_server(tmp_path / "api", "--api-only", *shared) as api,
            run_worker(tmp_path / "one", *shared) as one,
            run_worker(tmp_path / "two", *shared) as two,
            connect(api) as client,
        ):
            assert post(client, clip, model="base").status_code == 404
            id = submit(client, long_clip, model="tiny", **SLOW)
            [busy] = until(lambda: [worker for worker in (one, two) if holders(worker, id)])
            kill_with_children(busy)
            assert "ocean" in text_of(client, id)
            survivor = two if busy is one else one
            counts = httpx.get(survivor.metrics_url).text
            assert 'saidwhen_jobs_ended_total{status="completed"} 1.0' in counts

            postgres.stop()
            refusal, counts = post(client, clip), client.get("/metrics")
            postgres.start()
            assert (refusal.status_code, counts.status_code) == (503, 200)
            assert "weather" in text_of(client, submit(client, clip))
        assert survivor.returncode == 0


@pytest.fixture
def bucket():
    """The environment that leads to a new bucket called `jobs`, and to nothing else."""
    pytest.importorskip("s3fs", reason="the s3 extra is not installed")
    moto = pytest.importorskip("moto.server", reason="moto, the mock of S3, is not installed")
    url = f"http://127.0.0.1:{(port := free_port())}"
    server = moto.ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    httpx.put(f"{url}/jobs").raise_for_status()
    yield {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    server.stop()


def test_files_pass_through_a_bucket(tmp_path, clip, bucket):
    def listing():
        return httpx.get(f"{bucket['AWS_ENDPOINT_URL']}/jobs?list-type=2").text

    storage = ["--storage-url", "s3://jobs/saidwhen"]
    with run_server(tmp_path, "--api-only", *storage, env=bucket) as api, connect(api) as client:
        id = submit(client, clip)
        assert "/audio<" in listing()
        with run_worker(tmp_path, *storage, env=bucket):
            assert "weather" in text_of(client, id)
        assert "/result.json<" in listing() and "/audio<" not in listing()
        client.delete(f"/jobs/{id}")
        assert "<Key>" not in listing()
