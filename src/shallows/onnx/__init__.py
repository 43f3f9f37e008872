"""A word-level table as one ONNX graph, from a text's bytes to its probabilities. Behind the `onnx` extra."""

import os

# ONNX Runtime's own builds send telemetry unless this is set when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
