"""Which texts quote each other, or are edits of each other.

Each text names a few of its pieces, evenly spaced, as anchors. Another text that holds most of them holds most of
that text. Runs of words (shingles) show a quotation, and single words an edit. An anchor that many texts hold is a
footer, a template or a common word, and shows nothing.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from shallows import core
from shallows.base.ragged import Indices, offsets_of
from shallows.base.threads import ordered_map, parallel_map
from shallows.selection.word_matrices import incidence
from shallows.text.inputs import Texts
from shallows.text.tokeniser import Tokeniser
from shallows.text.vocabulary import index_distinct, look_up

Splitter = Callable[[Texts], tuple[np.ndarray, Indices]]

LONG_THREAD = 10  # Texts.
_ALL_ANCHORS, _ALL_PAIRS = 2_000_000, 3_000_000  # Shared among the texts, to bound time and memory.
_FEWEST_ANCHORS, _MOST_ANCHORS = 2, 32  # For one text.
_TEXTS_AT_ONCE = 2000
_MOST = 2 / 3
_FEWEST_SHINGLES, _FEWEST_WORDS = 3, 4  # Shared, for a likeness to be more than chance.
_MOST_QUOTERS_OF_PHRASE = 3  # A text of one shingle that more texts hold is something that people say.
_PASSAGE_SHINGLES = 30  # So long a passage is a quotation, however little of either text it is.


class _Anchors(NamedTuple):
    """For each text: how many anchors it has, how many of those are `rare`, and the pieces that each stands for."""

    distinct: Indices
    rare: Indices
    spacing: np.ndarray


def largest_family(texts: int) -> int:
    """How many texts may share a passage before it counts as a template, which new texts will have too."""
    affordable = max(_ALL_PAIRS // max(texts, 1), 3 * LONG_THREAD)
    return int(np.clip(2 * math.sqrt(texts), LONG_THREAD, affordable))


def near_copies(parts: Sequence[Texts], wanted: np.ndarray, threads: int = 1) -> tuple[Indices, Indices]:
    """Pairs of the `wanted` rows, closest first. Rows run on through `parts`."""
    most = min(max(_ALL_ANCHORS // max(len(wanted), 1), _FEWEST_ANCHORS), _MOST_ANCHORS)
    pairs = _pairs(parts, wanted, _shingles, _quotes, most, threads)
    if most >= _FEWEST_WORDS:
        pairs = np.concatenate([pairs, _pairs(parts, wanted, _words, _edits, most, threads)], axis=1)
    return pairs[0], pairs[1]


def _shingles(block: Texts) -> tuple[np.ndarray, Indices]:
    return core.shingles(block.packed)


def _words(block: Texts) -> tuple[np.ndarray, Indices]:
    tokens = block.tokens(Tokeniser())
    return tokens.hashes, tokens.offsets


def _quotes(first: Indices, second: Indices, found: Indices, anchors: _Anchors) -> np.ndarray:
    """Whether the second text holds all of the first, most of it, or a long passage."""
    distinctive = (found > 1) | (np.bincount(first)[first] <= _MOST_QUOTERS_OF_PHRASE)
    whole = (found == anchors.distinct[first]) & distinctive
    mostly = found >= _MOST * anchors.rare[first]
    passage = found * anchors.spacing[first] >= _PASSAGE_SHINGLES
    return whole | ((found >= _FEWEST_SHINGLES) & (mostly | passage))  # type: ignore[no-any-return]


def _edits(first: Indices, second: Indices, found: Indices, anchors: _Anchors) -> np.ndarray:
    """Whether two texts share most of the rare words of each."""
    rare = np.maximum(anchors.rare[first], anchors.rare[second])
    return found >= np.maximum(_MOST * rare, _FEWEST_WORDS)  # type: ignore[no-any-return]


def _pairs(
    parts: Sequence[Texts], wanted: np.ndarray, pieces: Splitter, alike: Callable[..., Any], most: int, threads: int
) -> Indices:
    """Two rows of text numbers: the pairs that are `alike`, given how many of the first's anchors the second holds."""

    def choose(block: Texts) -> tuple[np.ndarray, Indices, np.ndarray]:
        keys, offsets = pieces(block)
        lengths = np.diff(offsets)
        counts = np.minimum(lengths, most)
        text = np.repeat(np.arange(len(block)), counts)
        number = np.arange(len(text)) - offsets_of(counts)[text]
        places = offsets[text] + (2 * number + 1) * lengths[text] // (2 * counts[text])
        return keys[places], counts, lengths / np.maximum(counts, 1)

    def compare(start: int) -> Indices:
        shared = (named[start : start + _TEXTS_AT_ONCE] @ holders).tocoo()
        first = shared.row + start
        possible = (shared.data >= fewest[first]) & (first != shared.col)
        triples = np.stack([first[possible], shared.col[possible], shared.data[possible]], dtype=np.int64)
        return triples[:, alike(*triples, anchors)]  # type: ignore[no-any-return]

    blocks = (block for part in parts for block in part.blocks())
    keys, counts, spacing = map(np.concatenate, zip(*parallel_map(choose, blocks, threads), strict=True))
    index, slots = index_distinct(keys)
    width = int(slots.max(initial=0)) + 1
    named = incidence(slots, offsets_of(counts), width)
    holders, rare = _holders(parts, wanted, pieces, index, width, threads)
    anchors = _Anchors(np.diff(named.indptr), named @ rare, spacing)
    fewest = np.where(wanted, np.minimum(anchors.distinct, 2), most + 1).astype(np.int8)  # Spares most of the work.
    triples = np.hstack(parallel_map(compare, range(0, len(wanted) or 1, _TEXTS_AT_ONCE), threads))
    first, _, found = triples
    return triples[:2, np.lexsort((-found, -found / anchors.rare[first]))]


def _holders(
    parts: Sequence[Texts], wanted: np.ndarray, pieces: Splitter, index: "core.Index", width: int, threads: int
) -> Any:
    """A matrix of which rare anchors are held by which texts, and whether each slot's anchor is rare."""
    from scipy import sparse

    def find(block: Texts) -> Any:
        return incidence(*look_up(index, *pieces(block)).id_lists, width)

    most, totals = largest_family(int(wanted.sum())), np.zeros(width, np.int32)
    kept, start = [], 0
    for held in ordered_map(find, (block for part in parts for block in part.blocks()), threads):
        counted = np.repeat(wanted[start : start + held.shape[0]], np.diff(held.indptr))
        np.add.at(totals, held.indices, counted.astype(np.int32))
        # Dropping what is already common bounds the memory by the number of anchors.
        held.data[~counted | (totals[held.indices] > most)] = 0
        held.eliminate_zeros()
        kept.append(held.copy())
        start += held.shape[0]
    held, rare = sparse.vstack(kept, format="csr"), totals <= most
    held.data *= rare[held.indices]
    held.eliminate_zeros()
    return held.T.tocsr(), rare
