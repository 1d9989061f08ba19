"""Splits a multipart body as it arrives. Starlette's parser would spool the file to a second,
nameless copy, which the worker process cannot open."""

import re
from collections import Counter

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from app.core.errors import InvalidOption, TooLarge

MAX_PARTS = 1000
MAX_OPTIONS_BYTES = 64 << 10
MAX_TEXT_BYTES = 8 << 20
_LARGE_FIELDS = {"text": MAX_TEXT_BYTES, "known_speaker_references": 16 << 20}

_A_PATH = re.compile(rb"[^\x00-\x1f]{1,250}\.\w{2,4}")
_LIST_MARK = re.compile(r"\[\d*\]$")


class Parts:
    """Fields are kept. The file's bytes gather in `file_data`, for the caller to take."""

    def __init__(self, content_type: str, file_field: str) -> None:
        self.fields: list[tuple[str, bytearray]] = []
        self.file_data = bytearray()
        self.filename: str | None = None
        self._file_field = file_field
        self._header_name = self._header_value = self._disposition = b""
        self._name = ""
        self._is_file = self._ended = self._is_only_a_name = False
        self._sizes = Counter[str]()
        kind, parameters = parse_options_header(content_type)
        if kind.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
            raise self._no_file()
        try:
            self._parser = MultipartParser(
                parameters[b"boundary"],
                {
                    "on_header_field": self._on_header_name,
                    "on_header_value": self._on_header_value,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_part,
                    "on_part_data": self._on_data,
                    "on_end": self._on_end,
                },
            )
        except FormParserError:
            raise _malformed() from None

    def feed(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise _malformed() from None

    def finish(self) -> None:
        if not self._ended:  # or half a recording would pass for a whole one
            raise InvalidOption("The multipart body is cut short: it has no closing boundary.")
        if self.filename is None:
            raise self._no_file()
        if self._is_only_a_name:
            reason = "this is a name, and not the file itself. With curl, put @ before it"
            raise InvalidOption(f"{self._file_field}: {reason}.", self._file_field)

    def _no_file(self) -> InvalidOption:
        name = self._file_field
        how = f"as the part `{name}` of a multipart/form-data body (curl -F {name}=@PATH)"
        return InvalidOption(f"{name}: send the file {how}.", name)

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = self._header_value = b""

    def _on_part(self) -> None:
        _, parameters = parse_options_header(self._disposition)
        self._disposition = b""
        if b"name" not in parameters:
            raise _malformed()
        self._name = _LIST_MARK.sub("", parameters[b"name"].decode(errors="replace"))
        self._is_file = b"filename" in parameters
        if self._name != self._file_field:
            self.fields.append((self._name, bytearray()))
            if len(self.fields) > MAX_PARTS:
                raise TooLarge(f"The form has more than the limit of {MAX_PARTS} fields.")
        elif self.filename is None:
            self.filename = parameters.get(b"filename", b"").decode(errors="replace")
        else:
            raise InvalidOption(f"{self._name}: send one file a request.", self._name)

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        name = self._name
        if name == self._file_field:
            self.file_data += memoryview(data)[start:end]
            self._is_only_a_name = not self._is_file and bool(_A_PATH.fullmatch(self.file_data))
            return
        self._sizes[name if name in _LARGE_FIELDS else ""] += end - start
        if name in _LARGE_FIELDS and self._sizes[name] > _LARGE_FIELDS[name]:
            raise TooLarge(
                f"{name}: longer than the limit of {_LARGE_FIELDS[name] >> 20} MiB.", name
            )
        if self._sizes[""] > MAX_OPTIONS_BYTES:
            if self._is_file and self.filename is None:  # the recording, under a wrong name
                raise self._no_file()
            limit = f"{MAX_OPTIONS_BYTES >> 10} KiB"
            raise TooLarge(f"{name}: the options together pass the limit of {limit}.", name)
        self.fields[-1][1].extend(data[start:end])

    def _on_end(self) -> None:
        self._ended = True


def _malformed() -> InvalidOption:
    return InvalidOption("The body is not valid multipart/form-data.")
