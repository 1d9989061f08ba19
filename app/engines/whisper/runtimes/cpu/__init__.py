"""Whisper on a CPU, as ONNX Runtime graphs that are made from a CTranslate2 model.bin."""
