import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.errors import InvalidOption
from app.formats import FormatOptions, render
from app.formats.units import width
from tests.formats.helpers import cues, segment, texts, transcript

LONG = (
    "When the rain had finally stopped over the old harbour town, the fishermen went down to "
    "their boats and looked at the sky for a long time."
)


def test_a_long_sentence_breaks_at_its_clause_into_balanced_lines():
    assert texts(transcript(segment(LONG))) == [
        "When the rain had finally stopped\nover the old harbour town,",
        "the fishermen went down to their boats\nand looked at the sky for a long time.",
    ]


def test_each_sentence_has_its_own_cue_but_a_title_ends_none():
    result = transcript(segment("We met Dr. Watson there. It was very late."))
    assert texts(result) == ["We met Dr. Watson there.", "It was very late."]


def test_without_punctuation_a_pause_is_the_break():
    text = "seven eight nine eleven twelve twenty thirty " * 2 + "forty fifty sixty seventy eighty"
    shown = texts(transcript(segment(text.replace("eleven", "stop", 1), pauses={"stop": 0.9})))
    assert shown[0] == "seven eight nine stop"


def test_a_long_pause_always_ends_a_cue():
    result = transcript(segment("wait for it now", pauses={"it": 2}))
    assert texts(result) == ["wait for it", "now"]
    assert texts(result, max_pause_seconds=3) == ["wait for it now"]


def test_a_short_cue_is_held_where_there_is_room():
    result = transcript(segment("Yes.", 1), segment("No.", 1.9), segment("Maybe.", 9), duration=9.5)
    assert [cue[:2] for cue in cues(result)] == [(1000, 1816), (1900, 2900), (9000, 9500)]
    exact = cues(result, hold=False, min_cue_seconds=0)
    assert [cue[:2] for cue in exact] == [(1000, 1300), (1900, 2200), (9000, 9300)]


def test_a_cue_that_would_only_flash_joins_its_neighbour():
    result = transcript(segment("Yes. We can go there now."))
    assert texts(result) == ["Yes. We can go there now."]
    assert texts(result, min_cue_seconds=0) == ["Yes.", "We can go there now."]


def test_a_gap_that_is_asked_for_is_kept():
    result = transcript(segment("We can go there. It is not far."))
    assert [cue[:2] for cue in cues(result)] == [(0, 1116), (1200, 2400)]
    assert cues(result, min_gap_seconds=0)[0].end == 1200
    assert cues(result, min_gap_seconds=0.2)[0].end == 1000


@pytest.mark.parametrize(("fps", "exact"), [(25, 25), (23.976, 24000 / 1001)])
def test_times_fall_on_frames_two_apart(fps, exact):
    first, second = cues(transcript(segment("We can go there. It is not far.", 7200.013)), fps=fps)
    frames = [time * exact / 1000 for time in (*first[:2], *second[:2])]
    assert frames == pytest.approx(list(map(round, frames)), abs=0.02)
    assert round(frames[2] - frames[1]) == 2


def test_a_slower_reader_gets_longer():
    result = transcript(segment("We can go there now."))
    assert [cues(result, reading_speed=speed)[0].end for speed in (17, 8)] == [1500, 2500]


@pytest.mark.parametrize(
    ("text", "together"),
    [
        (
            "We were pleased that our average net retention rate rose again in the year.",
            "net retention rate",
        ),
        ("On the call our chief officer has joined me to discuss the results of it.", "joined me"),
        (
            "They said they would send it over to Mary Smith before the end of the day.",
            "Mary Smith",
        ),
    ],
)
def test_words_that_belong_together_stay_together(text, together):
    assert any(together in cue for cue in texts(transcript(segment(text))))


@pytest.mark.parametrize("karaoke", [False, True])
def test_ttml_holds_the_same_cues(karaoke):
    result = transcript(segment(LONG), segment("Less <than> & more.", 20))
    root = ElementTree.fromstring(render(result, "ttml", FormatOptions(karaoke=karaoke)).encode())
    paragraphs = root.findall(".//{http://www.w3.org/ns/ttml}p")
    shown = [
        "\n".join(filter(None, ("".join(line.itertext()) for line in it))) for it in paragraphs
    ]
    assert shown == texts(result, "vtt")
    assert paragraphs[-1].get("begin") == "00:00:20.000"


def test_word_cues_have_the_words_own_times_and_merge_on_request():
    result = transcript(segment("one two three four five", pauses={"two": 0.1}))
    assert cues(result, cue_level="word")[1:3] == [(300, 600, "two"), (700, 1000, "three")]
    merged = texts(result, cue_level="word", min_cue_seconds=0.5)
    assert merged == ["one two", "three four five"]


def test_token_cues(transcribe, clip):
    result = transcribe(clip, token_times=True)
    tokens = [token for each in result.segments for word in each.words for token in word.tokens]
    assert texts(result, cue_level="token") == [token.token.strip() for token in tokens]
    whole = texts(result, cue_level="token", min_cue_seconds=1)
    assert "".join("".join(whole).split()) == result.text.replace(" ", "")
    assert len(whole) < len(tokens) / 2


