"""Numbers as fastText's command line prints them."""

import sys
from collections.abc import Sequence

import numpy as np


def emit(text: bytes) -> None:
    """Flushed, since a caller may be waiting on this answer before it sends the next line."""
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


def vector_lines(vectors: np.ndarray, names: Sequence[bytes] | None = None) -> bytes:
    layout = b"%.5g " * vectors.shape[1] + b"\n"
    lines = [layout % tuple(vector) for vector in vectors.tolist()]
    return b"".join(lines if names is None else (b"%s %s" % pair for pair in zip(names, lines, strict=True)))
