"""The one declaration of request options. Form fields, CLI flags and OpenAPI derive from it."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from app.core.errors import InvalidOption, first_problem
from app.core.languages import chinese_script, language_code

MULTI = "multi"
MOST_SPEAKERS = 100
OPENING_MARKS = "\"'“‘„‚«‹¿¡([{-–—（「『《〈【"

AlignmentMethod = Literal["calibrated", "standard"]
ChineseScript = Literal["simplified", "traditional"]
Temperature = Annotated[float, Field(ge=0, le=2)]


class Fields(BaseModel):
    """Values that come from users: unknown names are refused, never ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            path, reason = first_problem(error.errors())
            name = path[0] if path else None
            if name and name not in cls.model_fields:
                reason = "there is no such option"
            raise InvalidOption(f"{name}: {reason}" if name else reason, name) from None


class Options(Fields):
    """How to listen to a recording."""

    language: str | None = None
    """Code or name of the spoken language. When absent it is detected, and may change. `multi`
    expects it to change at any pause."""
    languages: tuple[Annotated[str, AfterValidator(language_code)], ...] = ()
    """Detect the language among these only."""
    chinese_script: ChineseScript | None = None
    """When absent: that of a `language` such as zh-TW, or of the prompt, or else simplified."""
    verbatim: bool = False
    """Keep English fillers such as "um", and repeats and false starts."""
    task: Literal["transcribe", "translate"] = "transcribe"
    """`translate` gives English text."""
    prompt: str = ""
    """Text in the style and spelling wanted, which the model takes for what came before."""
    keywords: tuple[str, ...] = ()
    """Names and terms to expect."""
    condition_on_previous_text: bool = False
    """Show each window the text before it. Steadier style, but slower: windows go one by one."""
    beam_size: int | None = Field(None, ge=1, le=10)
    """Beams for every window. When absent: greedy, then beam search for doubtful windows only."""
    best_of: int = Field(5, ge=1, le=10)
    """Samples drawn at each temperature above 0."""
    temperature: tuple[Temperature, ...] = Field(
        (0.0, 0.2, 0.4, 0.6, 0.8, 1.0), min_length=1, max_length=11
    )
    """The fallback ladder: a window that fails a threshold is decoded again at the next value."""
    compression_ratio_threshold: float = Field(2.4, gt=0)
    """Text that compresses better than this is a loop, and fails."""
    log_prob_threshold: float = Field(-1.0, le=0)
    """Text whose mean token log-probability is lower fails."""
    no_speech_threshold: float = Field(0.6, ge=0, le=1)
    """A window is silent if its no-speech probability is higher and its log-probability fails."""
    vad: bool = True
    """Voice detection. When off, the model hears everything and may invent text for non-speech."""
    alignment: AlignmentMethod | None = None
    """How words are timed. When absent: `calibrated` if the model has a calibration."""
    token_times: bool = False
    """Give each word its tokens, with their times and probabilities."""
    prepend_punctuations: str = OPENING_MARKS
    """Opening marks, which join the next word."""
    append_punctuations: str = "\"'”’»›.。,，、!！?？:：;；)]}-–—…）」』》〉】،؛؟۔।॥"
    """Closing marks, which join the previous word."""
    channels: Literal["mix", "separate"] = "mix"
    """`separate` transcribes each channel by itself and labels its words."""
    track: int | None = Field(None, ge=0)
    """Which audio track, counting from 0. When absent: the file's default track."""
    diarize: bool = False
    """Tell speakers apart: words and segments get a `speaker`, and the result its `turns`."""
    speakers: int | None = Field(None, ge=1, le=MOST_SPEAKERS)
    """How many people speak, if you know."""
    min_speakers: int | None = Field(None, ge=1, le=MOST_SPEAKERS)
    """At least so many people speak."""
    max_speakers: int | None = Field(None, ge=1, le=MOST_SPEAKERS)
    """At most so many people speak."""

    @property
    def counts_speakers(self) -> bool:
        return any((self.speakers, self.min_speakers, self.max_speakers))

    @property
    def speaker_range(self) -> tuple[int, int]:
        least, most = self.min_speakers or 1, self.max_speakers or MOST_SPEAKERS
        return self.speakers or least, self.speakers or most

    @model_validator(mode="after")
    def _counts_agree(self) -> Self:
        given = [it for it in ("speakers", "min_speakers", "max_speakers") if getattr(self, it)]
        least, most = self.speaker_range
        if given and not self.diarize:
            reason = "this needs diarize=true"
        elif not (self.min_speakers or 1) <= least <= most <= (self.max_speakers or most):
            reason = f"no number of speakers fits it and {given[-1]} too"
        else:
            return self
        raise InvalidOption(f"{given[0]}: {reason}.", given[0])

    @model_validator(mode="before")
    @classmethod
    def _script_of_locale(cls, given: Any) -> Any:
        if isinstance(given, dict) and (script := chinese_script(str(given.get("language")))):
            return given | {"chinese_script": given.get("chinese_script") or script}
        return given

    @field_validator("language")
    @classmethod
    def _known_language(cls, language: str | None) -> str | None:
        if language in (None, "", "auto"):
            return None
        return language if language == MULTI else language_code(str(language))
