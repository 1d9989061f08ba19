"""sherpa-onnx's turns and CPU seconds for one file, as JSON. It runs in the peers' environment."""

import json
import sys
import time

import numpy as np
import sherpa_onnx

segmentation, embedding, threshold, samples = sys.argv[1:]
pyannote = sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig(segmentation)
config = sherpa_onnx.OfflineSpeakerDiarizationConfig(
    sherpa_onnx.OfflineSpeakerSegmentationModelConfig(pyannote),
    sherpa_onnx.SpeakerEmbeddingExtractorConfig(embedding),
    sherpa_onnx.FastClusteringConfig(threshold=float(threshold)),
)
diarizer, start = sherpa_onnx.OfflineSpeakerDiarization(config), time.process_time()
turns = diarizer.process(np.load(samples)).sort_by_start_time()
seconds = time.process_time() - start
print(json.dumps([[(it.start, it.end, str(it.speaker)) for it in turns], seconds]))
