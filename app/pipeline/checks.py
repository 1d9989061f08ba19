"""Refuses a task that cannot be done, before any time is spent on it."""

from app.core.errors import InvalidOption, TooLarge
from app.core.options import MULTI, Options
from app.core.task import Task
from app.engines.base import Engine

# The pipeline honours these itself, whatever the engine.
_OWN_OPTIONS = frozenset(
    {
        "vad",
        "channels",
        "track",
        "chinese_script",
        "diarize",
        "speakers",
        "min_speakers",
        "max_speakers",
    }
)
# Speech has some 15 characters a second. A chapter may well be aligned to its whole book.
_CHARACTERS_PER_SECOND, _SPARE_CHARACTERS = 1000, 50_000


def check_text_length(text: str | None, seconds: float) -> None:
    limit = round(_SPARE_CHARACTERS + _CHARACTERS_PER_SECOND * seconds)
    if text and len(text) > limit:
        raise TooLarge(
            f"text: {len(text):,} characters could not be said in many times this recording's "
            f"{seconds:.0f} s; the limit for it is {limit:,}. Send the part that is spoken.",
            "text",
        )


def accept(task: Task, engine: Engine) -> str:
    """Names the method that will time the task's words."""
    if task.text is not None:
        _check_alignment(task.text, task.options)
    return accept_options(task.options, engine, aligning=task.text is not None)


def accept_options(options: Options, engine: Engine, aligning: bool = False) -> str:
    if options.languages and options.language not in (None, MULTI):
        raise InvalidOption("Give either language or languages, not both.", "languages")
    for name, field in Options.model_fields.items():
        if name not in _OWN_OPTIONS | engine.options and getattr(options, name) != field.default:
            message = f"The model {engine.name} has no use for {name}. Leave it out"
            raise InvalidOption(f"{message}, or use a Whisper model.", name)
    return engine.accept(options, aligning)


def _check_alignment(text: str, options: Options) -> None:
    if not text.strip():
        raise InvalidOption("text: there are no words to align.", "text")
    if options.task == "translate":
        raise InvalidOption("A text is aligned in its own language; leave task out.", "task")
    if options.channels == "separate":
        raise InvalidOption("One text is aligned to the mix; leave channels out.", "channels")
