import asyncio

import pytest

from app.core.errors import InvalidMedia
from app.worker.client import WorkerDied
from app.worker.isolation import Isolation, Suspicion


def test_a_suspect_waits_for_those_before_it_and_holds_back_those_after():
    async def seen_together():
        isolation, inside, seen = Isolation(1), set(), []

        async def attempt(name):
            inside.add(name)
            seen.append(sorted(inside))
            await asyncio.sleep(0.01)
            inside.remove(name)

        def run(name):
            return isolation.run(lambda: attempt(name), Suspicion(interruptions=name == "suspect"))

        await asyncio.gather(*map(run, ["a", "b", "suspect", "c"]))
        return seen

    assert asyncio.run(seen_together()) == [["a"], ["a", "b"], ["suspect"], ["c"]]


def test_only_deaths_with_nothing_else_in_the_worker_count():
    deaths, suspicion = [True, False, False, True, False, True], Suspicion()

    async def attempt():
        raise WorkerDied(had_no_other_task=deaths.pop(0))

    with pytest.raises(InvalidMedia, match="died every time"):
        asyncio.run(Isolation(2).run(attempt, suspicion))
    assert (deaths, suspicion.interruptions) == ([], 6)
