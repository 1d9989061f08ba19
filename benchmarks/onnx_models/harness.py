"""Runs the whole pipeline in this process, for a model that no server can be asked to load."""

from app.core.options import Options
from app.core.settings import Settings
from app.core.task import Task
from app.engines.onnx.engine import OnnxEngine
from app.engines.scheduler import Scheduler, Ticket
from app.pipeline.file import Pipeline
from benchmarks.onnx_models import wav2vec2


def load(model, scratch, compute_type=None):
    """A scheduler for `wav2vec2`, which is exported into `scratch`, or for a served model."""
    settings = Settings(device="cpu", compute_type=compute_type)
    if model != "wav2vec2":
        return Scheduler(OnnxEngine.load(model, settings))
    files = wav2vec2.export(scratch)
    return Scheduler(OnnxEngine(model, wav2vec2.WAV2VEC2, files, settings, cuda=False))


def transcribe(scheduler, path, text=None, **options):
    *_, done = Pipeline(Task(path, Options(**options), text), scheduler, Ticket(), Settings()).run()
    return done.transcript
