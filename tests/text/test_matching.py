import numpy as np
import pytest

from app.text.matching import pair_words
from tests.speech import SENTENCES


def unpaired(given, heard):
    """The given words with no partner, and the heard words with none."""
    given, heard = given.split(), heard.split()
    pairings = pair_words(given, heard)
    assert [i for pairing in pairings for i in pairing.given] == list(range(len(given)))
    assert [j for pairing in pairings for j in pairing.heard] == list(range(len(heard)))
    return (
        " ".join(given[i] for p in pairings if not p.heard for i in p.given),
        " ".join(heard[j] for p in pairings if not p.given for j in p.heard),
    )


@pytest.mark.parametrize(
    ("given", "heard"),
    [
        ("In 1984 he paid $25.", "in nineteen eighty four he paid twenty five dollars"),
        (
            "Imprisoning women had met with disapproval",
            "Impresonant woman at met with this approval",
        ),
        ("Tchaikovsky", "try cough ski"),
    ],
)
def test_other_spellings_and_mishearings_are_paired(given, heard):
    assert unpaired(given, heard) == ("", "")


@pytest.mark.parametrize("missing", range(len(SENTENCES)))
def test_a_missing_sentence_is_found_exactly(missing):
    whole = " ".join(SENTENCES)
    short = " ".join(SENTENCES[:missing] + SENTENCES[missing + 1 :])
    assert unpaired(whole, short) == (SENTENCES[missing], "")
    assert unpaired(short, whole) == ("", SENTENCES[missing])


def test_different_passages_are_not_paired_by_their_common_words():
    given, heard = (
        [SENTENCES[0], *middle, SENTENCES[1]] for middle in (SENTENCES[2:5], SENTENCES[5:8])
    )
    assert unpaired(" ".join(given), " ".join(heard)) == (
        " ".join(given[1:-1]),
        " ".join(heard[1:-1]),
    )


def test_a_misheard_word_beside_a_missing_passage_keeps_its_partner():
    heard = f"{SENTENCES[0].replace('market', 'marked')} {SENTENCES[2]}"
    assert unpaired(" ".join(SENTENCES[:3]), heard) == (SENTENCES[1], "")


def test_a_book():
    random = np.random.default_rng(0)
    lexicon = ["".join(random.choice(list("etaoinshrdlu"), 5)) for _ in range(3000)]
    given = [lexicon[rank % 3000] for rank in random.zipf(1.2, 30_000)]
    heard = [
        word if random.random() > 0.08 else word[:-1] + "x" for word in given[:9000] + given[12000:]
    ]
    assert abs(len(unpaired(" ".join(given), " ".join(heard))[0].split()) - 3000) < 10
