"""Texts as sparse rows, whose products say how much two of them share."""

from typing import Any

import numpy as np

from shallows.base.ragged import Indices


def incidence(slots: np.ndarray, offsets: Indices, width: int) -> Any:
    """A row for each text, with a one in each of its `slots`."""
    from scipy import sparse

    index = np.int32 if width < 1 << 31 else np.int64
    ones = np.ones(len(slots), np.int8)
    matrix = sparse.csr_array((ones, slots.astype(index), offsets.astype(index)), (len(offsets) - 1, width))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def tfidf(words: np.ndarray, offsets: Indices, rows: Indices) -> Any:
    """For each of `rows`, its words' inverse document frequencies among those rows, at unit length."""
    distinct, columns = np.unique(words, return_inverse=True)
    vectors = incidence(columns, offsets, len(distinct))[rows].astype(np.float64)
    vectors.data[:] = np.log((len(rows) + 1) / np.bincount(vectors.indices)[vectors.indices])
    vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(axis=1)), np.diff(vectors.indptr))
    return vectors
