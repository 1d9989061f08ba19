"""Where cues and lines end: the cheapest cuts that keep every limit."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from math import inf

from app.formats.options import FormatOptions
from app.formats.units import Unit, milliseconds, width
from app.text import english
from app.text.punctuation import bare, ends_clause, ends_sentence

# What it costs to break before a unit. Below zero, it is better than no break.
_AFTER_SENTENCE = -0.5
_AFTER_LONG_PAUSE = -0.45
_AFTER_CLAUSE = 0.25
_BEFORE_CONJUNCTION = 0.6
_BEFORE_PHRASE = 0.8
_ANYWHERE = 1.1
_WITHIN_PHRASE = 1.7
_AFTER_LEANING_WORD = 2.4
_ATTACHED = 4.0
_SAVED_PER_SECOND_OF_PAUSE = 2.4

_CUE_BREAK_WEIGHT = 3.0  # beside 1 for each further cue
_SCRAP_COST = 2.0  # of a cue that holds a word or two of a longer sentence
_BAD_LINES_COST = 4.5  # more than a further cue that begins with a phrase
_SCRAP_SHARE = 0.3  # of a line
_LINE_COST = 1000.0  # never more lines than it takes
_BALANCE_WEIGHT = 4.0

_LONGEST_PHRASE = 4  # words, after its article
_TITLES = frozenset({"mr.", "mrs.", "ms.", "dr."})
_LEANING_WORDS = english.DETERMINERS | english.PREPOSITIONS | english.SUBJECTS | _TITLES
_LEANING_WORDS |= {"and", "but", "or"}
_OPENING_WORDS = _LEANING_WORDS - {"of", "than"}


@lru_cache(4096)
def _cost_between(before: str, after: str, is_english: bool, is_far_in: bool) -> float:
    """For two words with no mark between them. Grammar is guessed from the small words: a phrase
    begins at one of them, and words with none between them mostly belong together. Far into a run
    of such words, a verb is likely to have come."""
    first, second = (bare(word).lower().replace("’", "'") for word in (before, after))
    if not is_english:  # in most languages the shortest words are articles and prepositions
        if len(before) <= 3 and before.islower():
            return _AFTER_LEANING_WORD if len(before) <= 2 else _WITHIN_PHRASE
        return _BEFORE_PHRASE if len(after) <= 3 and after.islower() else _ANYWHERE
    if first in _LEANING_WORDS or before.lower() in _TITLES or second in english.FOLLOWERS:
        return _AFTER_LEANING_WORD
    if first in english.AUXILIARIES or first in english.CONJUNCTIONS:
        return _WITHIN_PHRASE
    if second in english.CONJUNCTIONS:
        return _BEFORE_CONJUNCTION
    if second in _OPENING_WORDS:
        return _BEFORE_PHRASE
    if {first, second} & english.FUNCTION_WORDS:
        return _ANYWHERE
    is_name_or_amount = (before.istitle() and after.istitle()) or first[-1:].isdigit()
    if is_name_or_amount:
        return _AFTER_LEANING_WORD
    return _ANYWHERE if is_far_in or second.endswith("ed") else _WITHIN_PHRASE


def _break_costs(units: list[Unit]) -> Iterator[float]:
    run = 0  # of words since the last small one
    for before, unit in pairwise(units):
        run = 0 if before.text.lower() in english.FUNCTION_WORDS else run + 1
        yield _break_cost(before, unit, run >= _LONGEST_PHRASE)


def _break_cost(before: Unit, unit: Unit, is_far_in: bool) -> float:
    marked = not before.text[-1].isalnum()
    if unit.attached:
        cost = _ATTACHED
    elif marked and ends_sentence(before.text, unit.text):
        return _AFTER_SENTENCE
    elif marked and ends_clause(before.text) and before.text.lower() not in _TITLES:
        cost = _AFTER_CLAUSE
    else:
        cost = _cost_between(before.text, unit.text, unit.is_english, is_far_in)
    saved = _SAVED_PER_SECOND_OF_PAUSE * (unit.start - before.end) / 1000
    return max(cost - saved, _AFTER_LONG_PAUSE)


def _cheapest(span: range, reach: list[int], cost: Callable[[int, int], float]) -> list[range]:
    """`span` in parts, of which one that starts at i stops at reach[i] at the latest."""
    best = [0.0] + [inf] * len(span)
    came_from = [span.start] * len(best)
    for first in span:
        so_far = best[first - span.start]
        for stop in range(first + 1, min(reach[first], span.stop) + 1):
            if (total := so_far + cost(first, stop)) < best[stop - span.start]:
                best[stop - span.start], came_from[stop - span.start] = total, first
    cuts = [span.stop]
    while cuts[-1] > span.start:
        cuts.append(came_from[cuts[-1] - span.start])
    return [range(first, stop) for first, stop in pairwise(reversed(cuts))]


class Breaks:
    """One speaker's units. A cue's reach is bounded, so all of this is linear in their number."""

    def __init__(self, units: list[Unit], options: FormatOptions) -> None:
        self.units = units
        self._line_width = options.max_line_width
        self._cue_width = options.max_line_width * options.max_lines
        widths = [len(unit.space) + max(width(unit.text), 1) for unit in units]
        self._edges = [0, *accumulate(widths)]
        self._costs = [_AFTER_SENTENCE, *_break_costs(units), _AFTER_SENTENCE]

        longest, pause = map(milliseconds, (options.max_cue_seconds, options.max_pause_seconds))
        self._line_reach = self._reach(lambda i, j: self._width(i, j + 1) <= self._line_width)
        self._cue_reach = self._reach(
            lambda i, j: (
                units[j].end - units[i].start <= longest
                and units[j].start - units[j - 1].end <= pause
            )
        )
        furthest = self._line_reach
        for _ in range(options.max_lines - 1):
            furthest = [self._line_reach[stop] for stop in furthest]
        self._cue_reach = list(map(min, self._cue_reach, furthest, strict=False))

    def _reach(self, fits: Callable[[int, int], bool]) -> list[int]:
        """For each unit, the first that cannot go with it. Alone, a unit always fits."""
        reach, stop, count = [], 0, len(self.units)
        for first in range(count):
            stop = max(stop, first + 1)
            while stop < count and fits(first, stop):
                stop += 1
            reach.append(stop)
        return [*reach, count]

    def _width(self, first: int, stop: int) -> int:
        return self._edges[stop] - self._edges[first] - len(self.units[first].space)

    def fits(self, first: int, stop: int) -> bool:
        return stop <= self._cue_reach[first]

    def sentence_cues(self) -> Iterator[range]:
        ends = [i for i in range(len(self.units) + 1) if self._costs[i] == _AFTER_SENTENCE]
        for first, stop in pairwise(ends):
            if self.fits(first, stop) and not self._breaks_badly(first, stop):
                yield range(first, stop)
            else:
                yield from _cheapest(range(first, stop), self._cue_reach, self._cue_cost)

    def _breaks_badly(self, first: int, stop: int) -> bool:
        """Whether these take two lines, and every place to break them is within a phrase."""
        place = self._line_reach[first]
        if not place < stop <= self._line_reach[place]:
            return False
        while self._line_reach[place] >= stop:
            if self._costs[place] <= _ANYWHERE:
                return False
            place -= 1
        return True

    def _cue_cost(self, first: int, stop: int) -> float:
        filled = self._width(first, stop)
        scrap = _SCRAP_COST * (filled < _SCRAP_SHARE * self._line_width)
        lines = _BAD_LINES_COST * self._breaks_badly(first, stop)
        return (
            1
            + scrap
            + lines
            + _CUE_BREAK_WEIGHT * self._costs[stop]
            + (filled / self._cue_width) ** 2
        )

    def lines(self, cue: range) -> list[list[Unit]]:
        one = cue.stop <= self._line_reach[cue.start]
        parts = [cue] if one else _cheapest(cue, self._line_reach, self._line_cost)
        return [self.units[part.start : part.stop] for part in parts]

    def _line_cost(self, first: int, stop: int) -> float:
        filled = self._width(first, stop) / self._line_width
        return _LINE_COST + self._costs[stop] + _BALANCE_WEIGHT * filled**2
