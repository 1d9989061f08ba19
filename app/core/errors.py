"""Failures that users can act on. The API maps each to a status; the CLI prints the message."""

from collections.abc import Mapping, Sequence
from typing import Any


class SaidwhenError(Exception):
    """A failure whose message names the cause. `param` is the request field at fault."""

    def __init__(self, message: str, param: str | None = None) -> None:
        super().__init__(message, param)  # both in args, so that they cross a process boundary
        self.message = message
        self.param = param

    def __str__(self) -> str:
        return self.message


class SetupError(SaidwhenError):
    """The model, device or settings cannot work."""


class InvalidOption(SaidwhenError):
    """An option is malformed, or the model cannot honour it."""


class InvalidMedia(SaidwhenError):
    """The file holds no audio that can be read."""


class TooLarge(SaidwhenError):
    """The input is past a stated limit."""


class NotFound(SaidwhenError):
    """No such model or job."""


class Unauthorized(SaidwhenError):
    """The API key is missing or wrong."""


class Stalled(SaidwhenError):
    """The upload stopped arriving."""


class Busy(SaidwhenError):
    """The queue is full; the same request may succeed later."""


class Unavailable(SaidwhenError):
    """The worker is starting, or died with this request in flight."""


class DiskFull(SaidwhenError):
    """There is no room to store the upload."""


def first_problem(problems: Sequence[Mapping[str, Any]]) -> tuple[list[str], str]:
    """From a validation error's `errors()`: the path to the first bad value, and what is wrong."""
    first = problems[0]
    return list(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
