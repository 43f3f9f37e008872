"""A word-level table as one ONNX graph, from a text's bytes to its probabilities. Behind the `onnx` extra."""
