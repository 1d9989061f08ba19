"""A plan is a generator, so it can be told any outcome."""

import pytest

from app.core.options import Options
from app.core.transcript import Decoding
from app.engines.attempts import Encoded, Outcome
from app.pipeline.repair.effort import Effort


def english_or_german():
    plan = Effort(Options(), lambda _: [("en", 0.66), ("de", 0.18)], can_halve=True)(Encoded())
    return plan, next(plan)


def test_unlikely_words_are_tried_in_the_next_language():
    plan, first = english_or_german()
    assert plan.send(Outcome(first, " Von key", Decoding(avg_logprob=-0.9))).language == "de"


def test_a_loop_is_no_reason_to_change_language():
    plan, first = english_or_german()
    loop = Outcome(first, " Yeah, yeah", Decoding(avg_logprob=-0.3), cut_off=True, repeats=True)
    with pytest.raises(StopIteration) as stopped:
        plan.send(loop)
    assert stopped.value.value is loop
