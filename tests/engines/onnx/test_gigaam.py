"""Every GigaAM variant, on small graphs with the real ones' interfaces."""

import json
from pathlib import Path

import numpy as np
import onnx_asr
import pytest

from app.core.errors import InvalidOption
from app.core.options import Options
from app.core.task import Task
from app.engines.base import Excerpt
from app.engines.onnx.catalogue import VARIANTS
from app.pipeline.checks import accept
from benchmarks.onnx_models.harness import load, transcribe
from tests.engines.onnx import tones
from tests.invariants import check_invariants
from tests.speech import silence, write


@pytest.fixture(scope="module", params=[name for name in VARIANTS if "gigaam" in name])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, tmp_path_factory):
    return load(str(tones.write_model(tmp_path_factory.mktemp("model"), name)), None)


@pytest.fixture
def audio(name, tmp_path):
    return write(tmp_path / "tones.wav", tones.say(name)[0])


def spans_of(transcript):
    return np.array([(word.start, word.end) for word in check_invariants(transcript)])


def test_words_span_their_whole_sound(name, model, audio):
    transcript = transcribe(model, audio, vad=False)
    assert transcript.text == tones.TEXT["e2e" in name]
    assert (transcript.language, transcript.language_probability) == ("ru", 1)
    assert transcript.alignment == ("ctc" if name.endswith("ctc") else "transducer")
    errors = spans_of(transcript) - tones.say(name)[1]
    # A punctuation mark's tone is no part of the word, so a little of it may be left out.
    assert abs(errors).max() < (0.05 if "e2e" in name else 0.02)


def test_tokens_are_those_of_onnx_asr(name, model, tmp_path):
    tones.write_model(tmp_path, name)
    (tmp_path / "config.json").write_text(json.dumps({"version": name.split("-")[1]}))
    samples = tones.say(name)[0]
    samples += np.random.default_rng(0).normal(0, 0.3, len(samples)).astype(np.float32)
    theirs = onnx_asr.load_model(name, tmp_path).with_timestamps().recognize(samples)

    network = model.engine._network
    ours = network.emissions(samples)
    assert len(ours.ids) > 10
    spelled = [token.replace("<unk>", "") for token in theirs.tokens]
    assert [network.spellings[token] for token in ours.ids] == spelled
    assert ours.frames[:, 0] * network.frame_seconds == pytest.approx(theirs.timestamps)


def test_a_recording_longer_than_the_models_limit(name, model, tmp_path):
    samples, spans = tones.say(name)
    path = write(tmp_path / "long.wav", np.tile(samples, 14))
    transcript = transcribe(model, path, vad=False)
    assert transcript.duration > 2 * model.engine.windows.seconds
    assert transcript.text == " ".join([tones.TEXT["e2e" in name]] * 14)
    truth = np.concatenate([spans + n * transcript.duration / 14 for n in range(14)])
    assert abs(spans_of(transcript) - truth).max() < 0.06


def test_token_times_change_neither_text_nor_words(model, audio):
    plain, detailed = (transcribe(model, audio, vad=False, token_times=on) for on in (False, True))
    assert plain.text == detailed.text
    assert (spans_of(plain) == spans_of(detailed)).all()
    for word in check_invariants(detailed):
        assert "".join(token.token for token in word.tokens).strip() == word.word
        edges = [edge for token in word.tokens for edge in (token.start, token.end)]
        assert edges == sorted(edges) and (edges[0], edges[-1]) == (word.start, word.end)


def test_a_window_gives_the_same_in_a_batch_as_alone(name, model):
    samples = tones.say(name)[0]
    excerpts = [
        Excerpt(part, Options(), None) for part in (samples, samples[:21_000], samples[:30])
    ]
    alone = [model.engine.recognise([excerpt])[0] for excerpt in excerpts]
    assert model.engine.recognise(excerpts) == alone
    assert len(alone[0].words) > len(alone[1].words) > len(alone[2].words) == 0


def test_align_keeps_the_users_spelling(name, model, audio):
    text = "«Привет, МИР!» Это — я" + (" 25 раз" if "e2e" in name else "")
    transcript = transcribe(model, audio, text, vad=False)
    assert transcript.text == text
    assert abs(spans_of(transcript) - tones.say(name)[1]).max() < 0.05


def test_silence_has_no_words(model, tmp_path):
    assert transcribe(model, write(tmp_path / "quiet.wav", silence(3)), vad=False).text == ""


@pytest.mark.parametrize("name", ["gigaam-v3-rnnt"], indirect=True)
def test_what_it_cannot_do_is_refused_by_name(model):
    for option, value in {
        "task": "translate",
        "language": "en",
        "languages": ["ru", "en"],
        "prompt": "Привет",
        "keywords": ["мир"],
        "beam_size": 5,
        "temperature": [0.5],
        "alignment": "calibrated",
        "token_times": True,
    }.items():
        with pytest.raises(InvalidOption, match="or use a Whisper model") as refusal:
            accept(
                Task(Path(), Options(**{option: value}), None if option == "task" else "text"),
                model.engine,
            )
        assert refusal.value.param == option
    harmless = Options(language="ru-RU", temperature=[0], beam_size=1, token_times=True)
    assert model.engine.accept(harmless, aligning=False) == "transducer"
