"""Cues as SRT, WebVTT, ASS and TSV."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import compress, pairwise

from pysubs2 import Color, SSAEvent, SSAFile, SSAStyle
from pysubs2.formats.substation import SubstationFormat
from pysubs2.formats.webvtt import WebVTTFormat
from pysubs2.time import ms_to_times

from app.formats import escapes
from app.formats.cues import Cue
from app.formats.units import Unit, one_line, spell

ASS_TICK = 10  # its clock counts centiseconds

_WHITE, _YELLOW = Color(255, 255, 255), Color(255, 214, 64)
_DETECT_DIRECTION = -1  # libass's Encoding that also orders words across karaoke tags


def _lines(
    cue: Cue,
    markup: Callable[[list[Unit]], str],
    direct: Callable[[str, str], str] = escapes.mark_right_to_left,
) -> Iterator[str]:
    for line in cue.lines:
        text = cue.prefix + markup(line)
        yield direct(text, cue.prefix + spell(line)) if line[0].right_to_left else text


def _onsets(cue: Cue, tick: int = 1) -> dict[int, int]:
    """When each unit, by its id, lights up. Formats can only light them in reading order."""
    onsets, now = {}, cue.start
    for unit in cue.units:
        onsets[id(unit)] = now = min(max(round(unit.start / tick) * tick, now), cue.end)
    return onsets


def write_srt(cues: list[Cue], karaoke: bool, keep_markup: bool) -> str:
    subtitles = SSAFile()
    for cue in cues:
        if keep_markup and cue.source:
            subtitles.append(SSAEvent(cue.start, cue.end, cue.source.markup))
        elif karaoke:
            subtitles.extend(_underlined(cue))
        else:
            subtitles.append(SSAEvent(cue.start, cue.end, _srt_text(cue)))
    return subtitles.to_string("srt", keep_ssa_tags=True)


def _srt_text(cue: Cue, lit: Unit | None = None) -> str:
    opening, closing = "\x01", "\x02"  # stand-ins, since a tag can span units and is escaped whole

    def markup(line: list[Unit]) -> str:
        return spell(line, lambda unit: opening + unit.text + closing if unit is lit else unit.text)

    text = escapes.escape_srt("\n".join(_lines(cue, markup, escapes.embed_right_to_left)))
    return text.replace(opening, "<u>").replace(closing, "</u>")


def _underlined(cue: Cue) -> Iterator[SSAEvent]:
    """SRT has no karaoke, so the cue is repeated for each word."""
    edges = [cue.start, *list(_onsets(cue).values())[1:], cue.end]
    for unit, (start, end) in zip(cue.units, pairwise(edges), strict=True):
        if start < end:
            yield SSAEvent(start, end, _srt_text(cue, unit))


def write_vtt(cues: list[Cue], karaoke: bool, keep_markup: bool, header: str = "") -> str:
    """Not by pysubs2's writer, which has no cue names or settings, and rewrites backslashes."""
    blocks = [header or "WEBVTT"]
    for cue in cues:
        times = " --> ".join(map(WebVTTFormat.ms_to_timestamp, (cue.start, cue.end)))
        source = cue.source if header else None
        if source:
            times = f"{source.identifier}\n{times}{source.settings}".lstrip()
        text = source.markup if source and keep_markup else _vtt_text(cue, karaoke)
        blocks.append(f"{times}\n{text}")
    return "\n\n".join(blocks) + "\n\n"


def _vtt_text(cue: Cue, karaoke: bool) -> str:
    onsets, now = _onsets(cue) if karaoke else {}, cue.start

    def show(unit: Unit) -> str:
        nonlocal now
        text = escapes.escape_vtt(unit.text)
        if not karaoke:
            return text
        if not now < onsets[id(unit)] < cue.end:  # time tags must rise, inside the cue
            return f"<c>{text}</c>"
        now = onsets[id(unit)]
        return f"<{WebVTTFormat.ms_to_timestamp(now)}><c>{text}</c>"

    lines = list(_lines(cue, lambda line: spell(line, show)))
    if len(cue.speakers) == 1 and not cue.dialogue:
        return _voice(cue.speakers[0]) + "\n".join(lines)
    return "\n".join(
        f"{_voice(name)}{text}</v>" if (name := line[0].speaker) else text
        for line, text in zip(cue.lines, lines, strict=True)
    )


