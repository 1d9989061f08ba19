import csv
import io
import re

import pytest

from app.core.transcript import Segment, Word
from app.formats import MEDIA_TYPES, FormatOptions, render
from tests.formats.helpers import cues, segment, texts, transcript

SUBTITLES = ["srt", "vtt", "ass"]


def verbatim(*texts):
    """Each text as a single word, two seconds apart."""
    segments = []
    for number, text in enumerate(texts):
        times = {"start": 2.0 * number, "end": 2.0 * number + 1}
        segments.append(
            Segment(id=0, text=text, words=[Word(word=text, probability=1, **times)], **times)
        )
    return transcript(*segments)


@pytest.mark.parametrize("karaoke", [False, True])
@pytest.mark.parametrize("format", SUBTITLES)
def test_text_stays_text(format, karaoke):
    awkward = [
        "00:00:01,000 --> 00:00:02,000",
        "<i>a</i> < b > <script> <3",
        "R&D &amp; &lt;",
        r"C:\new\Notes\home\p1",
        "42",
        "NOTE this, WEBVTT",
    ]
    if format != "srt":  # FFmpeg hands SRT's braces to libass as they are
        awkward += ["{braces} }{", r"{\an8}{\p1}up"]
    shown = texts(
        verbatim(*awkward, "tab\tand\n\nnew\r\nline\x00"), format, cue_level="word", karaoke=karaoke
    )
    assert shown == [*awkward, "tab and new line"]


def test_srt_has_no_override_tags_or_stray_arrows():
    srt = render(verbatim(r"{\an8} {y:i} a --> b"), "srt", FormatOptions())
    assert "{\\" not in srt and "{y" not in srt and srt.count("-->") == 1
    assert r"{\an8} {y:i} a --> b" in srt.replace("\u2060", "")


def test_tsv_cells_are_not_formulas():
    awkward = ["=1+1", "+1", "-1", "@SUM(A1)", '"quoted', "\t=a\tb\nc"]
    tsv = render(verbatim(*awkward), "tsv", FormatOptions(cue_level="word"))
    rows = list(csv.DictReader(io.StringIO(tsv), dialect="excel-tab"))
    assert [row["text"] for row in rows] == [
        "'=1+1",
        "'+1",
        "'-1",
        "'@SUM(A1)",
        '"quoted',
        "'=a b c",
    ]
    assert (rows[1]["start"], rows[1]["end"]) == ("2000", "3000")


@pytest.mark.parametrize("format", SUBTITLES)
def test_the_clock_runs_past_ten_hours(format):
    assert cues(transcript(segment("Still here.", 23 * 3600)), format)[0].start == 23 * 3_600_000


def test_vtt_karaoke():
    result = transcript(segment("Sing it loud.", 1, pauses={"it": 0.2}))
    vtt = render(result, "vtt", FormatOptions(karaoke=True))
    assert "<c>Sing</c> <00:00:01.300><c>it</c> <00:00:01.800><c>loud.</c>\n" in vtt


def test_ass_karaoke_adds_up_to_its_cue():
    result = transcript(segment("Sing it loud and clear.", 1.004, 0.333, pauses={"it": 0.2}))
    ass = render(result, "ass", FormatOptions(karaoke=True))
    [cue] = cues(result, "ass", karaoke=True)
    lengths = [int(length) for length in re.findall(r"\{\\k(\d+)\}", ass)]
    assert lengths[:2] == [34, 53] and 10 * sum(lengths) == cue.end - cue.start


def test_srt_karaoke_underlines_each_word_in_turn():
    srt = render(transcript(segment("Sing it.")), "srt", FormatOptions(karaoke=True))
    assert "00:00:00,300\n<u>Sing</u> it.\n" in srt and "00:00:01,000\nSing <u>it.</u>\n" in srt


def test_right_to_left_lines_keep_their_direction():
    text = "Google היא חברה גדולה מאוד."
    result = transcript(segment(text))
    assert texts(result, "srt") == [f"\u202b{text}\u202c"]
    assert texts(result, "vtt") == texts(result, "ass") == [f"\u200f{text}"]
    assert re.search(r"^Style: .*,-1$", render(result, "ass", FormatOptions()), re.MULTILINE)
    assert texts(transcript(segment("שלום לכם"))) == ["שלום לכם"]
    assert texts(transcript(segment("They said שלום to us."))) == ["They said שלום to us."]


def test_no_speech_gives_files_with_no_cues():
    files = {format: render(transcript(), format, FormatOptions()) for format in MEDIA_TYPES}
    assert files["srt"] == files["txt"] == ""
    assert (files["vtt"], files["tsv"]) == ("WEBVTT\n\n", "start\tend\ttext\n")
    assert "[Events]" in files["ass"] and "Dialogue" not in files["ass"]
