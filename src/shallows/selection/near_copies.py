"""Which texts nearly copy or quote each other, in time that grows with the number of words.

Each text names a few of its shingles, evenly spaced, as anchors. Another text that holds most of them holds most
of that text. An anchor that many texts hold is a footer, a template or a turn of phrase, and shows nothing.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from shallows.base.ragged import Indices, offsets_of
from shallows.base.threads import ordered_map
from shallows.kernels.shingles import find_keys, place_keys, shingle
from shallows.text.inputs import Texts
from shallows.text.tokeniser import Tokeniser

_ALL_ANCHORS = 2_000_000  # Shared among the texts, to bound memory.
_FEWEST_ANCHORS, _MOST_ANCHORS = 2, 32  # For one text.
_FEWEST_SHARED_ANCHORS = 3
_MOST_QUOTERS_OF_PHRASE = 3  # A text of one shingle that more texts hold is something that people say.
_COPIED_SHARE, _FEWEST_COPIED_SHINGLES = 0.5, 7
_PASSAGE_SHINGLES = 30  # So long a passage is a quotation, however little of either text it is.


def longest_thread(texts: int) -> int:
    """How many texts may share a passage before it counts as a template, which new texts will have too."""
    return min(max(texts // 100, 10), 30)


def near_copies(parts: Sequence[Texts], counts: Indices, threads: int = 1) -> tuple[Indices, Indices]:
    """Pairs of rows, closest first, in which the second holds much of the first. Rows run on through `parts`.

    `counts` says how many texts each row stands for. A row that stands for none is passed over.
    """
    texts = int(np.count_nonzero(counts))
    keys, anchors, shingles = _anchors(
        parts, min(max(_ALL_ANCHORS // len(counts), _FEWEST_ANCHORS), _MOST_ANCHORS), threads
    )
    table = np.zeros(2 * len(keys) + 1, np.uint64)
    named = _incidence(place_keys(keys, table), offsets_of(anchors), len(table))
    held, rare = _holders(parts, counts, table, longest_thread(texts), threads)
    shared = (named @ held.T).tocoo()
    others = (shared.row != shared.col) & (counts[shared.row] > 0)
    first, second, found = shared.row[others], shared.col[others], shared.data[others]

    distinct = np.diff(named.indptr)[first]
    share = found / (named @ rare)[first]
    copied = found * shingles[first] / anchors[first]
    whole = (found == distinct) & ((found > 1) | (np.bincount(first)[first] <= _MOST_QUOTERS_OF_PHRASE))
    mostly = (share == 1) | (share >= _COPIED_SHARE) & (copied >= _FEWEST_COPIED_SHINGLES)
    partly = (found >= _FEWEST_SHARED_ANCHORS) & (mostly | (copied >= _PASSAGE_SHINGLES))
    close = np.flatnonzero(whole | partly)
    close = close[np.argsort(-(share * copied)[close], kind="stable")]
    return first[close].astype(np.int64), second[close].astype(np.int64)


def _blocks(parts: Sequence[Texts]) -> Iterator[Texts]:
    return (block for part in parts for block in part.blocks())


def _shingles(block: Texts) -> tuple[np.ndarray, Indices]:
    return shingle(*block.tokens(Tokeniser()))


def _anchors(parts: Sequence[Texts], most: int, threads: int) -> list[np.ndarray]:
    """The anchors' keys; and for each text, its numbers of anchors and of shingles."""

    def choose(block: Texts) -> tuple[np.ndarray, Indices, Indices]:
        keys, offsets = _shingles(block)
        shingles = np.diff(offsets)
        anchors = np.minimum(shingles, most)
        text = np.repeat(np.arange(len(block)), anchors)
        number = np.arange(len(text)) - offsets_of(anchors)[text]
        return keys[offsets[text] + (2 * number + 1) * shingles[text] // (2 * anchors[text])], anchors, shingles

    return [np.concatenate(column) for column in zip(*ordered_map(choose, _blocks(parts), threads), strict=True)]


def _holders(parts: Sequence[Texts], counts: Indices, table: np.ndarray, most: int, threads: int) -> tuple[Any, Any]:
    """A matrix of which texts hold which rare anchors, and whether each slot's anchor is rare."""
    from scipy import sparse

    def find(block: Texts) -> Any:
        return _incidence(*find_keys(*_shingles(block), table), len(table))

    holders, kept, start = np.zeros(len(table), np.int32), [], 0
    for held in ordered_map(find, _blocks(parts), threads):
        weights = np.repeat(counts[start : start + held.shape[0]], np.diff(held.indptr)).astype(np.int32)
        np.add.at(holders, held.indices, weights)
        # Dropping what is already common bounds the memory by the number of anchors.
        held.data[(weights == 0) | (holders[held.indices] > most)] = 0
        held.eliminate_zeros()
        kept.append(held.copy())
        start += held.shape[0]
    held, rare = sparse.vstack(kept, format="csr"), holders <= most
    held.data *= rare[held.indices]
    held.eliminate_zeros()
    return held, rare


def _incidence(slots: np.ndarray, offsets: Indices, width: int) -> Any:
    """A row for each text, with a one in each of its slots."""
    from scipy import sparse

    index = np.int32 if width < 1 << 31 else np.int64
    ones = np.ones(len(slots), np.int8)
    matrix = sparse.csr_array((ones, slots.astype(index), offsets.astype(index)), (len(offsets) - 1, width))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
