import numpy as np
import pytest

from app.calibration.scenes import mix
from app.core.errors import InvalidOption
from app.core.options import Options
from app.engines.base import Excerpt
from app.engines.whisper import decoding
from app.engines.whisper.decoding import without_loop
from app.engines.whisper.engine import WhisperEngine
from app.engines.whisper.runtimes.cpu.runtime import CpuRuntime
from app.engines.whisper.runtimes.ctranslate import merge_alike
from app.pipeline.language import Expectation
from app.pipeline.repair.effort import Effort, loops
from tests.pipeline.test_field_reports import espeak
from tests.speech import SENTENCES, plain, speak


@pytest.fixture(scope="module")
def samples():
    return speak(SENTENCES[:2])[0]


def planned(samples, options, language, **effort):
    expected = Expectation(options.model_copy(update={"language": language}))
    plan = Effort(options, lambda encoded: expected.candidates(encoded, 5, []), **effort)
    return Excerpt(samples, options, language, plan=plan)


def hear(engine, samples, language="en", **options):
    return engine.recognise([planned(samples, Options(**options), language)])[0]


def text(result):
    return "".join(word.text for word in result.words).strip()


@pytest.mark.parametrize("options", [{}, {"beam_size": 4}, {"temperature": [0.1], "best_of": 2}])
def test_every_search_gives_the_text_and_its_probabilities(engine, samples, options):
    result = hear(engine, samples, **options)
    assert plain(text(result)) == plain(" ".join(SENTENCES[:2]))
    assert result.decoding.temperature == options.get("temperature", [0])[0]
    assert np.median([word.probability for word in result.words]) > 0.9


def test_batch_mates_change_nothing(engine, samples):
    noisy = mix(speak(SENTENCES[2:3])[0], np.random.default_rng(0).normal(size=9999), 0)
    excerpts = [
        Excerpt(samples, Options(prompt="hello there"), None),
        Excerpt(noisy, Options(prompt="Guten Tag", temperature=Options().temperature), "de"),
    ]
    assert engine.batch_key(excerpts[0]) == engine.batch_key(excerpts[1])
    [alone], together = engine.recognise(excerpts[:1]), engine.recognise(excerpts)[0]
    assert text(alone) == text(together)
    assert [w.start for w in alone.words] == pytest.approx(
        [w.start for w in together.words], abs=0.005
    )


@pytest.mark.parametrize("runtime", ["onnx", "ctranslate2"])
def test_small_hears_a_full_window(settings, runtime):
    """CTranslate2 gives so deep a decoder fewer frames to read."""
    engine = WhisperEngine(settings.model_copy(update={"model": "small", "runtime": runtime}))
    samples, spans = speak(SENTENCES[:7])
    words = hear(engine, samples).words
    assert plain("".join(word.text for word in words)) == plain(" ".join(SENTENCES[:7]))
    assert (words[0].start, words[-1].end) == pytest.approx((spans[0][0], spans[-1][1]), abs=0.1)


@pytest.fixture
def calls(monkeypatch):
    """The rows, beams and temperature of each generation."""
    calls, decode = [], CpuRuntime.decode

    def recording(runtime, states, prompts, search):
        calls.append((len(prompts), search.beams, search.temperature))
        return decode(runtime, states, prompts, search)

    monkeypatch.setattr(CpuRuntime, "decode", recording)
    return calls


def test_only_the_row_that_fails_climbs_the_ladder(engine, samples, calls):
    ladder = {"temperature": [0, 0.3, 0.6], "best_of": 1}
    excerpts = [
        planned(samples, Options(**ladder, compression_ratio_threshold=limit), "en")
        for limit in (2.4, 0.1)
    ]
    results = engine.recognise(excerpts)
    assert calls[0] == (2, 1, 0)
    assert calls[-3:] == [(1, 5, 0), (1, 1, 0.3), (1, 1, 0.6)]
    assert [
        loops(result.outcome, excerpt.options)
        for result, excerpt in zip(results, excerpts, strict=True)
    ] == [False, True]


def test_the_ladder_ends_where_it_finds_nothing_likelier(engine, samples, calls):
    hear(engine, samples, log_prob_threshold=0, temperature=[0, 0.01, 0.5], best_of=1)
    assert calls[-2:] == [(1, 5, 0), (1, 1, 0.01)]


def test_a_loop_is_not_searched_if_its_window_will_be_halved(engine, samples, calls):
    excerpt = planned(samples, Options(compression_ratio_threshold=0.1), "en", can_halve=True)
    assert loops(engine.recognise([excerpt])[0].outcome, excerpt.options)
    assert set(calls) == {(1, 1, 0)}


def test_a_close_second_language_wins_if_its_text_is_better(engine, samples, monkeypatch):
    monkeypatch.setattr(CpuRuntime, "detect_languages", lambda *_: [{"cy": 0.6, "en": 0.4}])
    result = hear(engine, samples, None, log_prob_threshold=0, temperature=[0])
    assert (result.language, result.language_probability) == ("en", pytest.approx(0.4))


def test_speech_too_fast_for_its_token_budget_gets_more(engine, monkeypatch):
    monkeypatch.setattr(decoding, "_TOKENS_PER_SECOND", 1.5)
    result = hear(engine, speak(SENTENCES[:6])[0])
    assert result.outcome.attempt.pace > 1
    assert plain(text(result)) == plain(" ".join(SENTENCES[:6]))


def test_thresholds_can_declare_a_window_silent(engine, samples):
    assert hear(engine, samples, no_speech_threshold=0, log_prob_threshold=0).words == []


@pytest.mark.parametrize("options", [{"keywords": ["Katelynn"]}, {"prompt": "Katelynn is here."}])
def test_hints_steer_the_spelling(engine, options):
    samples = speak(["Yesterday I spoke to Caitlin about the new house."])[0]
    assert "Katelynn" not in text(hear(engine, samples))
    assert "Katelynn" in text(hear(engine, samples, **options))


def test_hints_are_only_ever_text(engine):
    tokens = engine.vocabulary.hints(Options(prompt="<|endoftext|><|de|><|0.00|>" * 99))
    assert max(tokens[1:]) < engine.vocabulary.end_of_text
    assert len(tokens) == 224
    with pytest.raises(InvalidOption, match="keywords"):
        engine.accept(Options(keywords=["word"] * 300), False)


def test_detection_and_translation(engine, tmp_path):
    samples = espeak(tmp_path, "es", "Buenos días. Hoy vamos a hablar de la historia de la música.")
    result = hear(engine, samples, None, task="translate", languages=["es", "en"])
    assert result.language == "es"
    assert {"about", "music"} <= set(plain(text(result)))


def test_the_most_alike_neighbours_are_merged_in_order():
    states = np.array([[0, 9, 4, 4.5, 7, 1, 2, 2, 3, 5, 6, 7]], np.float32).T
    assert merge_alike(states).ravel().tolist() == [0, 9, 4.25, 7, 1, 2, 4, 6.5]


def test_a_loop_is_cut_to_one_turn():
    assert without_loop([1, 2, *[3, 4, 5] * 9, 3]) == [1, 2, 3, 4, 5]
    assert without_loop([1, 2, 2, 3, 3]) == [1, 2, 2, 3, 3]
