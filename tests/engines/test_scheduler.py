import queue
from concurrent.futures import CancelledError, wait

import numpy as np
import pytest

from app.audio.windows import WindowShape
from app.core.options import Options
from app.core.task import Priority
from app.engines.base import Excerpt, Recognition
from app.engines.scheduler import Scheduler, Ticket


class HeldEngine:
    """Shows each batch as it starts, and ends it when told. An excerpt's name is its language."""

    windows, lanes, batch_size, uses_cpu = WindowShape(30), 1, 4, True

    def __init__(self):
        self.started, self.releases = queue.Queue(), queue.Queue()
        self.memory_releases = 0

    def warm_up(self, samples):
        pass

    def release_memory(self):
        self.memory_releases += 1

    def batch_key(self, excerpt):
        return len(excerpt.samples)

    def recognise(self, excerpts):
        names = [excerpt.language for excerpt in excerpts]
        self.started.put(names)
        self.releases.get()
        if "bad" in names:
            raise ValueError("bad")
        if "huge" in names and len(excerpts) > 2:
            raise RuntimeError("CUDA failed with error out of memory")
        return [Recognition([], name) for name in names]

    def next_batch(self):
        self.releases.put(None)
        return self.started.get(timeout=10)


@pytest.fixture
def engine():
    return HeldEngine()


@pytest.fixture
def submit(engine):
    """Submits to a scheduler whose one lane is busy."""

    def submit(*names, seconds=5, ticket=None):
        excerpts = [
            Excerpt(np.zeros(16000 * seconds, np.float32), Options(), name) for name in names
        ]
        return submit.scheduler.submit(ticket or Ticket(), excerpts)

    submit.scheduler = Scheduler(engine)
    submit("first")
    assert engine.started.get(timeout=10) == ["first"]
    return submit


def test_whatever_has_queued_and_is_alike_shares_a_batch(engine, submit):
    submit("a"), submit("longer", seconds=20), submit("b")
    assert (engine.next_batch(), engine.next_batch()) == (["a", "b"], ["longer"])


def test_a_higher_class_goes_first_and_shares_no_batch_with_a_lower(engine, submit):
    for priority in reversed(Priority):
        submit(priority.name, ticket=Ticket(priority))
    assert engine.started.get(timeout=10) == ["LIVE"]  # while the first batch still runs
    engine.releases.put(None)
    assert (engine.next_batch(), engine.next_batch()) == (["DIRECT"], ["JOB"])


def test_a_clip_does_not_wait_for_a_long_files_batch(engine, submit):
    submit(*["film"] * 8, seconds=30)
    assert engine.next_batch() == ["film"] * 4
    submit("clip")
    assert engine.started.get(timeout=10) == ["clip"]


def test_two_lanes_share_a_files_last_windows(engine):
    engine.lanes = 2
    excerpts = [Excerpt(np.zeros(16000 * 30, np.float32), Options(), "film")] * 5
    Scheduler(engine).submit(Ticket(), excerpts)
    assert sorted(len(engine.started.get(timeout=10)) for _ in range(2)) == [2, 3]


def test_one_failure_spares_its_batch_mates(engine, submit):
    [before], [bad], [after] = submit("a"), submit("bad"), submit("b")
    for _ in range(6):
        engine.releases.put(None)
    assert (before.result(10).language, after.result(10).language) == ("a", "b")
    assert isinstance(bad.exception(10), ValueError)


def test_running_out_of_memory_halves_this_batch_and_later_ones(engine, submit):
    futures = submit(*["huge"] * 8)
    assert [len(engine.next_batch()) for _ in range(5)] == [4, 2, 2, 2, 2]
    engine.releases.put(None)
    assert all(future.result(10) for future in futures)


def test_the_batch_grows_back_once_memory_suffices(engine, submit):
    submit(*["huge"] * 4, *["fine"] * 20)
    assert [len(engine.next_batch()) for _ in range(11)] == [4, *[2] * 8, 4, 4]
    assert engine.memory_releases == 1


def test_cancelled_work_is_dropped(engine, submit):
    [dropped] = submit("gone", ticket=(ticket := Ticket()))
    submit("kept")
    submit.scheduler.cancel(ticket)
    assert engine.next_batch() == ["kept"]
    assert dropped.cancelled() and wait([dropped], timeout=0).done
    with pytest.raises(CancelledError):
        submit("more", ticket=ticket)
