"""The contract that every runtime meets, and what only ours promises."""

from functools import cache

import numpy as np
import pytest

from app.audio.mel import log_mel
from app.core.options import Options
from app.core.settings import Settings
from app.engines.base import Excerpt
from app.engines.whisper.checkpoint import locate
from app.engines.whisper.engine import WhisperEngine
from app.engines.whisper.runtimes.base import Prompt, Search
from app.engines.whisper.runtimes.cpu.decoder import Decoder
from tests.speech import SENTENCES, plain, speak

TEXTS = [" ".join(SENTENCES[:2]), SENTENCES[2], " ".join(SENTENCES[3:6])]
HEADS = [(2, 2), (3, 0), (3, 4)]


@cache
def load(runtime, compute_type="int8", threads=1, model="tiny"):
    chosen = {"runtime": runtime, "compute_type": compute_type, "threads": threads}
    return WhisperEngine(Settings(model=model, **chosen))


@cache
def mels():
    return [log_mel(speak([text])[0], 80, 1500) for text in TEXTS]


class Subject:
    def __init__(self, engine):
        self.runtime, self.vocabulary = engine.runtime, engine.vocabulary
        self.start = self.vocabulary.start("en", "transcribe")
        self.encodings = self.runtime.encode(mels())

    def decode(self, search=None, most_tokens=100, **given):
        prompt = Prompt(self.start, most_tokens, **given)
        return self.runtime.decode(self.encodings[:1], [prompt], search or Search())[0]

    def words(self, decoded):
        return plain(self.vocabulary.spell(decoded.tokens).decode())

    def attention(self, tokens):
        layers = self.runtime.attention(self.encodings[:1], [self.start], [tokens], HEADS)
        return np.concatenate(list(layers))


@pytest.fixture(scope="module", params=["onnx", "ctranslate2"])
def subject(request):
    return Subject(load(request.param))


@pytest.mark.parametrize("search", [Search(), Search(beams=4), Search(0.2, samples=3)])
def test_rows_that_end_at_different_times_each_get_their_text(subject, search):
    results = subject.runtime.decode(subject.encodings, [Prompt(subject.start, 100)] * 3, search)
    assert list(map(subject.words, results)) == list(map(plain, TEXTS))
    assert all(-0.4 < it.log_prob / len(it.tokens) < 0 for it in results)
    assert all(0 < it.no_speech_prob < 0.1 for it in results)


def test_each_row_has_its_own_limit(subject):
    prompts = [Prompt(subject.start, most_tokens) for most_tokens in (3, 100, 7)]
    first, _, last = subject.runtime.decode(subject.encodings, prompts, Search())
    assert (len(first.tokens), len(last.tokens)) == (3, 7)


def test_a_prefix_is_forced(subject):
    prefix = subject.vocabulary.encode(" " + " ".join(TEXTS[0].split()[:3]).title())
    result = subject.decode(prefix=prefix)
    assert result.tokens[: len(prefix)] == prefix != subject.decode().tokens[: len(prefix)]
    assert subject.words(result) == plain(TEXTS[0])


def test_a_draft_changes_nothing(subject):
    tokens = subject.decode().tokens
    for draft in tokens, tokens[:5], [*tokens[:4], 1000, *tokens[5:]], tokens * 9:
        assert subject.decode(draft=draft).tokens == tokens


def test_scoring_a_text_gives_the_probabilities_of_generating_it(subject):
    generated = subject.decode()
    prompt = Prompt(subject.start, 100, generated.tokens)
    [scores] = subject.runtime.score(subject.encodings[:1], [prompt])
    assert scores == pytest.approx(generated.probabilities, abs=0.1)


def test_languages_are_detected_from_all_frames_or_some(subject):
    for frames in None, [np.arange(100)] * 3:
        for odds in subject.runtime.detect_languages(subject.encodings, frames):
            assert odds["en"] > 0.7 and sum(odds.values()) == pytest.approx(1, abs=1e-3)


def test_attention_moves_through_the_audio(subject):
    tokens = subject.decode().tokens
    attention = subject.attention(tokens)
    assert attention.shape == (len(HEADS), 1, len(tokens) + 1, 750)
    assert np.corrcoef(attention.sum(axis=0)[0, :-2].argmax(1), range(len(tokens) - 1))[0, 1] > 0.9


def test_in_float32_the_runtimes_agree():
    ours, theirs = (Subject(load(name, "float32")) for name in ("onnx", "ctranslate2"))
    for search in Search(), Search(beams=3):
        one, other = ours.decode(search), theirs.decode(search)
        assert one.tokens == other.tokens
        assert one.log_prob == pytest.approx(other.log_prob, abs=0.05)
        assert one.no_speech_prob == pytest.approx(other.no_speech_prob, rel=0.05)
    for tokens in one.tokens, one.tokens[:4], one.tokens[2:]:  # decoded, a part of that, and not
        assert abs(ours.attention(tokens) - theirs.attention(tokens)).sum(axis=3).max() < 0.05


def test_int8_stays_close_to_float32():
    exact, quick = (Subject(load("onnx", kind)).encodings[0].states for kind in ("float32", "int8"))
    assert np.median(np.linalg.norm(quick - exact, axis=1) / np.linalg.norm(exact, axis=1)) < 0.08


def test_a_folder_in_float16_runs_in_int8(settings):
    folder = locate("tiny", "float16", settings.cache_dir)
    subject = Subject(load("onnx", model=str(folder)))
    assert subject.words(subject.decode()) == plain(TEXTS[0])


def test_neither_cores_nor_batch_mates_of_other_lengths_change_a_result():
    excerpts = [Excerpt(speak(SENTENCES[:count])[0], Options(), None) for count in (5, 1, 7)]
    alone = [load("onnx", threads=2).recognise([excerpt])[0] for excerpt in excerpts]
    for one, other in zip(alone, load("onnx").recognise(excerpts), strict=True):
        assert (one.words, one.decoding) == (other.words, other.decoding)


def test_a_right_draft_takes_one_pass_and_its_attention_none(monkeypatch):
    subject = Subject(load("onnx"))
    tokens, passes, run = subject.decode().tokens, [], Decoder.run
    monkeypatch.setattr(Decoder, "run", lambda *call: passes.append(call) or run(*call))
    subject.attention(subject.decode(draft=tokens).tokens)
    assert len(passes) == 1
