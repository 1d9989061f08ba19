"""Whisper's tokens: the bytes that each spells, and the prompts made of the special ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from app.core.errors import InvalidOption, SetupError
from app.core.options import Options

CONTEXT_TOKENS = 448
_MULTILINGUAL_SIZE = 51_865  # English-only models have one token fewer
_HINT_TOKENS = CONTEXT_TOKENS // 2 - 1

# Byte-level BPE writes printable bytes as themselves, and the others as U+0100 onwards.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
_TO_LATIN_1 = {256 + rank: byte for rank, byte in enumerate(_OTHERS)}


class Vocabulary:
    def __init__(self, folder: Path, size: int) -> None:
        path = folder / "tokenizer.json"
        if not path.exists():
            raise SetupError(f"{folder} has no tokenizer.json; copy it from the original model.")
        self._tokenizer: Any = Tokenizer.from_file(str(path))
        self._tokenizer.encode_special_tokens = True  # "<|en|>" in a user's text is text
        self.is_multilingual = size >= _MULTILINGUAL_SIZE
        self.end_of_text = self._special("endoftext")
        self.start_of_text = self._special("startoftranscript")
        self.no_speech = self._special("notimestamps") - 1  # its name differs between models
        self.language_ids = list(range(self.start_of_text + 1, self._special("translate")))
        codes = [str(self._tokenizer.id_to_token(token))[2:-2] for token in self.language_ids]
        self.languages: list[str] = codes if self.is_multilingual else ["en"]

    def _special(self, name: str) -> int:
        return int(self._tokenizer.token_to_id(f"<|{name}|>"))

    def encode(self, text: str) -> list[int]:
        # Timestamps are added tokens but not special ones, so "<|0.00|>" must be broken up.
        parts = text.replace("<|", "<\0|").split("\0")
        encoded = [self._tokenizer.encode(part, add_special_tokens=False) for part in parts]
        return [token for part in encoded for token in part.ids]

    def spelling(self, token: int) -> bytes:
        return str(self._tokenizer.id_to_token(token)).translate(_TO_LATIN_1).encode("latin-1")

    def spell(self, tokens: Sequence[int]) -> bytes:
        return b"".join(map(self.spelling, tokens))

    def start(self, language: str, task: str) -> list[int]:
        """What precedes the text. Timestamp tokens are not asked for: word times give better."""
        names = ["startoftranscript", *([language, task] * self.is_multilingual), "notimestamps"]
        return [self._special(name) for name in names]

    def hints(self, options: Options, previous_text: str = "", style: str = "") -> list[int]:
        """Keywords, then as much of the end of the style, prompt and previous text as fits."""
        keywords = self.encode(f" {', '.join(options.keywords)}.") if options.keywords else []
        if len(keywords) > _HINT_TOKENS:
            message = f"keywords: they take {len(keywords)} tokens; the model reads {_HINT_TOKENS}."
            raise InvalidOption(message, "keywords")
        text = f"{options.prompt.strip()}{previous_text}".strip()
        context = [token for part in (style, text) if part for token in self.encode(f" {part}")]
        tokens = keywords + context[max(len(keywords) + len(context) - _HINT_TOKENS, 0) :]
        return [self._special("startofprev"), *tokens] if tokens else []
