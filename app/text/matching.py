"""Pairs a user's words with recognised ones, when either side may lack whole passages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

_ANCHOR_WORDS = 5  # a run this long is no accident, however long the texts
_MOST_PAIRS = 4_000_000  # between two anchors; more means that the texts have nothing in common
_MOST_REPEATS = 15  # equal words on the other side, for each word. Prose stays below this.
# A shorter run of equal words is trusted by itself if it has either of these.
_TRUSTED_WORDS = 4
_TRUSTED_CHARACTERS = 14

_SIMILAR = 50  # percent of characters
_ROUGHLY_SIMILAR = 40  # enough for a phrase, in which one misheard word weighs more
_PHRASE_CHARACTERS = 40
_SIMILAR_AT_EDGE = 55
_EDGE_WORDS = 12  # at each end of a passage that does not match, searched for some that do

_FEW_CHARACTERS = 16  # so few that only their number is compared
_CHARACTERS_PER_DIGIT = 7  # when spelled out
_LONGEST_NUMBER = 100  # in spelled-out characters
# How much longer one spelling may be than another: times, and then plus so many characters.
_NUMBER_SLACK, _WORD_SLACK, _PHRASE_SLACK = (4, 4), (2, 3), (1.5, 4)


@dataclass(frozen=True)
class Pairing:
    """Given words that stand for the heard ones. If a side is empty, the other has no partner."""

    given: range
    heard: range


def spoken_length(text: str) -> int:
    """About how many letters it takes to spell out."""
    return sum(_CHARACTERS_PER_DIGIT if character.isdigit() else 1 for character in text)


def _alike(given: str, heard: str) -> bool:
    """Whether one could be a mishearing, or another spelling, of the other."""
    short, long = sorted(map(spoken_length, (given, heard)))

    def is_within(times: float, plus: int) -> bool:
        return long <= times * short + plus

    if any(character.isdigit() for character in given + heard) and long <= _LONGEST_NUMBER:
        return is_within(*_NUMBER_SLACK)
    if long <= _FEW_CHARACTERS:
        return is_within(*_WORD_SLACK)
    least = _ROUGHLY_SIMILAR if long < _PHRASE_CHARACTERS else _SIMILAR
    return is_within(*_PHRASE_SLACK) and fuzz.ratio(given, heard) >= least


def _equal_runs(given: list[int], heard: list[int]) -> list[tuple[int, int, int]]:
    """The longest first, which keeps passages whole. Where words repeat, that takes cubic time."""
    counts = Counter(heard)
    equal_pairs = sum(counts[word] for word in given)
    if equal_pairs > _MOST_REPEATS * (len(given) + len(heard)):
        return [
            (run.a, run.b, run.size) for run in Indel.opcodes(given, heard).as_matching_blocks()
        ]
    return [*SequenceMatcher(None, given, heard, autojunk=False).get_matching_blocks()]


class _Matcher:
    def __init__(self, given: Sequence[str], heard: Sequence[str]) -> None:
        self.given, self.heard = given, heard

    def _texts(self, given: range, heard: range) -> tuple[str, str]:
        return (
            "".join(self.given[given.start : given.stop]),
            "".join(self.heard[heard.start : heard.stop]),
        )

    def anchors(self) -> Iterator[tuple[int, int, int]]:
        """Runs of equal words: where each starts on both sides, and its length."""
        numbers: dict[str, int] = {}
        given, heard = (
            [numbers.setdefault(word, len(numbers)) for word in side]
            for side in (self.given, self.heard)
        )
        # The subsequence is quick on whole books, but scatters common words over missing
        # passages; so only its long runs are trusted, and what lies between is searched again.
        blocks = Indel.opcodes(given, heard).as_matching_blocks()
        long_runs = [(b.a + 1, b.b + 1, b.size - 2) for b in blocks if b.size >= _ANCHOR_WORDS]
        i = j = 0
        for next_i, next_j, size in [*long_runs, (len(given), len(heard), 0)]:
            if 0 < (next_i - i) * (next_j - j) <= _MOST_PAIRS:
                between = _equal_runs(given[i:next_i], heard[j:next_j])
                runs = [(i + a, j + b, n) for a, b, n in between if n]
                yield from self._credible(runs, (i, j), (next_i, next_j))
            yield next_i, next_j, size
            i, j = next_i + size, next_j + size

    def _credible(
        self, runs: list[tuple[int, int, int]], start: tuple[int, int], end: tuple[int, int]
    ) -> Iterator[tuple[int, int, int]]:
        """A short run counts only if it is in step with the match before or after it."""
        ends = [start, *((i + size, j + size) for i, j, size in runs)]
        starts = [*((i, j) for i, j, _ in runs), end]
        in_step = [
            (i, j) == (next_i, next_j) or _alike(*self._texts(range(i, next_i), range(j, next_j)))
            for (i, j), (next_i, next_j) in zip(ends, starts, strict=True)
        ]
        long_enough = [
            size >= _TRUSTED_WORDS or len("".join(self.given[i : i + size])) >= _TRUSTED_CHARACTERS
            for i, _, size in runs
        ]
        trusted = [True, *long_enough, True]  # between the anchors on each side
        for run in range(1, len(runs) + 1):
            trusted[run] |= trusted[run - 1] and in_step[run - 1]
        for run in range(len(runs), 0, -1):
            trusted[run] |= trusted[run + 1] and in_step[run]
        return (run for run, keep in zip(runs, trusted[1:], strict=False) if keep)

    def _edge(self, given: range, heard: range, side: int) -> tuple[int, int]:
        """How many words of each agree at their start (`side` 1) or at their end (-1)."""
        spelled = [
            list(accumulate((words[i][::side] for i in span[::side][:_EDGE_WORDS]), initial=""))
            for words, span in ((self.given, given), (self.heard, heard))
        ]
        _, given_count, heard_count = max(
            ((fuzz.ratio(a, b) - _SIMILAR_AT_EDGE) * len(a + b), -i, -j)
            for i, a in enumerate(spelled[0])
            for j, b in enumerate(spelled[1])
        )
        return -given_count, -heard_count

    def between_anchors(self, given: range, heard: range) -> list[Pairing]:
        if not (given and heard) or _alike(*self._texts(given, heard)):
            return [Pairing(given, heard)]
        # A passage is missing, and the words at its edges may have been misheard.
        i, j = self._edge(given, heard, 1)
        opening, given, heard = Pairing(given[:i], heard[:j]), given[i:], heard[j:]
        i, j = self._edge(given, heard, -1)
        i, j = len(given) - i, len(heard) - j
        unmatched = [Pairing(given[:i], heard[:0]), Pairing(given[i:i], heard[:j])]
        return [opening, *unmatched, Pairing(given[i:], heard[j:])]


def pair_words(given: Sequence[str], heard: Sequence[str]) -> list[Pairing]:
    """Pairings that cover both sides in order. Equal words are paired one to one. Both sides are
    spelled for comparing, as by `comparable`."""
    matcher, pairings = _Matcher(given, heard), []
    i = j = 0
    for next_i, next_j, size in matcher.anchors():
        pairings += matcher.between_anchors(range(i, next_i), range(j, next_j))
        i, j = next_i + size, next_j + size
        pairings += [
            Pairing(range(a, a + 1), range(b, b + 1))
            for a, b in zip(range(next_i, i), range(next_j, j), strict=True)
        ]
    return [pairing for pairing in pairings if pairing.given or pairing.heard]
