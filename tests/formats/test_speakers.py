import csv
import io

import pysubs2
import pytest

from app.core.errors import InvalidOption
from app.core.transcript import Turn
from app.formats import FormatOptions, read_transcript, render
from app.formats.names import named
from tests.formats.helpers import segment, texts, transcript

HOSTILE = ["=A1, <b>{\\an8}\n-->", "Zoë & co"]


def conversation():
    said = [("A", "Shall we begin?"), ("B", "Yes."), ("B", "Go on."), ("A", "Good.")]
    segments = []
    for speaker, text in said:
        plain = segment(text, segments[-1].end if segments else 0)
        words = [word.model_copy(update={"speaker": speaker}) for word in plain.words]
        segments.append(plain.model_copy(update={"speaker": speaker, "words": words}))
    turns = [Turn(speaker=it.speaker, start=it.start, end=it.end) for it in segments]
    return transcript(*segments).model_copy(update={"turns": turns})


def call():
    return transcript(segment("Hello there.", channel=1), segment("Hi.", 0.3, channel=0))


def written(format, names=("Ann", "Bob"), result=None, **options):
    return render(result or conversation(), format, FormatOptions(speaker_names=names, **options))


def test_txt_has_paragraphs():
    assert written("txt") == "Ann:\nShall we begin?\n\nBob:\nYes. Go on.\n\nAnn:\nGood.\n"


def test_srt_marks_each_change_within_its_line_width():
    assert texts(conversation()) == ["A: Shall we begin?", "B: Yes. Go on.", "A: Good."]
    shown = texts(conversation(), speaker_names=["Annabel"], max_line_width=16)
    assert shown[0] == "Annabel: Shall\nwe begin?"


def test_vtt_has_voices_and_ass_names():
    assert "\n<v Bob>Yes. Go on.\n" in written("vtt")
    events = pysubs2.SSAFile.from_string(written("ass"))
    assert [(it.name, it.text) for it in events][1] == ("Bob", "Yes. Go on.")


def test_rttm():
    first = written("rttm", ["Ann Lee"]).splitlines()[0]
    assert first == "SPEAKER audio 1 0.000 0.900 <NA> <NA> Ann_Lee <NA> <NA>"
    with pytest.raises(InvalidOption, match="diarize"):
        written("rttm", [], transcript(segment("Hello.")))


def test_channels_take_names():
    assert texts(call(), speaker_names=["Agent", "Caller"]) == [
        "- Caller: Hello there.\n- Agent: Hi."
    ]
    assert "<v Channel 1>- Hello there.</v>\n<v Agent>- Hi.</v>" in written(
        "vtt", ["Agent"], call()
    )
    assert written("tsv", ["Agent"], call()).splitlines()[2].endswith("\tHi.\t0\tAgent")
    assert written("txt", [], call()) == "Hello there.\nHi.\n"


def test_names_stay_text():
    name = "=A1, <b>{\\an8} -->"
    srt = written("srt", HOSTILE)
    assert name in srt.replace("\u2060", "") and "<b>" not in srt and "{\\" not in srt
    for format in "vtt", "ass":
        assert texts(conversation(), format, speaker_names=HOSTILE) == texts(conversation(), format)
    rows = list(csv.reader(io.StringIO(written("tsv", HOSTILE)), csv.excel_tab))
    assert [row[3] for row in rows] == ["speaker", f"'{name}", "Zoë & co", f"'{name}"]
    assert {len(line.split()) for line in written("rttm", HOSTILE).splitlines()} == {10}


def test_a_name_never_falls_together_with_a_label():
    assert [it.speaker for it in named(conversation(), ["B"]).turns] == list("BCCB")
    assert [it.speaker for it in named(conversation(), ["", "Bob"]).turns][:2] == ["A", "Bob"]


def test_a_saved_result_keeps_its_speakers():
    assert read_transcript(written("json", []).encode()) == conversation()
