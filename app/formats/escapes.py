"""Keeps text from being read as markup, and right-to-left lines in their order."""

import html
import re
import unicodedata

# SRT has no escapes, and ASS none for a backslash. A word joiner is invisible and spoils the match.
_JOINER = "\u2060"
_SRT_MARKUP = re.compile(r"<(?=[/A-Za-z]|[^<]*>)|\{(?=\\|[A-Za-z]:)|\\|--(?=>)")
_RIGHT_TO_LEFT_MARK, _EMBED_RIGHT_TO_LEFT, _END_EMBEDDING = "\u200f", "\u202b", "\u202c"


def escape_srt(text: str) -> str:
    return _SRT_MARKUP.sub(rf"\g<0>{_JOINER}", text)


def escape_vtt(text: str) -> str:
    return html.escape(text, quote=False)


def escape_ass(text: str) -> str:
    # As FFmpeg does: libass shows a brace, and renderers without that escape lose no text.
    return text.replace("\\", f"\\{_JOINER}").replace("{", r"\{{}")


def escape_ass_field(text: str) -> str:
    """A comma would end it, so one that looks the same stands in."""
    return text.replace(",", "\u201a")


def escape_cell(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _is_strong(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL")


def mark_right_to_left(line: str, shown: str) -> str:
    """For players that take a line's direction from its first letter. `shown` has no markup."""
    first = next((character for character in shown if character.isalpha()), "a")
    return line if _is_strong(first) else _RIGHT_TO_LEFT_MARK + line


def embed_right_to_left(line: str, shown: str) -> str:
    """For players that take every line as left-to-right, and would misplace its full stop."""
    mixed = any(character.isalpha() and not _is_strong(character) for character in shown)
    if _is_strong(shown[0]) and _is_strong(shown[-1]) and not mixed:
        return line
    return _EMBED_RIGHT_TO_LEFT + line + _END_EMBEDDING
