"""OpenVINO GenAI's Whisper pipeline, untouched, behind HTTP, for contenders.py."""

import sys
from queue import SimpleQueue

import av
import numpy as np
import openvino_genai
import uvicorn
from fastapi import FastAPI, UploadFile

folder, threads, workers, port = sys.argv[1:]
idle = SimpleQueue()
for _ in range(int(workers)):
    # Several would otherwise be pinned to the same cores.
    sharing = {"INFERENCE_NUM_THREADS": int(threads), "ENABLE_CPU_PINNING": False}
    settings = sharing if int(workers) > 1 else {}
    idle.put(openvino_genai.WhisperPipeline(folder, "CPU", word_timestamps=True, **settings))
app = FastAPI()


def samples_of(file):
    resampler = av.AudioResampler("flt", "mono", 16_000)
    with av.open(file, "r") as container:
        frames = [part for frame in container.decode(audio=0) for part in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames + resampler.resample(None)])


@app.get("/ready")
def ready():
    return {}


@app.post("/transcribe")
def transcribe(file: UploadFile):
    samples, pipeline = samples_of(file.file), idle.get()
    try:
        result = pipeline.generate(samples, word_timestamps=True)
    finally:
        idle.put(pipeline)
    words = [{"word": w.word, "start": w.start_ts, "end": w.end_ts} for w in result.words or []]
    return {"text": result.texts[0], "segments": [{"words": words}]}


uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")
