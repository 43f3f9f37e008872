"""Ragged lists as the rectangles that PyTorch wants, with little padding."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallows.base.ragged import Indices

_SHORTEST_SHARE = 0.6
_SORTED_BATCHES = 50  # Sorting all rows at once would give every epoch nearly the same batches.
_CHEAP_PADDING = 128  # Places that cost less to pad than another batch would to start.


def places_in_a_batch(device: Any) -> int:
    """For a transformer that predicts. On a CPU, a batch should stay in cache."""
    return 1024 if device.type == "cpu" else 16_384


def similar_lengths(lengths: Indices, most_places: int) -> Iterator[Indices]:
    """The lists that are not empty, longest first, in batches that fill about `most_places` once padded."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        longest = lengths[order[0]]
        rest = lengths[order[: max(most_places // longest, 1)]]
        count = np.count_nonzero((rest >= _SHORTEST_SHARE * longest) | (np.cumsum(longest - rest) <= _CHEAP_PADDING))
        yield order[:count]
        order = order[count:]


def shuffled_batches(lengths: Indices, size: int, random: np.random.Generator) -> list[Indices]:
    """An epoch's batches of the lists that are not empty. Each holds similar lengths, and they come in random order."""
    order, batches = random.permutation(np.flatnonzero(lengths)), []
    for start in range(0, len(order), _SORTED_BATCHES * size):
        some = order[start : start + _SORTED_BATCHES * size]
        batches += np.split(some[np.argsort(lengths[some], kind="stable")], range(size, len(some), size))
    return [batches[place] for place in random.permutation(len(batches))]


def padded_positions(offsets: Indices, lists: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    """A row for each of `lists` with the positions of its items (0 in the padding), and which are real."""
    lengths = offsets[lists + 1] - offsets[lists]
    steps = np.arange(lengths.max())
    real = steps < lengths[:, None]
    return np.where(real, offsets[lists, None] + steps, 0), real
