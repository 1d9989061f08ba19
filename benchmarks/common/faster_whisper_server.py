"""faster-whisper, untouched, behind HTTP, for contenders.py."""

import sys

import av
import uvicorn
from fastapi import FastAPI, UploadFile
from faster_whisper import BatchedInferencePipeline, WhisperModel

# faster-whisper passes an argument that PyAV 19 no longer takes.
_open = av.open
av.open = lambda *arguments, metadata_errors=None, **keywords: _open(*arguments, **keywords)

folder, device, compute_type, threads, workers, port = sys.argv[1:]
model = WhisperModel(
    folder, device, compute_type=compute_type, cpu_threads=int(threads), num_workers=int(workers)
)
app = FastAPI()


@app.get("/ready")
def ready():
    return {}


@app.post("/transcribe")
def transcribe(file: UploadFile, batched: bool, beam_size: int):
    runner = BatchedInferencePipeline(model) if batched else model
    segments, info = runner.transcribe(file.file, beam_size=beam_size, word_timestamps=True)
    segments = list(segments)
    return {
        "text": "".join(segment.text for segment in segments),
        "language": info.language,
        "segments": [
            {"words": [{"word": w.word, "start": w.start, "end": w.end} for w in segment.words]}
            for segment in segments
        ],
    }


uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")
