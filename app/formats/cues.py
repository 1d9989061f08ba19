"""The cue builder: what is on screen together. Times are milliseconds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from app.core.transcript import Segment, Transcript
from app.formats.breaks import Breaks
from app.formats.options import FormatOptions
from app.formats.script import ScriptCue
from app.formats.units import Unit, milliseconds, one_line, spell, units_of, width

_SHORTEST_SENTENCE_SECONDS = 0.8
SHORTEST_HOLD = 1000
GAP = 84  # two frames at 24 a second, so that the eye sees the text change
_DASH = "- "


@dataclass(slots=True)
class Cue:
    start: int
    end: int
    lines: list[list[Unit]]
    channel: int | None = None
    dialogue: bool = False
    """Each line is another channel's."""
    source: ScriptCue | None = None
    """The user's own cue, which this one retimes."""
    is_guessed: bool = False
    """None of its words was found in the audio."""
    is_overlay: bool = False
    """It is shown on top of the others, whatever their times."""

    @property
    def units(self) -> list[Unit]:
        return [unit for line in self.lines for unit in line]

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(one_line(unit.speaker) for unit in self.units if unit.speaker))

    @property
    def prefix(self) -> str:
        """What stands before each line."""
        return _DASH if self.dialogue else ""


def channel_cues(
    transcript: Transcript, options: FormatOptions, shows_names: bool = False
) -> list[list[Cue]]:
    """Each channel's cues, which span just their words. None holds two speakers. With
    `shows_names`, the first word after a change of speaker has the name before it."""
    channels: dict[int | None, list[list[Segment]]] = defaultdict(list)
    for _, turn in groupby(transcript.segments, lambda segment: segment.speaker):
        for channel, segments in _by_channel(turn).items():
            channels[channel].append(segments)
    return [
        [cue for turn in turns for cue in _cues(turn, options, shows_names)]
        for turns in channels.values()
    ]


def _by_channel(segments: Iterable[Segment]) -> dict[int | None, list[Segment]]:
    channels = defaultdict(list)
    for segment in segments:
        channels[segment.channel].append(segment)
    return channels


def _cues(segments: list[Segment], options: FormatOptions, shows_name: bool) -> Iterator[Cue]:
    units = units_of(segments, options.cue_level == "token")
    if shows_name and units and units[0].speaker:
        units[0].text = f"{one_line(units[0].speaker)}: {units[0].text}"
    breaks = Breaks(units, options)
    if options.cue_level == "sentence":
        spans = list(breaks.sentence_cues())
    else:
        spans = [range(index, index + 1) for index in range(len(breaks.units))]
    for span in _merge_brief(spans, breaks, options):
        start, end = breaks.units[span[0]].start, breaks.units[span[-1]].end
        end = min(end, start + milliseconds(options.max_cue_seconds))  # one endless word
        yield Cue(start, end, breaks.lines(span), segments[0].channel)


def _merge_brief(spans: list[range], breaks: Breaks, options: FormatOptions) -> list[range]:
    """A brief cue joins the next one or, failing that, the one before."""
    units, shortest = breaks.units, options.min_cue_seconds
    if shortest is None:
        shortest = _SHORTEST_SENTENCE_SECONDS if options.cue_level == "sentence" else 0
    least = max(milliseconds(shortest), 1)

    def is_brief(span: range) -> bool:
        end: float = units[span[-1]].end
        if options.holds and span.stop < len(units):
            room = units[span.stop].start - GAP
            end = max(end, min(room, units[span[0]].start + SHORTEST_HOLD))
        return end - units[span[0]].start < least

    for forward in (True, False):
        merged = spans[:1]
        for span in spans[1:]:
            if is_brief(merged[-1] if forward else span) and breaks.fits(merged[-1][0], span.stop):
                merged[-1] = range(merged[-1].start, span.stop)
            else:
                merged.append(span)
        spans = merged
    return spans


def interleave(channels: list[list[Cue]], options: FormatOptions) -> list[Cue]:
    """One sequence for the screen. People who speak at once share a cue, a line each."""
    cues = sorted((cue for channel in channels for cue in channel), key=lambda cue: cue.start)
    if len(channels) < 2 or options.cue_level != "sentence":
        return cues
    clusters: list[list[Cue]] = []
    end = -1
    for cue in cues:
        if cue.start >= end:
            clusters.append([])
        clusters[-1].append(cue)
        end = max(end, cue.end)
    return [cue for cluster in clusters for cue in _share(cluster, options)]


def _share(cluster: list[Cue], options: FormatOptions) -> list[Cue]:
    if len(cluster) == 1:
        return cluster
    spoken = sorted(
        ((cue.channel, unit) for cue in cluster for unit in cue.units), key=lambda u: u[1].start
    )
    longest = milliseconds(options.max_cue_seconds)
    room = options.max_line_width - len(_DASH)
    shared: list[Cue] = []
    lines: dict[int | None, list[Unit]] = {}
    for channel, unit in spoken:
        grown = lines | {channel: [*lines.get(channel, []), unit]}
        if (
            not shared
            or len(grown) > options.max_lines
            or any(width(spell(line)) > room for line in grown.values())
            or unit.end - shared[-1].start > longest
        ):
            grown = {channel: [unit]}
            shared.append(Cue(unit.start, unit.start, []))
        lines, cue = grown, shared[-1]
        cue.end = min(max(cue.end, unit.end), cue.start + longest)
        cue.lines, cue.dialogue = list(lines.values()), len(lines) > 1
    return shared