def test_token_cues_name_what_they_need():
    with pytest.raises(InvalidOption, match="token_times"):
        render(transcript(segment("Hello.")), "srt", FormatOptions(cue_level="token"))


@pytest.mark.parametrize(
    ("text", "whole_words"),
    [
        (
            "今天下午我们在图书馆讨论了人工智能的发展，然后一起去附近的饭馆吃了晚饭。",
            ["图书馆", "讨论", "饭馆"],
        ),
        (
            "昨日は天気がとても良かったので家族と一緒に近くの公園まで散歩に行きました。",
            ["家族", "公園", "散歩", "一緒"],
        ),
        (
            "วันนี้อากาศดีมากเราจึงเดินไปตลาดเพื่อซื้อผลไม้และอาหารสำหรับครอบครัวของเรา",
            ["ตลาด", "อาหาร", "อากาศ"],
        ),
    ],
)
@pytest.mark.parametrize("line_width", [20, 26, 42])
def test_scripts_without_spaces_break_between_words(text, whole_words, line_width):
    shown = texts(transcript(segment(text, step=0.1)), max_line_width=line_width)
    lines = [line for cue in shown for line in cue.split("\n")]
    assert "".join(lines) == text
    assert len(lines) > 1 and max(map(width, lines)) <= line_width
    assert not any(line[0] in "，。" for line in lines)
    assert all(any(word in line for line in lines) for word in whole_words)


def test_wide_characters_count_double_and_marks_not_at_all():
    assert [width(text) for text in ("abc", "你好", "안녕", "e\u0301", "นี้")] == [3, 4, 4, 1, 1]


def test_unspoken_words_stay_with_their_sentence_and_unspoken_sentences_are_left_out():
    result = transcript(
        segment("Well, we went really far.", 1, unspoken=["Well,", "really"]),
        segment("Never said.", unspoken=["Never", "said."]),
    )
    assert cues(result, hold=False) == [(1000, 1900, "Well, we went really far.")]
    assert texts(result, cue_level="word") == ["Well, we", "went", "really far."]


def test_people_who_speak_at_once_share_a_cue():
    result = transcript(
        segment("I think we should leave now.", 0, channel=0),
        segment("Yes, quickly.", 0.5, channel=1),
        segment("Where is the car?", 5, channel=1),
    )
    assert texts(result) == ["- I think we should leave now.\n- Yes, quickly.", "Where is the car?"]
    assert render(result, "tsv", FormatOptions(hold=False)).splitlines()[:3] == [
        "start\tend\ttext\tchannel",
        "0\t1800\tI think we should leave now.\t0",
        "500\t1100\tYes, quickly.\t1",
    ]


@st.composite
def conversations(draw):
    """Every word is different, so that a lost or repeated one shows."""
    segments, number = [], 0
    for channel in draw(st.sampled_from([[None], [None], [0, 1], [0, 1, 2]])):
        now = draw(st.floats(0, 2))
        for _ in range(draw(st.integers(1, 4))):
            marks = draw(
                st.lists(st.sampled_from(["", "", "abc", ",", "."]), min_size=1, max_size=30)
            )
            text = " ".join(f"W{number + i}{mark}" for i, mark in enumerate(marks))
            step = draw(st.sampled_from([0.002, 0.05, 0.3, 0.9, 8]))
            segments.append(segment(text, now, step, channel=channel))
            now, number = segments[-1].end + draw(st.floats(0, 3)), number + len(marks)
    return transcript(*sorted(segments, key=lambda each: each.start)), number


@settings(deadline=None, derandomize=True, max_examples=150, database=None)
@given(
    conversations(),
    st.sampled_from(["srt", "vtt", "ass"]),
    st.fixed_dictionaries(
        {
            "cue_level": st.sampled_from(["sentence", "sentence", "word"]),
            "max_line_width": st.integers(10, 60),
            "max_lines": st.integers(1, 3),
            "max_cue_seconds": st.sampled_from([2, 7]),
            "min_cue_seconds": st.sampled_from([None, 0, 1.5]),
            "min_gap_seconds": st.sampled_from([None, 0, 0.3]),
            "hold": st.booleans(),
        }
    ),
)
def test_every_limit_holds_and_every_word_is_shown_once(conversation, format, options):
    result, count = conversation
    shown = cues(result, format, **options)
    numbers = [int(number) for cue in shown for number in re.findall(r"W(\d+)", cue.text)]
    one_speaker = result.segments[0].channel is None
    assert (numbers if one_speaker else sorted(numbers)) == list(range(count))
    is_default = options["hold"] and options["cue_level"] == "sentence"
    gap = 84 * (is_default and options["min_gap_seconds"] is None)
    assert all(cue.end + gap <= following.start for cue, following in pairwise(shown))
    for cue in shown:
        assert 0 < cue.end - cue.start <= options["max_cue_seconds"] * 1000
        lines = cue.text.split("\n")
        assert len(lines) <= options["max_lines"]
        assert max(map(len, lines)) <= options["max_line_width"]
