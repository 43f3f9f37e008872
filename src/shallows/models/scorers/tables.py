"""Rows of a wide table, as floats or in a quarter of the space."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, require_shape
from shallows.models.scorer import Float32

Ids = NDArray[np.uint32]


class StoredRows(Part, ABC):
    values: np.ndarray

    @abstractmethod
    def fill(self, vectors: Float32, rows: Ids, first: int) -> None:
        """These are rows `first` and on of a table. Write vectors[i] wherever rows[i] is one of them."""


@dataclass(frozen=True, eq=False)
class FloatRows(StoredRows, kind="float-rows"):
    """Row i is values[i]."""

    values: Float32

    def __post_init__(self) -> None:
        require_shape("values", self.values, None, None)

    def fill(self, vectors: Float32, rows: Ids, first: int) -> None:
        here = (rows >= first) & (rows < first + len(self.values))
        vectors[here] = self.values[rows[here] - first]


@dataclass(frozen=True, eq=False)
class ByteRows(StoredRows, kind="byte-rows"):
    """Row i is values[i] · scales[i]."""

    values: NDArray[np.int8]
    scales: Float32

    def __post_init__(self) -> None:
        require_shape("values", self.values, None, None)
        require_shape("scales", self.scales, len(self.values))

    def fill(self, vectors: Float32, rows: Ids, first: int) -> None:
        core.decode_rows(self.values, self.scales, rows, first, vectors)


def stored(matrix: Float32, quantise: bool) -> StoredRows:
    """A copy of `matrix`. Quantising moves a value by at most 1/254 of its row's largest."""
    if not quantise:
        return FloatRows(matrix.copy())
    scales = np.maximum(matrix.max(axis=1, initial=1e-30), -matrix.min(axis=1, initial=0)) / np.float32(127)
    codes = np.empty(matrix.shape, np.int8)
    core.encode_rows(matrix, scales, codes)
    return ByteRows(codes, scales)
