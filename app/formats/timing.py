"""When each cue is on screen. Times are milliseconds."""

from dataclasses import replace
from itertools import pairwise
from math import ceil, inf

from app.formats.cues import GAP, SHORTEST_HOLD, Cue
from app.formats.options import FormatOptions
from app.formats.units import milliseconds, spell, width


def _frame(fps: float) -> float:
    """23.976 and its like stand for 24000/1001, and would drift from it by a frame in a film."""
    slowed = round(fps) / 1.001
    return 1000 / (slowed if abs(fps - slowed) < 0.005 else fps)


def _held_until(cue: Cue, options: FormatOptions) -> float:
    reading = 1000 * sum(width(spell(line)) for line in cue.lines) / options.reading_speed
    wanted = max(reading, SHORTEST_HOLD, milliseconds(options.min_cue_seconds or 0))
    return cue.start + min(wanted, milliseconds(options.max_cue_seconds))


def schedule(cues: list[Cue], options: FormatOptions, duration: float, tick: int = 1) -> list[Cue]:
    """Final times, on frames and on the format's own clock: held, apart, and never of no length."""
    step = _frame(options.fps) if options.fps else tick
    gap = (2 * step if options.fps else GAP) * options.holds
    if options.min_gap_seconds is not None:
        gap = milliseconds(options.min_gap_seconds)
    gap_steps = ceil(gap / step - 1e-6)

    def timed(cue: Cue, start: float, end: float) -> Cue:
        """From whole steps."""
        return replace(
            cue, start=round(start * step / tick) * tick, end=round(end * step / tick) * tick
        )

    def steps(time: float) -> int:
        return int(time / step + 0.5)

    scheduled = [
        timed(it, steps(it.start), max(steps(it.end), steps(it.start) + 1))
        for it in cues
        if it.is_overlay
    ]
    free = 0
    for cue, following in pairwise([*(it for it in cues if not it.is_overlay), None]):
        assert cue
        start, end = max(steps(cue.start), free), steps(cue.end)
        if options.holds and not cue.is_guessed:
            end = max(end, steps(min(_held_until(cue, options), milliseconds(duration))))
        end = min(
            end,
            start + int(milliseconds(options.max_cue_seconds) / step) if not cue.source else end,
        )
        room = steps(following.start) if following else inf
        # The gap is taken from this cue's end or, if that leaves too little, the next start.
        end = int(max(min(end, room - gap_steps), min(end, (start + room) / 2), start + 1))
        free = end + gap_steps
        scheduled.append(timed(cue, start, end))
    return sorted(scheduled, key=lambda cue: cue.start)
