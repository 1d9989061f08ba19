import asyncio

from app.jobs.turns import Turns


def test_a_job_that_runs_alone_waits_for_those_before_and_holds_back_those_after():
    async def seen_together():
        turns, inside, seen = Turns(), set(), []

        async def job(name):
            async with turns.take(alone=name == "alone"):
                inside.add(name)
                seen.append(sorted(inside))
                await asyncio.sleep(0.01)
                inside.remove(name)

        await asyncio.gather(*map(job, ["a", "b", "alone", "c"]))
        return seen

    assert asyncio.run(seen_together()) == [["a"], ["a", "b"], ["alone"], ["c"]]
