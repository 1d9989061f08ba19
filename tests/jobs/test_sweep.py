"""The sweep on a real database, at times of the test's choosing."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from app.core.errors import NotFound
from app.jobs.files import Files
from app.jobs.job import StoredRequest, Tags
from app.jobs.ledger import Ledger
from app.jobs.settings import QueueSettings
from app.jobs.sweep import sweep
from tests.jobs.helpers import stored


@pytest.fixture
def ledger(tmp_path):
    (tmp_path / "upload").write_bytes(b"sound")
    DBOS.migrate(url := f"sqlite:///{tmp_path}/jobs.sqlite")
    client = DBOSClient(system_database_url=url, serializer=DBOSPortableJSONSerializer())
    files = Files(str(tmp_path / "files"), tmp_path)
    yield Ledger(QueueSettings(job_retention_hours=10), client, files)
    client.destroy()


def sweep_in(hours, ledger, retention=10, thorough=False):
    now = datetime.now(UTC) + timedelta(hours=hours)
    sweep(ledger, QueueSettings(job_retention_hours=retention), now, thorough)


@pytest.mark.parametrize(("retention", "thorough"), [(10, False), (1, False), (100, True)])
def test_a_job_is_erased_when_its_own_server_said(ledger, tmp_path, retention, thorough):
    ended = ledger.submit("", tmp_path / "upload", StoredRequest(), None, None, Tags())
    ledger.client.cancel_workflow(ended.id)
    queued = ledger.submit("", tmp_path / "upload", StoredRequest(), None, None, Tags())
    sweep_in(9, ledger, retention, thorough)
    assert len(stored(tmp_path / "files")) == 4
    sweep_in(11, ledger, retention, thorough)
    with pytest.raises(NotFound):
        ledger.get("", ended.id)
    assert ledger.get("", queued.id).status == "queued"
    assert stored(tmp_path / "files") == ["audio", "request.json"]


def test_files_of_a_job_that_was_never_queued_are_erased(ledger, tmp_path, monkeypatch):
    with (
        pytest.raises(KeyboardInterrupt),
        ledger.files.add("lost-1", tmp_path / "upload", StoredRequest()),
    ):
        raise KeyboardInterrupt
    sweep_in(0, ledger)
    assert "audio" in stored(tmp_path / "files")
    soon = time.time() + 70
    monkeypatch.setattr(time, "time", lambda: soon)
    sweep_in(0, ledger)
    assert stored(tmp_path / "files") == []


def test_files_that_take_long_to_store_are_left_alone(ledger, tmp_path):
    with ledger.files.add("slow-1", tmp_path / "upload", StoredRequest()):
        time.sleep(5.5)
        sweep(ledger, QueueSettings(job_stale_seconds=5), datetime.now(UTC), thorough=True)
        assert "audio" in stored(tmp_path / "files")
