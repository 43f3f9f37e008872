"""The table that needs no option."""

from dataclasses import replace

import numpy as np

from shallows.recipes.base import DEFAULT_VECTORS
from shallows.vectors import hub
from shallows.vectors.table import Vectors

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
STAMP = f"{ENCODER} 0"
_SPREAD = 0.35  # About GloVe's, for which the papers chose their learning rates.


def build() -> Vectors:
    notice = f"Downloading the default vectors ({ENCODER}, 90 MB) from Hugging Face; later runs reuse them."
    vectors = hub.read(DEFAULT_VECTORS, hub.download(ENCODER, notice))
    return replace(vectors, matrix=vectors.matrix * np.float32(_SPREAD / vectors.matrix.std()))
