"""The sketch by which a model recognises the rows that it was trained on."""

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.threads import parallel_map
from shallows.models.key_filter import KeyFilter, Keys
from shallows.text.inputs import Inputs

# Three bytes a row mistake one new row in 25,000 for an old one. Many rows get fewer bits, down to one row in seven.
_MOST_BITS_PER_ROW, _FEWEST_BITS_PER_ROW = 24, 4
_ROOMY_BITS = 8 << 18


def sketch_rows(inputs: Inputs, threads: int = 1) -> KeyFilter:
    bits_per_row = min(max(_ROOMY_BITS / max(len(inputs), 1), _FEWEST_BITS_PER_ROW), _MOST_BITS_PER_ROW)
    return KeyFilter.of(_row_keys(inputs, threads), bits_per_row)


def recognised(sketch: KeyFilter, inputs: Inputs) -> NDArray[np.bool_]:
    """Every training row, and a few others. Chance picks those, so the rest are a fair sample of the unseen."""
    return sketch.has(_row_keys(inputs, 1))


def share_seen(sketch: KeyFilter, share_unrecognised: float) -> float:
    """Allowing for the new rows that the sketch mistakes for old ones."""
    return max(1 - share_unrecognised / (1 - sketch.false_rate), 0.0) if share_unrecognised else 1.0


def _row_keys(inputs: Inputs, threads: int) -> Keys:
    def block_keys(block: Inputs) -> Keys:
        texts = block.joined()
        return core.text_keys(texts.packed)

    return np.concatenate(parallel_map(block_keys, inputs.blocks(), threads))
