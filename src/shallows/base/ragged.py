"""Lists of different lengths, laid end to end without padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


class Ragged(NamedTuple):
    """List i is ids[offsets[i]:offsets[i + 1]], with one value (a count, say) beside each id."""

    ids: NDArray[np.uint32]
    values: NDArray[np.float32]
    offsets: Indices

    @property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    def take(self, lists: Indices) -> "Ragged":
        positions, offsets = take_lists(self.offsets, lists)
        return Ragged(self.ids[positions], self.values[positions], offsets)

    def shifted(self, first: int) -> "Ragged":
        """With ids that count from `first`."""
        return self._replace(ids=self.ids + np.uint32(first))

    @staticmethod
    def of_matrix(matrix: np.ndarray) -> "Ragged":
        """Each row's non-zero columns."""
        rows, columns = np.nonzero(matrix)
        offsets = offsets_of(np.bincount(rows, minlength=len(matrix)))
        return Ragged(columns.astype(np.uint32), matrix[rows, columns].astype(np.float32), offsets)

    @staticmethod
    def join(parts: Sequence["Ragged"]) -> "Ragged":
        return Ragged(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.values for part in parts]),
            join_offsets([part.offsets for part in parts]),
        )


def offsets_of(lengths: NDArray[np.integer] | Sequence[int]) -> Indices:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def join_offsets(parts: Sequence[Indices]) -> Indices:
    return offsets_of(np.concatenate([np.diff(part) for part in parts]))


def take_lists(offsets: Indices, lists: Indices) -> tuple[Indices, Indices]:
    """The positions of the chosen lists' items, and the offsets that they have once gathered."""
    lengths = offsets[lists + 1] - offsets[lists]
    gathered = offsets_of(lengths)
    return np.repeat(offsets[lists] - gathered[:-1], lengths) + np.arange(gathered[-1]), gathered
