"""Lists of different lengths, laid end to end without padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows import core

Indices = NDArray[np.int64]
NO_FLOATS = np.empty(0, np.float32)


class Ragged(NamedTuple):
    """List i is ids[offsets[i]:offsets[i + 1]], with one value (a count, say) beside each id."""

    ids: NDArray[np.uint32]
    values: NDArray[np.float32]
    offsets: Indices

    @property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    @property
    def id_lists(self) -> tuple[NDArray[np.uint32], Indices]:
        return self.ids, self.offsets

    def followed_by(self, others: "Ragged") -> "Ragged":
        """Each list, and then the list of the same number among the others."""
        return Ragged(*core.append_lists(self, others))

    def times(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        """Each list's weighted sum of the rows that it names."""
        sums = np.empty((len(self.offsets) - 1, table.shape[1]), np.float32)
        core.weighted_sums(self, table, sums)
        return sums

    def take(self, lists: Indices) -> "Ragged":
        positions, offsets = take_lists(self.offsets, lists)
        return Ragged(self.ids.take(positions), self.values.take(positions), offsets)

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
    def of_dense(matrix: NDArray[np.float32], first: int = 0) -> "Ragged":
        """Every column of each row, numbered from `first`."""
        rows, columns = matrix.shape
        ids = np.tile(np.arange(first, first + columns, dtype=np.uint32), rows)
        return Ragged(ids, matrix.ravel(), columns * np.arange(rows + 1))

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
