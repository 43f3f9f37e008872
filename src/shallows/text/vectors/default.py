"""The table that needs no option: the input table of a small sentence encoder. docs/vectors.md says why."""

from dataclasses import replace

import numpy as np

from shallows.text.vectors import DEFAULT_VECTORS, hub
from shallows.text.vectors.table import Vectors

ENCODER = "intfloat/e5-small-v2"
REVISION = "ffb93f3bd4047442299a41ebb6fa998a38507c52"
STAMP = f"{ENCODER} {REVISION}"
_SPREAD = 0.35  # About GloVe's, for which the papers chose their learning rates.


def build() -> Vectors:
    notice = f"Downloading the default vectors ({ENCODER}, 130 MB) from Hugging Face; later runs reuse them."
    vectors = hub.read(DEFAULT_VECTORS, hub.download(ENCODER, REVISION, notice))
    return replace(vectors, matrix=vectors.matrix * np.float32(_SPREAD / vectors.matrix.std()))
