import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ctranslate2
import pytest
from huggingface_hub import snapshot_download
from rapidfuzz.distance import Levenshtein
from safetensors.numpy import load_file, save_file

from app.audio.recording import read_samples
from app.core.errors import InvalidOption, SetupError
from app.core.options import Options
from app.engines.base import Excerpt
from app.engines.whisper import checkpoint, convert
from app.engines.whisper.calibration import find_calibration
from app.engines.whisper.checkpoint import locate
from app.engines.whisper.engine import WhisperEngine
from app.engines.whisper.weights import Weights
from app.pipeline.repair.effort import Effort
from app.worker.client import Worker
from tests.speech import SENTENCES, plain


def load(settings, model, **changes):
    return WhisperEngine(settings.model_copy(update={"model": str(model), "threads": 1, **changes}))


def text_of(engine, clip):
    [result] = engine.recognise([Excerpt(read_samples(clip), Options(), None)])
    return plain("".join(word.text for word in result.words))


@pytest.fixture
def fine_tune(tmp_path):
    """A Transformers folder whose weights are near tiny's, and which lists no alignment heads."""
    source = snapshot_download(
        "openai/whisper-tiny", allow_patterns=["*.json", "model.safetensors"]
    )
    folder = shutil.copytree(source, tmp_path / "whisper-tiny")
    (folder / "generation_config.json").unlink()
    weights = load_file(folder / "model.safetensors")
    weights["model.decoder.layers.1.encoder_attn.q_proj.weight"] *= 1.02
    save_file(weights, folder / "model.safetensors")
    return folder


def test_a_fine_tune_gets_default_heads_and_the_standard_method(
    settings, fine_tune, clip, tmp_path, caplog
):
    engine = load(settings, fine_tune, cache_dir=tmp_path / "cache")
    assert "no alignment_heads" in caplog.text
    assert engine.accept(Options(), False) == "standard"
    assert text_of(engine, clip) == plain(" ".join(SENTENCES[:2]))
    with pytest.raises(InvalidOption, match="saidwhen calibrate"):
        engine.accept(Options(alignment="calibrated"), False)


@pytest.mark.parametrize("compute_type", ["int8", "float16", "float32"])
def test_the_calibration_is_found_by_weights_at_any_precision(settings, compute_type):
    weights = Weights(locate("tiny", compute_type, settings.cache_dir) / "model.bin")
    assert find_calibration(weights.fingerprint(), settings.data_dir)


def test_a_ctranslate2_folder_loads_as_it_is(settings, clip, tmp_path):
    folder = shutil.copytree(locate("tiny", "float16", settings.cache_dir), tmp_path / "mine")
    engine = load(settings, folder, cache_dir=tmp_path / "cache")
    assert text_of(engine, clip) == plain(" ".join(SENTENCES[:2]))
    assert engine.accept(Options(), False) == "calibrated"
    assert not (tmp_path / "cache").exists()


def test_a_ctranslate2_folder_with_no_alignment_heads(settings, clip, tmp_path, caplog):
    folder = shutil.copytree(locate("tiny", "int8", settings.cache_dir), tmp_path / "old")
    config = json.loads((folder / "config.json").read_bytes())
    del config["alignment_heads"]
    (folder / "config.json").write_text(json.dumps(config))
    options = Options(beam_size=2, alignment="standard")
    excerpt = Excerpt(
        read_samples(clip), options, "en", plan=Effort(options, lambda _: [("en", 1)])
    )
    [result] = load(settings, folder).recognise([excerpt])
    assert "no alignment_heads" in caplog.text
    assert plain("".join(word.text for word in result.words)) == plain(" ".join(SENTENCES[:2]))


def test_an_english_only_model(settings, clip):
    engine = load(settings, "openai/whisper-tiny.en")
    assert Levenshtein.distance(text_of(engine, clip), plain(" ".join(SENTENCES[:2]))) <= 1
    for options in (Options(language="de"), Options(task="translate")):
        with pytest.raises(InvalidOption, match="multilingual"):
            engine.accept(options, False)


def test_conversion_survives_an_interruption_and_happens_once(tmp_path, monkeypatch):
    calls, real = [], convert.convert

    def interrupted_at_first(source, target, quantization):
        calls.append(target)
        if len(calls) == 1:
            (target / "model.bin").write_bytes(b"half")
            raise KeyboardInterrupt
        real(source, target, quantization)

    monkeypatch.setattr(convert, "convert", interrupted_at_first)
    with pytest.raises(KeyboardInterrupt):
        locate("tiny", "int8", tmp_path)
    with ThreadPoolExecutor() as pool:
        [folder] = set(pool.map(lambda _: locate("tiny", "int8", tmp_path), range(3)))
    assert len(calls) == 2
    assert json.loads((folder / "config.json").read_bytes())["alignment_heads"]
    monkeypatch.setattr(checkpoint, "download", None)  # no network from here on
    assert locate("openai/whisper-tiny", "int8", tmp_path) == folder


def test_a_missing_model_is_one_line_that_names_it():
    command = [sys.executable, "-m", "app.cli", "serve", "--model", "nobody/nothing"]
    run = subprocess.run(
        command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True
    )
    assert run.returncode == 1
    assert "Could not download nobody/nothing" in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr


@pytest.mark.skipif(ctranslate2.get_cuda_device_count() > 0, reason="there is a GPU")
def test_cuda_without_a_gpu_fails_at_start_up(settings):
    with Worker(settings.model_copy(update={"device": "cuda"})) as worker:
        with pytest.raises(SetupError, match=r"no GPU.*--device cpu"):
            worker.started.result()
        assert not worker.is_ready
