import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.options import Options
from app.text.pieces import whole_characters
from app.text.punctuation import bare, ends_sentence
from app.text.words import group_words, split_text


def grouped(pieces, **options):
    pieces = pieces.split("|")
    return "|".join(
        "".join(pieces[word]).strip() for word in group_words(pieces, Options(**options))
    )


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (" Hel|lo|,| world|.", "Hello,|world."),
        (" open|-|minded| 3|.|5| don|'t| 1|,|000| l|'|eau", "open-minded|3.5|don't|1,000|l'eau"),
        (' He| said|,| "|Go|!"| Then', 'He|said,|"Go!"|Then'),
        (" ¿|Qué|?| (|sí|)", "¿Qué?|(sí)"),
        (" $|5| or| 50|%| R|&|D", "$5|or|50%|R&D"),
        (" wait|—|no| -| yes|...|well", "wait—|no -|yes...|well"),
        (" Oui| !| «| Non| »", "Oui !|« Non »"),
        (" ...|and| so", "...and|so"),
        ("你好|，|世界|「|好|」|i|Phone|3|.|5|很|好|。", "你好，|世界|「好」|iPhone3.5|很|好。"),
        ("ม|ัน|เป|็น", "มัน|เป็น"),
        (" नम|स्|ते|।| مرحبا|،| بك", "नमस्ते।|مرحبا،|بك"),
    ],
)
def test_pieces_become_words(pieces, words):
    assert grouped(pieces) == words


def test_the_punctuation_sets_are_options():
    assert grouped(" Hi|,| you|!| Go", append_punctuations="!") == "Hi|,|you!|Go"
    assert grouped(" a| (|b", prepend_punctuations="") == "a|(|b"


def test_tokens_are_cut_only_between_whole_characters():
    data = "日本 é".encode()
    spellings = [data[:2], data[2:4], data[4:6], data[6:7], data[7:], b"\xe6"]
    pieces = whole_characters(range(6), spellings, [0.2, 0.4, 0.6, 1, 1, 1])
    assert [(p.text, p.token_ids) for p in pieces] == [("日本", (0, 1, 2)), (" é", (3, 4))]
    assert pieces[0].probability == pytest.approx(0.4)


@settings(derandomize=True, database=None)
@given(st.text() | st.text("ab1 .,-'\"—«»好。\n\u0301\u200d"))
def test_a_users_text_is_split_with_nothing_lost(text):
    words = split_text(text, Options())
    assert "".join(words).split() == text.split()
    assert all(word.strip() for word in words)


def test_edges_and_sentence_ends():
    assert [bare(word) for word in (' "Go!"', "open-minded,", "50%.")] == [
        "Go",
        "open-minded",
        "50%",
    ]
    assert ends_sentence(' done."', " Then") and ends_sentence("好。", "我")
    assert not any(ends_sentence(word, " Smith") for word in (" Mr.", " J.", " U.S.", " and,"))
