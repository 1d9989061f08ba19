import pytest

from app.core.options import Options
from app.text.matching import pair_words
from app.text.script_words import Role, rejoined, script_words
from app.text.sounds import spelling_for


@pytest.mark.parametrize(
    ("text", "speech"),
    [
        ("Dr. Ann Lee (00:03): Hello.", "Hello."),
        ("[00:01:02] - Hello. (laughs)", "Hello."),
        ("♪ Row the boat ♪\n♪ soft music ♪", "Row the boat"),
        ("At 10:30 it was 3.5 m² and x-ray(s).", "At 10:30 it was 3.5 m² and x-ray(s)."),
        ("WE ARE ALL IN CAPITALS.\nJOHN: YES.", "WE ARE ALL IN CAPITALS. YES."),
        ("The Long Road\n\nIt ended.† So\n- 12 -\nit goes.", "It ended. So it goes."),
    ],
)
def test_what_looks_like_speech(text, speech):
    words = script_words(text, Options())
    assert "".join(word.text for word in words).split() == text.split()
    assert "".join(word.text for word in words if word.role is Role.SPEECH).strip() == speech


def test_a_broken_word_keeps_only_a_hyphen_of_its_own():
    text = "con-\nsidered well-\nknown Anglo-\nSaxon half-\nway, half-way"
    assert (
        rejoined(text, " a well known fact")
        == "considered well-known Anglo-Saxon half-way, half-way"
    )


def test_traditional_matches_simplified():
    given, heard = list("今天天氣很好我們去圖書館"), list("今天天气很好我们去图书馆")
    spell = spelling_for(given, heard)
    assert len(pair_words(list(map(spell, given)), list(map(spell, heard)))) == len(given)
