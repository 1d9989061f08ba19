"""The formats that have no cues: plain text, and RTTM."""

from itertools import groupby

from app.core.transcript import Transcript
from app.formats.names import channels_as_speakers
from app.formats.units import one_line
from app.text.scripts import joined


def write_txt(transcript: Transcript) -> str:
    if transcript.turns is None:
        return "".join(f"{one_line(segment.text)}\n" for segment in transcript.segments)
    return "\n".join(
        (f"{one_line(speaker)}:\n" if speaker else "")
        + f"{joined(one_line(it.text) for it in run)}\n"
        for speaker, run in groupby(transcript.segments, lambda segment: segment.speaker)
    )


def write_rttm(transcript: Transcript) -> str:
    """Its fields are separated by white space, so a name has none."""
    if transcript.turns is None:
        transcript = channels_as_speakers(transcript, (), "format")
    return "".join(
        f"SPEAKER audio {(turn.channel or 0) + 1} {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {'_'.join(one_line(turn.speaker).split()) or '_'} <NA> <NA>\n"
        for turn in transcript.turns or ()
    )
