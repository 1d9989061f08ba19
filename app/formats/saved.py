"""Opens a saved JSON result. What any earlier release wrote must still open."""

from pydantic import ValidationError

from app.core.errors import InvalidOption, first_problem
from app.core.transcript import Transcript

_LATEST_SECONDS = 99 * 3600  # SRT has two digits for the hour


def read_transcript(data: bytes) -> Transcript:
    try:
        transcript = Transcript.model_validate_json(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise _refusal("it is not UTF-8 text") from None
    except ValidationError as error:
        path, reason = first_problem(error.errors())
        raise _refusal(f"{'.'.join(path)}: {reason}" if path else reason) from None
    if not 0 <= transcript.duration <= _LATEST_SECONDS:
        raise _refusal("its duration is out of range")
    for segment in transcript.segments:
        spelled = "".join(word.word for word in segment.words)
        if "".join(spelled.split()) != "".join(segment.text.split()):
            raise _refusal(f"the words of segment {segment.id} do not spell its text; edit both")
        for word in segment.words:
            spans = [(word.start, word.end), *((t.start, t.end) for t in word.tokens or ())]
            if not all(_is_span(*span) for span in spans):
                raise _refusal(f"{word.word[:40]!r} in segment {segment.id} has impossible times")
    if not all(_is_span(turn.start, turn.end) for turn in transcript.turns or ()):
        raise _refusal("a turn has impossible times")
    return transcript


def _is_span(start: float | None, end: float | None) -> bool:
    if start is None or end is None:
        return start is end
    return 0 <= start <= end <= _LATEST_SECONDS


def _refusal(reason: str) -> InvalidOption:
    return InvalidOption(f"This cannot be read as a saidwhen JSON result: {reason}.", "file")
