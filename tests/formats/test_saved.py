from pathlib import Path

import pytest

from app.core.errors import InvalidOption
from app.formats import MEDIA_TYPES, FormatOptions, read_transcript, render

# One result from each release whose JSON differs. These files are never edited.
SAVED = sorted(Path(__file__).with_name("saved").glob("*.json"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
@pytest.mark.parametrize("level", ["sentence", "word", "token"])
def test_results_of_earlier_releases_open(path, level):
    result = read_transcript(path.read_bytes())
    for format in MEDIA_TYPES.keys() - {"rttm"}:
        assert "weather" in render(result, format, FormatOptions(cue_level=level))


def test_a_result_corrected_in_an_editor_opens():
    edited = b"\xef\xbb\xbf" + SAVED[0].read_bytes().replace(b"market", b"harbour") + b"\r\n"
    assert "to the harbour." in render(read_transcript(edited), "srt", FormatOptions())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"segments"', b'"parts"', "segments: Field required"),
        (b'"word":"nice"', b'"word":"good"', "do not spell its text"),
        (b'"word":"The","start":0.3', b'"word":"The","start":NaN', "impossible times"),
        (b'"word":"The","start":0.3', b'"word":"The","start":1e30', "impossible times"),
        (b"nice", b"ni\xe7e", "not UTF-8"),
        (b"{", b"", "Invalid JSON"),
    ],
)
def test_a_broken_result_is_refused_with_its_cause(old, new, cause):
    with pytest.raises(InvalidOption, match=cause):
        read_transcript(SAVED[0].read_bytes().replace(old, new))
