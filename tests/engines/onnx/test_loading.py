import logging
from fnmatch import fnmatch
from inspect import signature

import huggingface_hub
import onnxruntime
import pytest
from onnx_asr.loader import create_asr_resolver
from onnx_asr.resolver import model_repos

from app.core.errors import SetupError
from app.core.settings import Settings
from app.engines import load_engine
from app.engines.onnx import runtime
from app.engines.onnx.catalogue import VARIANTS, locate
from app.hardware import cuda
from tests.engines.onnx.tones import write_model

CTC, RNNT = "gigaam-v3-ctc", "gigaam-v3-rnnt"


def test_repositories_are_those_of_onnx_asr():
    for name, variant in VARIANTS.items():
        assert variant.repository == model_repos.get(name, model_repos.get(f"nemo-{name}"))


@pytest.mark.parametrize(("compute_type", "suffix"), [(None, ""), ("int8", ".int8")])
def test_a_name_downloads_only_its_own_files(tmp_path, monkeypatch, compute_type, suffix):
    for name in VARIANTS:
        for each in ("", ".int8") if "gigaam-v3" in name else ():
            write_model(tmp_path, name, each)

    def snapshot(repository, allow_patterns, **_):
        assert repository == "istupakov/gigaam-v3-onnx"
        for file in tmp_path.iterdir():
            if not any(fnmatch(file.name, pattern) for pattern in allow_patterns):
                file.unlink()
        return tmp_path

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    assert load_engine(Settings(model=CTC, device="cpu", compute_type=compute_type)).name == CTC
    assert {file.name for file in tmp_path.iterdir()} == {f"v3_ctc{suffix}.onnx", "v3_vocab.txt"}


@pytest.mark.parametrize("name", VARIANTS)
def test_file_names_and_the_one_private_method_are_still_onnx_asrs(name):
    theirs = create_asr_resolver(name if "gigaam" in name else f"nemo-{name}").model_type
    assert issubclass(theirs, VARIANTS[name].loader)
    assert list(signature(theirs._encode).parameters) == ["self", "features", "features_lens"]
    for precision in None, "int8":
        ours, patterns = VARIANTS[name].file_names(precision), theirs._get_model_files(precision)
        assert ours.keys() == patterns.keys()
        assert all(fnmatch(ours[role], patterns[role]) for role in ours)


def test_a_failed_download_is_one_line_that_names_the_repository(monkeypatch):
    def snapshot(*_, **__):
        raise OSError("no route\nand a long story")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    with pytest.raises(SetupError, match=r"^Could not download istupakov/gigaam-v3-onnx.*route\Z"):
        load_engine(Settings(model=RNNT))


def test_a_folder_of_several_models_needs_a_name(tmp_path):
    for name in CTC, RNNT, "gigaam-v2-ctc":
        write_model(tmp_path, name)
    with pytest.raises(SetupError, match=f"holds several models.*@{tmp_path}"):
        load_engine(Settings(model=str(tmp_path)))
    _, files = locate(f"{CTC}@{tmp_path}", int8=False)
    assert files == {"model": tmp_path / "v3_ctc.onnx", "vocab": tmp_path / "v3_vocab.txt"}


def test_a_folder_gives_the_precision_that_it_has(tmp_path):
    write_model(tmp_path, CTC, ".int8")
    assert locate(str(tmp_path), int8=False)[1]["model"].name == "v3_ctc.int8.onnx"


def test_a_missing_file_is_named(tmp_path):
    (write_model(tmp_path, RNNT) / "v3_rnnt_joint.onnx").unlink()
    with pytest.raises(SetupError, match=r"lacks v3_rnnt_joint\.onnx"):
        load_engine(Settings(model=str(tmp_path)))


@pytest.mark.parametrize("model", ["gigaam", "gigaam-v4-ctc", "ai-sage/GigaAM-v3"])
def test_an_unknown_name_lists_the_known(model):
    with pytest.raises(SetupError, match="gigaam-v3-e2e-rnnt"):
        load_engine(Settings(model=model))


@pytest.fixture
def gpu(monkeypatch):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("needs the CPU build of ONNX Runtime")
    monkeypatch.setattr(runtime, "choose_device", lambda _: "cuda")
    cuda.onnx_obstacle.cache_clear()
    yield
    cuda.onnx_obstacle.cache_clear()


def test_a_gpu_without_the_gpu_build(gpu, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        load_engine(Settings(model=str(write_model(tmp_path, CTC)), device="cuda"))
    assert "runs on the CPU" in caplog.text and "onnxruntime-gpu" in caplog.text


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_build_that_cannot_start_cuda_names_the_driver(gpu, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    assert "driver 580" in cuda.onnx_obstacle()
