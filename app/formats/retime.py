"""The user's own cues, given the times of their aligned words."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby, islice

import numpy as np

from app.core.errors import InvalidOption
from app.core.transcript import Transcript
from app.formats import escapes
from app.formats.cues import GAP, Cue
from app.formats.script import Script, ScriptCue
from app.formats.units import Unit, is_right_to_left, letter_count, milliseconds, one_line
from app.text.punctuation import bare

_ESCAPES: dict[str | None, Callable[[str], str]] = {
    "srt": escapes.escape_srt,
    "vtt": escapes.escape_vtt,
    "ass": escapes.escape_ass,
    None: str,
}
_TAG = r"<[^<>]*>|\{[^{}]*\}"
_UNTIMED = -1
_SHORTEST_GUESS = 500


def retime(script: Script, transcript: Transcript) -> list[Cue]:
    """`transcript` is the alignment of `script.text`."""
    cues = list(_timed_by_words(script, transcript))
    index = 0
    for unspoken, group in groupby(cues, lambda cue: cue.is_guessed):
        run = list(group)
        if unspoken:
            before = cues[index - 1] if index else None
            after = next(iter(cues[index + len(run) : index + len(run) + 1]), None)
            _place(run, before, after)
        index += len(run)
    return cues


def _timed_by_words(script: Script, transcript: Transcript) -> Iterator[Cue]:
    # Words and cues are matched letter by letter, since a word may take a dash from the next cue.
    words = [word for segment in transcript.segments for word in segment.words]
    word_ends = list(accumulate(letter_count(word.was or word.word) for word in words))
    if word_ends[-1:] != [letter_count(script.text)]:
        raise InvalidOption("text: this is not the text that the result was aligned to.", "text")
    place, corrections = 0, list[tuple[int, str, str]]()

    def units(line: str, right_to_left: bool) -> Iterator[Unit]:
        nonlocal place
        for run in line.split():
            space, first = " ", place
            while place < first + len(run):
                index = bisect_right(word_ends, place)
                word, text = words[index], run[place - first : word_ends[index] - first]
                if word.was:  # it may have been in parts, and the first takes the correction
                    is_first = place == word_ends[index] - letter_count(word.was)
                    corrections.append((place, text, word.word * is_first))
                place += len(text)
                text = corrections[-1][2] if word.was else text
                start = end = _UNTIMED
                if word.start is not None and word.end is not None and bare(text):
                    start, end = milliseconds(word.start), milliseconds(word.end)
                if shown := one_line(text):
                    yield Unit(
                        shown, start, end, space, right_to_left=right_to_left, speaker=word.speaker
                    )
                space = ""

    for source in script.cues:
        right_to_left, first_place = is_right_to_left(source.text), place
        lines = [list(units(line, right_to_left)) for line in source.text.splitlines()]
        while corrections:
            at, old, new = corrections.pop()
            source = _corrected(
                source, at - first_place, old, _ESCAPES[script.subtitle_format](new)
            )
        timed = [unit for line in lines for unit in line if unit.start != _UNTIMED]
        start, end = (timed[0].start, timed[-1].end) if timed else (_UNTIMED, _UNTIMED)
        yield Cue(start, end, [line for line in lines if line], source=source, is_guessed=not timed)


def _corrected(cue: ScriptCue, place: int, old: str, new: str) -> ScriptCue:
    """In its markup. `place` counts the letters of its text before the word."""
    earlier = "".join(cue.text.split())[:place].count(old)
    spelled = (re.escape(it) for it in (old, escapes.escape_vtt(old)))
    outside_tags = (
        it
        for it in re.finditer(f"{'|'.join(spelled)}|(?P<tag>{_TAG})", cue.markup)
        if not it["tag"]
    )
    if found := next(islice(outside_tags, earlier, None), None):
        return replace(cue, markup=cue.markup[: found.start()] + new + cue.markup[found.end() :])
    return cue


def _place(run: list[Cue], before: Cue | None, after: Cue | None) -> None:
    """Cues that nobody says, such as "[door slams]", move with their neighbours."""
    sources = [cue.source for cue in run if cue.source]
    neighbours = [
        (it.source.start, it.start - it.source.start) for it in (before, after) if it and it.source
    ]
    times, shifts = zip(*neighbours or [(0, 0)], strict=True)
    for cue, source in zip(run, sources, strict=True):
        cue.start = max(source.start + round(np.interp(source.start, times, shifts)), 0)
        cue.end = cue.start + max(source.end - source.start, _SHORTEST_GUESS)
        # As a sign on the screen does, it may have shared its time with speech all along.
        cue.is_overlay = any(
            it and it.source and it.source.start < source.end and source.start < it.source.end
            for it in (before, after)
        )
    if in_line := [cue for cue in run if not cue.is_overlay]:
        _fit(in_line, before.end + GAP if before else 0, after)


def _fit(run: list[Cue], first: int, after: Cue | None) -> None:
    """Between the speech on each side. The cue after them may come a little late."""
    lengths = [cue.end - cue.start + GAP for cue in run]
    least, last = len(run) * (_SHORTEST_GUESS + GAP), first + 10**9
    if after:
        if first + least > min(
            after.start + _SHORTEST_GUESS + 2 * GAP, (after.start + after.end) / 2 + GAP
        ):
            for cue in run:  # with no room at all, as for a scene that was cut
                cue.is_overlay = True
            return
        last = after.start = max(after.start, first + least)
    if (total := sum(lengths)) > last - first:
        spare = (last - first - least) / (total - least)
        lengths = [
            int(least / len(run) + (length - least / len(run)) * spare) for length in lengths
        ]
    left = sum(lengths)
    for cue, length in zip(run, lengths, strict=True):
        cue.start = min(max(cue.start, first), last - left)
        cue.end, first, left = cue.start + length - GAP, cue.start + length, left - length


def guessed_cues(script: Script, transcript: Transcript) -> list[ScriptCue]:
    return [
        cue.source for cue in _timed_by_words(script, transcript) if cue.is_guessed and cue.source
    ]
