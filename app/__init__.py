"""saidwhen: a transcription service that tells exactly when each word was said."""

import os

# ONNX Runtime would report to its makers, and keep a device id in the user's home. It reads this
# once, as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
