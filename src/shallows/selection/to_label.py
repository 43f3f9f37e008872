"""The unlabelled rows whose labels would help most: those that a model doubts, and that are unlike each other.

Hard rows would make any score too low and any threshold too high, so some ordinary rows go with them, to set those.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.ragged import Indices
from shallows.data.examples import Targets
from shallows.models.model import Model, scores_of
from shallows.selection.cells import spelled
from shallows.selection.copies import text_hashes
from shallows.selection.word_matrices import tfidf
from shallows.text.inputs import Inputs
from shallows.text.tokeniser import Tokeniser
from shallows.training.run import Run

_USUAL_ROWS, _MOST_ROWS = 100, 500
_CANDIDATES_FOR_A_ROW = 5
_ROWS_FOR_AN_ORDINARY_ONE = 5


class ToLabel(NamedTuple):
    """The most useful first. `records` has the columns that the rows had in their source, where those are known."""

    inputs: Inputs
    guesses: list[str]
    confidence: np.ndarray | None
    is_hard: np.ndarray
    records: pa.Table | None = None


def rows_to_label(model: Model, unlabelled: Inputs, run: Run) -> ToLabel:
    """About an hour's labelling: a hundred rows, or two for each label."""
    count = min(max(_USUAL_ROWS, 2 * len(model.labels)), _MOST_ROWS, len(unlabelled))
    # The ordinary rows are spread evenly, so that a file which is only partly filled in has its share of them.
    is_hard = np.arange(1, count + 1) % _ROWS_FOR_AN_ORDINARY_ONE > 0
    chosen = np.empty(count, np.int64)
    chosen[~is_hard] = run.random().choice(len(unlabelled), count - is_hard.sum(), replace=False)
    others = np.setdiff1d(np.arange(len(unlabelled)), chosen[~is_hard])
    chosen[is_hard] = others[most_useful(model, unlabelled.take(others), int(is_hard.sum()), run.threads)]
    inputs = unlabelled.take(chosen)
    values, probabilities, _ = model.decision.outcome(scores_of(model, inputs, run.threads))
    guesses = spelled(Targets(model.task, tuple(model.labels), values))
    if probabilities is None:
        return ToLabel(inputs, guesses, None, is_hard)
    if model.task == "multi-label":  # That of the label which it is least sure of, either way.
        return ToLabel(inputs, guesses, np.maximum(probabilities, 1 - probabilities).min(axis=1), is_hard)
    return ToLabel(inputs, guesses, probabilities.max(axis=1), is_hard)


def most_useful(model: Model, unlabelled: Inputs, count: int, threads: int) -> Indices:
    """The places of `count` rows, or of all, the most useful first."""
    sureness = np.concatenate([_sureness(model, block, threads) for block in unlabelled.blocks()])
    candidates = np.argsort(sureness, kind="stable")[: _CANDIDATES_FOR_A_ROW * count]
    tokens = unlabelled.take(candidates).joined().tokens(Tokeniser())
    vectors = tfidf(tokens.hashes, tokens.offsets, np.arange(len(candidates)))
    return candidates[_varied(vectors, min(count, len(candidates)))]


def _sureness(model: Model, inputs: Inputs, threads: int) -> np.ndarray:
    """How far each row is from another answer. A score shows no doubt, so its rows come in an arbitrary order."""
    probabilities = model.decision.outcome(scores_of(model, inputs, threads)).probabilities
    if probabilities is None:
        return text_hashes(inputs)
    if model.task == "multi-label":
        return np.abs(probabilities - 0.5).min(axis=1)  # type: ignore[no-any-return]
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return first - second  # type: ignore[no-any-return]


def _varied(vectors: Any, count: int) -> Indices:
    """The rows come most doubtful first. Each pick lowers the worth of the rows that resemble it."""
    rows = vectors.shape[0]
    worth = 1 - np.arange(rows) / (2 * rows)
    cosines = (vectors @ vectors.T).toarray()
    chosen = []
    for _ in range(count):
        best = int(worth.argmax())
        chosen.append(best)
        worth = np.where(worth < 0, worth, worth * np.maximum(1 - cosines[best] ** 2, 0))
        worth[best] = -1
    return np.array(chosen, np.int64)