def _voice(name: str) -> str:
    return f"<v {escapes.escape_vtt(one_line(name))}>"


class _LongAss(SubstationFormat):
    @staticmethod
    def ms_to_timestamp(requested_ms: int) -> str:
        """pysubs2 stops the clock at ten hours; players do not."""
        hours, minutes, seconds, ms = ms_to_times(requested_ms)
        return f"{hours}:{minutes:02d}:{seconds:02d}.{ms // ASS_TICK:02d}"


def write_ass(cues: list[Cue], karaoke: bool) -> str:
    subtitles = SSAFile()
    subtitles.info.update(PlayResX="1920", PlayResY="1080")
    style = SSAStyle(fontsize=64, outline=3, shadow=0, marginl=60, marginr=60, marginv=54)
    if karaoke:
        style.primarycolor, style.secondarycolor = _YELLOW, _WHITE
    if any(line[0].right_to_left for cue in cues for line in cue.lines):
        style.encoding = _DETECT_DIRECTION
    subtitles.styles["Default"] = style
    subtitles.extend(
        SSAEvent(
            cue.start,
            cue.end,
            _ass_text(cue, karaoke),
            name=escapes.escape_ass_field(" / ".join(cue.speakers)),
        )
        for cue in cues
    )
    return _as_ass(subtitles)


def rewrite_ass(cues: list[Cue], original: str) -> str:
    """With all of its styles and tags. An event with no text moves with the one before it."""
    subtitles, shift = SSAFile.from_string(original), 0
    retimed = {int(cue.source.identifier): cue for cue in cues if cue.source}
    for number, event in sorted(enumerate(subtitles), key=lambda pair: pair[1].start):
        if cue := retimed.get(number):
            shift, event.start, event.end = cue.start - event.start, cue.start, cue.end
            event.text = cue.source.markup if cue.source else event.text
        else:
            event.start, event.end = max(event.start + shift, 0), max(event.end + shift, 0)
    return _as_ass(subtitles)


def _as_ass(subtitles: SSAFile) -> str:
    file = io.StringIO()
    _LongAss.to_file(subtitles, file, "ass", header_notice="")
    return file.getvalue()


def _ass_text(cue: Cue, karaoke: bool) -> str:
    onsets = _onsets(cue, ASS_TICK) if karaoke else {}
    # A word's tag lasts until the next word, so that the tags add up to the cue.
    spans = pairwise([cue.start, *list(onsets.values())[1:], cue.end])
    tags = {
        unit: rf"{{\k{(end - start) // ASS_TICK}}}"
        for unit, (start, end) in zip(onsets, spans, strict=False)
    }

    def show(unit: Unit) -> str:
        return tags.get(id(unit), "") + escapes.escape_ass(unit.text)

    return r"\N".join(_lines(cue, lambda line: spell(line, show)))


def write_tsv(cues: list[Cue]) -> str:
    file = io.StringIO()
    table = csv.writer(file, csv.excel_tab, lineterminator="\n")
    has_channels = any(cue.channel is not None for cue in cues)
    is_shown = (True, True, True, has_channels, any(cue.speakers for cue in cues))
    table.writerow(compress(("start", "end", "text", "channel", "speaker"), is_shown))
    for cue in cues:
        text, speaker = map(escapes.escape_cell, (spell(cue.units), " / ".join(cue.speakers)))
        table.writerow(compress((cue.start, cue.end, text, cue.channel, speaker), is_shown))
    return file.getvalue()
