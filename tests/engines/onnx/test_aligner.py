import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engines.onnx.aligner import Aligner
from app.engines.onnx.network import greedy_ctc
from app.engines.onnx.timing import time_words

SPELLINGS = ["", " ", ",", "а", "б", "е", " Аб", "ба", " баба"]
ALIGNER = Aligner(SPELLINGS, frame_seconds=1)


def planted(*path):
    log_probs = np.full((len(path), len(SPELLINGS)), -12, np.float32)
    log_probs[np.arange(len(path)), [SPELLINGS.index(token) for token in path]] = -0.01
    return log_probs


def pieces(word):
    return [(p.text, *span) for p, span in zip(word.pieces, word.spans.tolist(), strict=True)]


def test_greedy_decoding_keeps_runs_and_doubled_letters():
    emissions = greedy_ctc(planted("а", "а", "", "а", "б", "б", "б"), blank=0)
    assert emissions.ids.tolist() == [3, 3, 4]
    assert emissions.frames.tolist() == [[0, 2], [3, 4], [4, 7]]
    assert emissions.log_probs == pytest.approx(-0.01)


def test_the_path_cuts_words_as_the_model_does():
    log_probs = planted("", " баба", "", ",", " ", "ба", "ба", "", "б", "а", "", " Аб", "е", "")
    words = ALIGNER.align([" Баба", " «баба»,", " абё"], log_probs)
    assert [pieces(word) for word in words] == [
        [(" Баба", 1, 2)],
        [(" «ба", 5, 7), ("б", 8, 9), ("а»,", 9, 10)],
        [(" аб", 11, 12), ("ё", 12, 13)],
    ]
    assert min(piece.probability for word in words for piece in word.pieces) > 0.9


@pytest.mark.parametrize("unknown", [" 7", " 42", " %", " ok"])
def test_letters_outside_the_vocabulary_take_what_was_said_there(unknown):
    log_probs = planted("е", "", "", "б", "", "а", "", "б", "", "", "е")
    words = ALIGNER.align([" е", unknown, " е"], log_probs)
    assert [word.core for word in words] == [(0, 1), (3, 8), (10, 11)]


def test_too_few_frames_give_no_words():
    assert ALIGNER.align([" еее", " еее"], planted("е", "", "е")) == []


@settings(deadline=None, max_examples=60)
@given(st.lists(st.text("абеßﬁ1,%я中\u0301", min_size=1, max_size=5), min_size=1, max_size=6))
def test_any_words_come_back_whole_and_in_order(words):
    random = np.random.default_rng(0)
    log_probs = np.log(random.dirichlet(np.ones(len(SPELLINGS)), 30))
    emitted = Aligner(SPELLINGS, 0.04).align(words, log_probs)
    timed = time_words(emitted, random.normal(0, 0.1, 19_000), token_times=True)
    assert [word.text for word in timed] == words
    edges = np.array([(p.start, p.end) for word in timed for p in word.pieces])
    assert (np.diff(edges.ravel()) > -1e-9).all() and (np.diff(edges) > 0).all()
