"""The machine: its cores, its GPU, and ONNX graphs that run on either."""
