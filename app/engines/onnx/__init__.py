"""CTC and transducer models on ONNX Runtime, through onnx-asr: GigaAM and Parakeet."""
