"""English fillers, such as "um", and other hesitations: putting them in, and taking them out."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from app.text.punctuation import bare, ends_sentence
from app.text.sounds import comparable

_FILLER = regex.compile(r"u+[hm]+|e+r+m*", regex.IGNORECASE)
_NOT_FILLERS = {"err", "ER", "UM", "UH"}
_REPLY = regex.compile(r"(?i)yeah|ye[sp]|no|ok(?:ay)?|all|right|sure|oh|h?mm+(?:-hm+)?|uh-huh")


def is_filler(word: str) -> bool:
    return _FILLER.fullmatch(letters := bare(word)) is not None and letters not in _NOT_FILLERS


def is_reply(word: str) -> bool:
    """Whether it is one of the words by which listeners show that they follow."""
    return _REPLY.fullmatch(bare(word)) is not None


def with_hesitations(plain: str, hesitant: str, verbatim: bool) -> str:
    """The plain text, with the fillers of another transcript of the same speech. If `verbatim`,
    also with its repeats and false starts."""
    ours, theirs = plain.split(), hesitant.split()
    keys = [comparable(word) for word in ours], [comparable(word) for word in theirs]
    added: dict[int, list[str]] = defaultdict(list)
    for kind, first, after, start, end in SequenceMatcher(None, *keys, False).get_opcodes():
        extra = theirs[start:end]
        if kind == "insert" and verbatim and _is_restart(extra, keys[0], first):
            added[first] += extra
        elif kind != "equal" and end - start > after - first:
            spoken = 0  # of the words that stand for ours
            for word in extra:
                if is_filler(word):
                    # With no marks, taking it out again leaves the plain text as it was.
                    added[min(first + spoken, after)].append(bare(word).lower() + "," * verbatim)
                spoken += not is_filler(word)
    if not added:
        return plain
    places = enumerate([*([word] for word in ours), []])
    return "".join(f" {word}" for place, own in places for word in (*added[place], *own))


def _is_restart(extra: list[str], keys: list[str], place: int) -> bool:
    """Whether the words only begin what is said at this place, or repeat what was just said."""
    said = "".join(comparable(word) for word in extra if not is_filler(word))
    around = len(extra) + 1
    before, after = "".join(keys[max(place - around, 0) : place]), "".join(keys[place:][:around])
    return bool(said) and (after.startswith(said) or before.endswith(said))


def without_fillers(words: Sequence[str]) -> list[str]:
    """Each word as it would be written with no fillers around it. A filler becomes empty."""
    written = list(words)
    last: int | None = None  # of the words kept
    starts_sentence = False
    for number, word in enumerate(words):
        if not is_filler(word):
            if starts_sentence:
                written[number] = regex.sub(r"\p{L}", lambda it: it[0].upper(), word, count=1)
            last, starts_sentence = number, False
            continue
        written[number] = ""
        marks = word.rpartition(bare(word))[2]
        if last is None or ends_sentence(written[last], ""):
            starts_sentence |= bare(word)[0].isupper()
        elif marks in (".", "?", "!"):  # it ended the sentence
            written[last] = written[last].removesuffix(",") + marks
        elif marks == ",":  # the commas were its own
            written[last] = written[last].removesuffix(",")
    return written
