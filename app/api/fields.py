"""The form fields that /transcribe, /align, /convert and /jobs share."""

from app.core.options import Options
from app.formats import Format, FormatOptions


class ConvertForm(FormatOptions):
    format: Format = "json"
    """The form of the reply."""


class TranscribeForm(ConvertForm, Options):
    model: str | None = None
    """One of those that `/v1/models` lists. When absent: the first."""
    stream: bool = False
    """Send server-sent events: `progress` and `segment` as they come, then `done` with the whole
    result, or `error`."""
