"""Whisper's CUDA code, on the pretend GPU."""

import ctranslate2
import numpy as np
import pytest

from app.audio.mel import log_mel
from app.core.errors import SetupError
from app.core.options import Options
from app.engines.base import Excerpt
from app.engines.whisper.checkpoint import locate
from app.engines.whisper.engine import WhisperEngine
from app.engines.whisper.runtimes.cuda_encoder import CudaEncoder
from app.hardware import cuda
from app.hardware.device import choose_device
from tests.cuda.card import PASCAL, plug_in
from tests.cuda.stand_in import cupy
from tests.speech import SENTENCES, plain, speak


@pytest.fixture
def on_card(monkeypatch, settings):
    def load(card=None, **changes):
        plug_in(monkeypatch, **card or {})
        return WhisperEngine(settings.model_copy(update=changes))

    yield load
    cuda.load_cupy.cache_clear()
    cuda.onnx_obstacle.cache_clear()


def excerpts(count, **options):
    """Of different lengths, with different numbers of words."""
    texts = [SENTENCES[first % 9 :][: 1 + first % 3] for first in range(count)]
    return [Excerpt(speak(text)[0], Options(**options), None) for text in texts]


def edges(words):
    return np.array([(part.start, part.end) for word in words for part in (word, *word.pieces)])


def test_the_stand_in_refuses_to_mix_host_and_device():
    host, device = np.ones(3), cupy.ones(3)
    mixes = [lambda: host + device, lambda: device * host, lambda: np.stack([device])]
    for mix in [*mixes, lambda: cupy.sqrt(host), lambda: device[np.arange(2)]]:
        with pytest.raises(TypeError):
            mix()


@pytest.mark.parametrize("steps", [1500, 3000])
def test_the_float16_encoder_equals_ctranslate2s(on_card, settings, steps):
    mels = np.stack([log_mel(excerpt.samples, 80, steps) for excerpt in excerpts(2)])
    model = ctranslate2.models.Whisper(
        str(locate("tiny", "float16", settings.cache_dir)), compute_type="float32"
    )
    exact = np.array(model.encode(ctranslate2.StorageView.from_array(mels)))
    ours = np.stack([it.states.get() for it in on_card().runtime.encode(mels)])
    assert ours.dtype == np.float16
    assert np.linalg.norm(ours - exact) < 0.01 * np.linalg.norm(exact)


@pytest.mark.parametrize("alignment", ["calibrated", "standard"])
def test_a_padded_batch_is_timed_as_each_window_alone(on_card, alignment):
    engine = on_card(compute_type="float32")
    rows = engine.transcribe(excerpts(3, alignment=alignment, token_times=True))
    together = engine.recognitions(rows)
    for row, result in zip(rows, together, strict=True):
        [alone] = engine.recognitions([row])
        assert len(result.words) > 9
        assert edges(result.words) == pytest.approx(edges(alone.words), abs=1e-4)


@pytest.mark.parametrize(
    ("card", "dtype"),
    [({}, "float16"), ({"onnx": False}, "float16"), ({"compute_types": PASCAL}, "float32")],
    ids=["modern", "old driver", "no float16"],
)
def test_every_card_gives_the_cpus_words_and_times(on_card, engine, card, dtype):
    expected = engine.recognise(excerpts(2))
    on_gpu = on_card(card)
    rows = on_gpu.transcribe(excerpts(2))
    assert rows[0].encoding.states.dtype == dtype
    for ours, theirs in zip(on_gpu.recognitions(rows), expected, strict=True):
        assert [plain(word.text) for word in ours.words] == [plain(w.text) for w in theirs.words]
        assert abs(edges(ours.words) - edges(theirs.words)).max() < 0.03
        probabilities = ([word.probability for word in each.words] for each in (ours, theirs))
        assert abs(np.subtract(*probabilities)).mean() < 0.03


def test_timing_a_batch_takes_no_more_calls_than_timing_one_window(on_card):
    engine = on_card()
    rows, counts = engine.transcribe(excerpts(4)), []
    for batch in rows[:2], rows:
        cupy.counts.clear()
        engine.recognitions(batch)
        counts.append(dict(cupy.counts))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("fault", [lambda states: states * np.nan, lambda states: states * 0, len])
def test_a_fast_encoder_that_goes_wrong_is_not_used(on_card, monkeypatch, caplog, fault):
    encode = CudaEncoder.__call__
    monkeypatch.setattr(CudaEncoder, "__call__", lambda *call: fault(encode(*call)))
    [result] = on_card().recognise(excerpts(1))
    assert plain("".join(word.text for word in result.words)) == plain(SENTENCES[0])
    assert "several times slower" in caplog.text


def test_a_precision_that_the_card_lacks_is_refused(on_card):
    with pytest.raises(SetupError, match=r"cannot compute in float16.*int8, float32"):
        on_card({"compute_types": PASCAL}, compute_type="float16")


def test_hopper_with_an_old_driver_names_the_cure(on_card, monkeypatch):
    monkeypatch.setattr(cupy.card, "driver", 12040)
    with pytest.raises(SetupError, match="driver 570 or later"):
        on_card()
    monkeypatch.setattr(cupy.card, "compute_capability", "86")
    assert on_card().name == "tiny"


def test_a_build_without_cuda_does_not_blame_the_driver(monkeypatch, settings):
    def unsupported(_):
        raise ValueError("This CTranslate2 package was not compiled with CUDA support")

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 0)
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", unsupported)
    with pytest.raises(SetupError, match="has no CUDA") as error:
        choose_device(settings.model_copy(update={"device": "cuda"}))
    assert "nvidia-smi" not in str(error.value)


def test_batches_are_capped(on_card):
    assert on_card(batch_size=96).batch_size == 64


def test_memory_is_measured_after_every_weight_has_loaded(on_card, monkeypatch):
    uploads = []

    def device():
        uploads.append(cupy.counts["uploads"])
        return cupy.card

    monkeypatch.setattr(cupy.cuda, "Device", device)
    engine = on_card()
    assert uploads[-1] == cupy.counts["uploads"]
    rows, totals = engine.transcribe(excerpts(1)), []
    for _ in range(2):  # the first use uploads nothing that the second does not
        cupy.counts.clear()
        engine.recognitions(rows)
        totals.append(cupy.counts["uploads"])
    assert totals[0] == totals[1]


def test_a_fault_in_generation_fails_the_warm_up(on_card, monkeypatch, tmp_path):
    (tmp_path / "fault").touch()
    monkeypatch.setenv("CARD_FAULT", str(tmp_path / "fault"))
    with pytest.raises(RuntimeError, match="illegal memory access"):
        on_card().warm_up(excerpts(1)[0].samples)
