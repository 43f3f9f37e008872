"""Variants of short texts, which have too few rare words to be found as near copies.

One pair cannot show whether two short texts are variants or two people's ways of asking one thing. The data as a whole
can: people seldom come as close as a twin, while an augmented text nearly always has one. Where twins are the rule,
even a loose likeness is suspect. That is too strict to split by, so it only marks rows afterwards.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from shallows.base.ragged import offsets_of
from shallows.selection.copies import distinct_texts
from shallows.selection.word_matrices import tfidf
from shallows.text.inputs import Inputs
from shallows.text.tokeniser import Tokeniser

_TWIN, _LOOSE = 0.85, 0.4  # Cosines between texts' words, weighted by rarity.
_MOST_TOKENS = 50  # A longer text has rare words enough.
_FEWEST_TEXTS, _MOST_TEXTS = 30, 100_000
_PROBES = 200  # Held-out texts that show what is usual.
_PAIRS_AT_ONCE = 2_000_000


def variant_rows(held: Inputs, seen: Sequence[Inputs], threads: int = 1) -> np.ndarray:
    """Whether each held-out row is loosely like a `seen` text, in data where most short texts have a twin."""
    parts, marked = [*seen, held], np.zeros(len(held), np.bool_)
    if sum(map(len, parts)) > _MOST_TEXTS:
        return marked
    firsts, codes = distinct_texts(parts, threads)
    vectors, start = _word_vectors(parts, firsts), len(codes) - len(held)
    asked = np.intersect1d(codes[start:], np.flatnonzero(np.diff(vectors.indptr)))
    if len(asked) < _FEWEST_TEXTS:
        return marked
    # Texts are in the order of their hashes, so the first few are a fair sample.
    if np.median(_nearest(vectors, asked[:_PROBES], np.arange(len(firsts)))) < _TWIN:
        return marked
    return np.isin(codes[start:], asked[_nearest(vectors, asked, np.flatnonzero(firsts < start)) >= _LOOSE])


def _word_vectors(parts: Sequence[Inputs], rows: np.ndarray) -> Any:
    """A long text gets none, and nor does a reply that quotes: near copies find both, and a quotation is no twin."""
    words, counts = [], []
    for block in (block for part in parts for block in part.joined().blocks()):
        tokens = block.tokens(Tokeniser())
        lengths = np.diff(tokens.offsets)
        wanted = (lengths <= _MOST_TOKENS) & ~np.array(pc.match_substring(block.array, ">").to_pylist(), np.bool_)
        words.append(tokens.hashes[np.repeat(wanted, lengths)])
        counts.append(lengths * wanted)
    return tfidf(np.concatenate(words), offsets_of(np.concatenate(counts)), rows)


def _nearest(vectors: Any, asked: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The cosine of each `asked` text with the most like of the others `among`."""
    columns = vectors[among].T.tocsr()
    step = max(_PAIRS_AT_ONCE // max(len(among), 1), 1)
    nearest = []
    for own in np.split(asked, range(step, len(asked), step)):
        cosines = (vectors[own] @ columns).toarray()
        nearest.append(cosines.max(axis=1, initial=0, where=own[:, None] != among))
    return np.concatenate(nearest)
