"""The one declaration of subtitle options. Form fields, CLI flags and OpenAPI derive from it."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from app.core.errors import InvalidOption
from app.core.options import MOST_SPEAKERS, Fields, Options
from app.formats.names import NO_VOICES
from app.formats.units import one_line

Name = Annotated[str, Field(max_length=64), AfterValidator(one_line)]


class FormatOptions(Fields):
    """How subtitles are cut into cues."""

    cue_level: Literal["sentence", "word", "token"] = "sentence"
    """What a cue holds: a `sentence` (or as much of one as fits), a `word` or a `token`."""
    max_line_width: int = Field(42, ge=4, le=200)
    """Longest line, in characters. Wide ones, as in Chinese, Japanese and Korean, count as two."""
    max_lines: int = Field(2, ge=1, le=4)
    """Most lines in a cue."""
    max_cue_seconds: float = Field(7.0, ge=0.1, le=600)
    """Longest cue."""
    min_cue_seconds: float | None = Field(None, ge=0)
    """A shorter cue merges with a neighbour, if they fit together. When absent: 0.8 for sentence
    cues, and 0 for word and token cues."""
    max_pause_seconds: float = Field(1.5, ge=0)
    """A longer pause always ends a cue."""
    min_gap_seconds: float | None = Field(None, ge=0, le=5)
    """Blank time between cues, even if a cue must end before its speech does. When absent: two
    frames between sentence cues that are held, and otherwise none."""
    hold: bool = True
    """Keep a sentence cue on screen long enough to read. When off, it ends at its last word."""
    reading_speed: float = Field(17, ge=1, le=100)
    """Characters a second, by which a cue is held."""
    fps: float | None = Field(None, ge=1, le=100)
    """The video's frame rate, to put every start and end on a frame."""
    karaoke: bool = False
    """Highlight each word as it is said."""
    speaker_names: tuple[Name, ...] = Field((), max_length=MOST_SPEAKERS)
    """For the speakers in order of first appearance, or else for separate channels."""

    @model_validator(mode="after")
    def _durations_agree(self) -> Self:
        if (self.min_cue_seconds or 0) > self.max_cue_seconds:
            raise ValueError("min_cue_seconds must not be more than max_cue_seconds")
        return self

    @property
    def holds(self) -> bool:
        return self.hold and self.cue_level == "sentence"

    def with_needs(self, options: Options, formats: Collection[str] = ()) -> Options:
        """The options with which to transcribe, so that these formats and cues can be made."""
        needs = {"token_times": True} if self.cue_level == "token" else {}
        if not (options.diarize or options.channels == "separate"):
            if "rttm" in formats:
                needs["diarize"] = True
            elif any(self.speaker_names):
                raise InvalidOption(f"speaker_names: {NO_VOICES}", "speaker_names")
        return options.model_copy(update=needs)
