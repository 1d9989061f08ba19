"""A user's text as words, and which of them look like something other than speech."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

import regex

from app.core.options import Options
from app.text.words import split_text


class Role(Enum):
    SPEECH = auto()
    ASIDE = auto()
    """Such as a speaker's label, a described sound or a heading. The audio may yet say it."""
    MARK = auto()
    """A footnote's mark, which hangs on the word before it."""


@dataclass(frozen=True, slots=True)
class ScriptWord:
    text: str
    """With a leading space if white space came before it."""
    role: Role = Role.SPEECH
    opens_paragraph: bool = False


_CLOCK = r"[\[(]?\d\d?(?::\d\d){1,2}(?:[.,]\d+)?[\])]?"
_NAME = r"[\p{Lu}\p{Lo}][\w.'’-]{0,24}(?: [\p{Lu}\p{Lo}\d#][\w.'’-]{0,24}){0,3}"
_LEAD = r"^(?:(?:[-–—]{1,2}|>{1,3}) ?)?"
_ASIDES = [
    rf"{_LEAD}(?:{_CLOCK} )?{_NAME}(?: ?[(\[][^\n()\[\]]{{1,40}}[)\]])?(?::(?=\s|$)|：)",
    r"^(?i:page |p\. ?|- )?\d{1,4}(?: -)?$",
    r"(?<=^|\] )(?:[-–—]{1,2}(?!\d)|>{1,3})",  # a dialogue's dash
    rf"^(?:{_NAME} {{1,4}})?{_CLOCK}(?:$|(?<=[\])]))",
    r"^(?=[^\p{Ll}\n]{1,60}$)\P{Lu}*+\p{Lu}{2}.*",  # a heading or a name, in capitals
    r"(?<!\w)[\[(][^\[\]()]{1,200}[\])]\p{P}{0,3}(?!\w)|[（【][^（）【】]{1,100}[）】]",
    r"[♪♫][^♪♫\n]{0,40}(?i:music|theme|playing)[^♪♫\n]{0,40}[♪♫]|[♪♫]+",
    r"(?<!\S)[*#•·_=~|]++(?!\S)",
]
_MARK = (
    r"(?<=\S)\[\^?\w{1,3}\]\p{P}{0,3}"
    r"|(?<=\p{L}{3}|\p{P})[¹²³⁰⁴-⁹†‡]++\p{P}{0,3}"
    r"|(?<=\p{Ll}{3}[.,;!?][\"”’]?)\d{1,3}(?!\S)"
)
_NOT_SPEECH = regex.compile(f"(?P<mark>{_MARK})|{'|'.join(_ASIDES)}", regex.MULTILINE)
_TITLE = regex.compile(r"\p{Lu}[^\n.,;!?]{0,50}")
_PARAGRAPH_BREAK = regex.compile(r"\n\s*\n")
_BROKEN_WORD = regex.compile(r"\b(\p{L}++)([-‐\xad])\r?\n(\p{L}++)")
_COMPOUND = regex.compile(r"\b(\p{L}++)(?=[-‐ ](\p{L}++))")


def rejoined(text: str, transcript: str) -> str:
    """Words that a line's end had broken are whole again. The hyphen stays if it is the word's own,
    as in "well-known": that shows elsewhere in the text, or in what was heard."""

    @cache
    def pairs() -> set[tuple[str, str]]:
        hyphenated = regex.findall(r"\b(\p{L}++)(?=[-‐](\p{L}++))", text.casefold())
        return {*hyphenated, *_COMPOUND.findall(transcript.casefold())}

    def join(broken: regex.Match[str]) -> str:
        first, hyphen, rest = broken.groups()
        is_own = (first.casefold(), rest.casefold()) in pairs() or (
            rest.istitle() and hyphen == "-"
        )
        return first + "-" * is_own + rest

    return _BROKEN_WORD.sub(join, text)


def _parts(paragraph: str, may_be_title: bool) -> Iterator[tuple[str, Role]]:
    if may_be_title and _TITLE.fullmatch(paragraph):
        yield paragraph, Role.ASIDE
        return
    place = 0
    for found in _NOT_SPEECH.finditer(paragraph):
        yield paragraph[place : found.start()], Role.SPEECH
        yield found[0], Role.MARK if found["mark"] else Role.ASIDE
        place = found.end()
    yield paragraph[place:], Role.SPEECH


def script_words(text: str, options: Options) -> list[ScriptWord]:
    word = cache(ScriptWord)  # a book may have a million, but few different ones
    words: list[ScriptWord] = []
    paragraphs = _PARAGRAPH_BREAK.split(text.strip())
    # Old subtitles and telegrams are all in capitals, and lyrics have no full stops.
    shouts, has_stops = text.isupper(), "." in text
    for paragraph in paragraphs:
        first, is_spaced = len(words), True
        for part, role in _parts(paragraph, has_stops and len(paragraphs) > 1):
            if shouts and part[-1:] not in ":])" and any(map(str.isalpha, part)):
                role = Role.SPEECH
            if texts := split_text(part, options):
                texts[0] = texts[0] if is_spaced or part[0].isspace() else texts[0].lstrip()
                words += (word(it, role) for it in texts)
            is_spaced = part[-1].isspace() if part else is_spaced
        if first < len(words):
            words[first] = word(words[first].text, words[first].role, True)
    return words
