"""The unlabelled rows whose labels would help most: those that a model doubts, and that are unlike each other."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from shallows.base.ragged import Indices
from shallows.models.model import Model
from shallows.text.inputs import Inputs
from shallows.text.tokeniser import Tokeniser

_USUAL_ROWS, _MOST_ROWS = 100, 500
_CANDIDATES_FOR_A_ROW = 5


class ToLabel(NamedTuple):
    """The most useful first."""

    inputs: Inputs
    guesses: list[str]
    confidence: np.ndarray


def rows_to_label(model: Model, pile: Inputs, threads: int) -> ToLabel:
    """About an hour's labelling: a hundred rows, or two for each label."""
    count = min(max(_USUAL_ROWS, 2 * len(model.labels)), _MOST_ROWS, len(pile))
    probabilities = model.predict_proba(pile, threads=threads)
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    candidates = np.argsort(first - second, kind="stable")[: _CANDIDATES_FOR_A_ROW * count]
    chosen = candidates[_varied(_word_vectors(pile.take(candidates)), count)]
    guesses = [str(model.labels[place]) for place in probabilities[chosen].argmax(axis=1)]
    return ToLabel(pile.take(chosen), guesses, first[chosen])


def _varied(vectors: Any, count: int) -> Indices:
    """The rows come most doubtful first. Each pick lowers the worth of the rows that resemble it."""
    rows = vectors.shape[0]
    worth, cosines, chosen = 1 - np.arange(rows) / (2 * rows), (vectors @ vectors.T).toarray(), []
    for _ in range(count):
        chosen.append(best := int(worth.argmax()))
        worth = np.where(worth < 0, worth, worth * np.maximum(1 - cosines[best] ** 2, 0))
        worth[best] = -1
    return np.array(chosen, np.int64)


def _word_vectors(inputs: Inputs) -> Any:
    """TF-IDF, at unit length."""
    _, _, hashes, offsets = inputs.joined().tokens(Tokeniser())
    words, columns = np.unique(hashes, return_inverse=True)
    rows = np.repeat(np.arange(len(inputs)), np.diff(offsets))
    present = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(inputs), len(words))).sign()
    weighted = present @ sparse.diags_array(np.log((1 + len(inputs)) / present.sum(axis=0)))
    return sparse.diags_array(1 / np.sqrt(weighted.power(2).sum(axis=1)).clip(1e-12)) @ weighted
