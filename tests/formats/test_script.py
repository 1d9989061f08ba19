from itertools import pairwise

import pysubs2
import pytest

from app.core.errors import InvalidOption
from app.formats import FormatOptions, render
from app.formats.script import read_script
from tests.formats.helpers import cues, segment, transcript
from tests.speech import SENTENCES, speak

SRT = """1
00:00:11,000 --> 00:00:12,000
{\\an8}<i>The weather is very nice today,</i>
so we will walk

2
00:00:12,000 --> 00:00:13,000
- to the market.

3
00:00:14,000 --> 00:00:19,000
My brother bought 3 apples
and a small bottle of water.
"""

VTT = """WEBVTT - a title

STYLE
::cue { color: yellow }

NOTE not speech

opening
00:11.000 --> 00:12.000 line:0 align:start
<v Ann>Salt &amp; <00:11.500>pepper,</v>

NOTE nor is this

closing
01:00:12.000 --> 01:00:13.000
please.
"""


@pytest.mark.parametrize("text", [SRT, VTT, "Plain words.\n\nAnd more."], ids=["srt", "vtt", "txt"])
@pytest.mark.parametrize(
    ("before", "line_end"), [("\ufeff", "\r\n"), ("", "\r"), ("\n\n", " \n"), ("", "\r\r\n")]
)
def test_files_as_people_save_them(text, before, line_end):
    saved, clean = read_script((before + text.replace("\n", line_end)).encode()), read_script(text)
    assert saved.text.split() == clean.text.split()
    assert [cue.markup for cue in saved.cues] == [cue.markup for cue in clean.cues]


def test_only_what_is_shown_is_aligned():
    assert read_script(VTT).text == "Salt & pepper,\nplease."
    assert read_script(SRT).text.startswith(
        "The weather is very nice today,\nso we will walk\n- to"
    )
    assert (
        read_script("1\n00:00:01,000 --> 00:00:02,000\n42\n\n2\n0:0:3.5-->0:0:4\n7").text == "42\n7"
    )


def test_plain_text_is_left_alone():
    text = "From 10:00:00.0 to 11:00:00.0 <b>this</b> --> {that}"
    assert (read_script(text).text, read_script(text).subtitle_format) == (text, None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"%PDF-1.7\n" + bytes(range(256)), "application/pdf"),
        (b"\xef\xbb\xbf \r\n", "no words"),
        ("WEBVTT\n", "no words"),
        ("[Script Info]\nTitle: x", "ASS file"),
        (SRT.replace("--> 00:00:13,000", "--> soon"), "'00:00:12,000 --> soon' cannot be read"),
    ],
)
def test_refusals_name_the_cause(data, cause):
    with pytest.raises(InvalidOption, match=cause):
        read_script(data)


def test_subtitles_come_back_with_the_same_cues_at_the_right_times(transcribe, clip):
    script = read_script(SRT)
    result = transcribe(clip, script.text)
    srt = render(result, "srt", FormatOptions(), script)
    assert [cue.markup for cue in read_script(srt).cues] == [cue.markup for cue in script.cues]
    _, (first, second) = speak(SENTENCES[:2])
    for format in ("srt", "vtt", "ass"):
        shown = cues(result, format, script, hold=False)
        assert [cue.text for cue in shown] == [cue.text for cue in script.cues]
        edges = [shown[0].start, shown[1].end, shown[2].start, shown[2].end]
        assert edges == pytest.approx([1000 * edge for edge in (*first, *second)], abs=300)


def test_vtt_keeps_its_header_names_settings_and_tags():
    script = read_script(VTT)
    vtt = render(transcript(segment(script.text, 1)), "vtt", FormatOptions(hold=False), script)
    assert vtt.startswith("WEBVTT - a title\n\nSTYLE\n::cue { color: yellow }\n")
    assert vtt.endswith(
        "opening\n00:00:01.000 --> 00:00:01.900 line:0 align:start\n"
        "<v Ann>Salt &amp; pepper,</v>\n\n"
        "closing\n00:00:01.900 --> 00:00:02.200\nplease.\n\n"
    )


CREAK = (
    "1\n00:00:11,000 --> 00:00:12,000\nCome in.\n\n"
    "2\n00:00:13,000 --> 00:00:14,400\n[creak]\n\n"
    "3\n00:00:16,000 --> 00:00:17,000\nThank you very much indeed."
)


@pytest.mark.parametrize(
    ("pause", "expected"), [(4.4, (3000, 4400)), (1.6, (1716, 3116)), (0, (1684, 2184))]
)
def test_a_cue_that_nobody_says_moves_with_its_neighbours(pause, expected):
    script = read_script(CREAK)
    result = transcript(segment(script.text, 1, pauses={"in.": pause}, unspoken=["[creak]"]))
    shown = cues(result, "srt", script)
    assert shown[1] == (*expected, "[creak]")
    assert shown[0].end >= 1600
    assert all(cue.start < cue.end < after.start for cue, after in pairwise(shown))


def test_the_cues_of_a_scene_that_was_cut_keep_their_lengths():
    lines = ["Come in.", *["[creak]"] * 5, "Thanks."]
    script = read_script(
        "".join(f"{n}\n0:0:{2 * n},0 --> 0:0:{2 * n + 1},5\n{it}\n\n" for n, it in enumerate(lines))
    )
    shown = cues(transcript(segment(script.text, 1, unspoken=["[creak]"])), "srt", script)
    assert [cue.end - cue.start for cue in shown if cue.text == "[creak]"] == [1500] * 5


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("utf-16", "Où est le café ?"),
        ("utf-16-le", "Hello there."),
        ("cp1252", "It’s “fine”, señor."),
        ("cp1251", "Привет, как дела?"),
        ("cp1250", "Zażółć gęślą jaźń, proszę pana."),
        ("gbk", "你好，今天天气很好。"),
    ],
)
def test_old_subtitles_are_read(encoding, line):
    text = CREAK.replace("Come in.", line)
    assert read_script(text.encode(encoding)) == read_script(text)


def test_ass_keeps_its_styles_tags_and_signs():
    subtitles = pysubs2.SSAFile()
    subtitles.styles["Sign"] = pysubs2.SSAStyle(fontname="Papyrus")
    subtitles.append(pysubs2.SSAEvent(11000, 12000, r"{\i1}Come\Nin.", name="Ann"))
    subtitles.append(pysubs2.SSAEvent(11100, 15000, r"{\pos(1,2)}EXIT", style="Sign"))
    subtitles.append(pysubs2.SSAEvent(11200, 12000, "a remark", type="Comment"))
    script = read_script(subtitles.to_string("ass"))
    assert script.text == "Come\nin.\nEXIT"
    result = transcript(segment(script.text, 1, unspoken=["EXIT"]))
    retimed = pysubs2.SSAFile.from_string(render(result, "ass", FormatOptions(), script))
    subtitles.shift(s=-10)
    assert retimed.equals(subtitles)


def test_markdown_loses_its_markup():
    text = "# Title\n\nSome **bold** and [linked](a.html)\nwords. ![x](x.png)\n\n```\ncode\n```\n"
    assert read_script(text).text == "Title\n\nSome bold and linked\nwords. "


def test_cues_without_spaces_are_matched_by_their_letters():
    script = read_script("1\n0:01,0 --> 0:02,0\n你好，\n\n2\n0:03,0 --> 0:04,0\n世界很大。")
    result = transcript(segment(script.text))
    assert cues(result, "vtt", script, hold=False) == [
        (0, 600, "你好，"),
        (600, 1800, "世界很大。"),
    ]
