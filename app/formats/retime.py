"""The user's own cues, given the times of their aligned words."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby

from app.core.errors import InvalidOption
from app.core.transcript import Transcript
from app.formats.cues import Cue
from app.formats.script import Script
from app.formats.units import Unit, is_right_to_left, letter_count, milliseconds, one_line
from app.text.punctuation import bare

_UNTIMED = -1
_ROOM_FOR_UNSPOKEN_CUE = 500


def retime(script: Script, transcript: Transcript) -> list[Cue]:
    """`transcript` is the alignment of `script.text`."""
    cues = list(_timed_by_words(script, transcript))
    index = 0
    for unspoken, group in groupby(cues, lambda cue: cue.start == _UNTIMED):
        run = list(group)
        if unspoken:
            before = cues[index - 1] if index else None
            after = next(iter(cues[index + len(run) : index + len(run) + 1]), None)
            _place(run, before, after, milliseconds(transcript.duration))
        index += len(run)
    return cues


def _timed_by_words(script: Script, transcript: Transcript) -> Iterator[Cue]:
    # Words and cues are matched letter by letter, since a word may take a dash from the next cue.
    words = [word for segment in transcript.segments for word in segment.words]
    word_ends = list(accumulate(letter_count(word.word) for word in words))
    if word_ends[-1:] != [letter_count(script.text)]:
        raise InvalidOption("text: this is not the text that the result was aligned to.", "text")
    place = 0

    def units(line: str, right_to_left: bool) -> Iterator[Unit]:
        nonlocal place
        for run in line.split():
            space, first = " ", place
            while place < first + len(run):
                index = bisect_right(word_ends, place)
                word, text = words[index], run[place - first : word_ends[index] - first]
                place += len(text)
                start = end = _UNTIMED
                if word.start is not None and word.end is not None and bare(text):
                    start, end = milliseconds(word.start), milliseconds(word.end)
                if shown := one_line(text):
                    yield Unit(
                        shown, start, end, space, right_to_left=right_to_left, speaker=word.speaker
                    )
                space = ""

    for source in script.cues:
        right_to_left = is_right_to_left(source.text)
        lines = [list(units(line, right_to_left)) for line in source.text.splitlines()]
        timed = [unit for line in lines for unit in line if unit.start != _UNTIMED]
        start, end = (timed[0].start, timed[-1].end) if timed else (_UNTIMED, _UNTIMED)
        yield Cue(start, end, [line for line in lines if line], source=source)


def _place(run: list[Cue], before: Cue | None, after: Cue | None, duration: int) -> None:
    """Cues that nobody says, such as "[door slams]", move with their neighbours."""
    neighbour = before or after
    shift = neighbour.start - neighbour.source.start if neighbour and neighbour.source else 0
    for cue in run:
        assert cue.source
        cue.start, cue.end = cue.source.start + shift, cue.source.end + shift
    first, last = before.end if before else 0, after.start if after else duration
    if first <= run[0].start and max(cue.end for cue in run) <= last:
        return
    if before:  # which gives up as much as half of its time
        wanted = last - _ROOM_FOR_UNSPOKEN_CUE * len(run)
        first = before.end = min(first, max(wanted, (before.start + before.end) // 2))
    share = (last - first) // len(run)
    for number, cue in enumerate(run):
        length, earliest = min(max(cue.end - cue.start, 1), share), first + number * share
        cue.start = min(max(cue.start, earliest), earliest + share - length)
        cue.end = cue.start + length
