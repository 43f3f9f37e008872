"""A sentence encoder as a teacher: a logistic head over its vectors, smoothed by the unlabelled rows."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from shallows.base.clock import clock
from shallows.base.ragged import Indices
from shallows.data.examples import Examples
from shallows.models.scorer import Float32
from shallows.text.inputs import Inputs
from shallows.training.teaching.neighbourhood import Neighbourhood, unit
from shallows.training.teaching.pseudo_labels import (
    PseudoLabels,
    Teacher,
    from_probabilities,
    label_matrix,
    label_shares,
    move_towards_shares,
    row_blocks,
)
from shallows.training.teaching.second_opinion import SecondOpinion
from shallows.training.teaching.sentence_cache import CachedVectors

_COST_OF_A_CLASS = 400.0
_HEAD_STEPS = 60
_NEIGHBOURS_SHARE = 0.6  # Of a row's probabilities.
_PULL = 0.5
_STRAY_QUANTILE = 0.02


class EncoderTeacher(Teacher):
    """The encoder sees no label. The head and the second opinion are fitted anew for each set of labels."""

    def __init__(self, vectors: CachedVectors, unlabelled: Inputs, second: SecondOpinion) -> None:
        self.vectors, self.unlabelled, self._second = vectors, unlabelled, second
        with clock.paused():
            self._neighbourhood = Neighbourhood(vectors(unlabelled))

    def texts_per_second(self, inputs: Inputs) -> float:
        return self.vectors.texts_per_second(inputs)

    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        graph = self._neighbourhood
        known, truth = graph.smoothed(self.vectors(labelled.inputs)), label_matrix(labelled.targets)
        head = _fit_head(known, truth, labelled.weights)

        def held_out(trained: Indices, held: Indices) -> Float32:
            own = _fit_head(known[trained], truth[trained], labelled.take(trained).weights)
            return softmax(known[held] @ own, axis=1)  # type: ignore[no-any-return]

        def answer(inputs: Inputs) -> Float32:
            return mixed(inputs, softmax(graph.smoothed(self.vectors(inputs)) @ head, axis=1))

        mixed = self._second.mixer(labelled, held_out)
        # One matrix of rows by labels is changed in place, a block at a time.
        probabilities = graph.smoothed_unlabelled @ head
        rows, labels = probabilities.shape
        for block in row_blocks(rows, labels):
            probabilities[block] = softmax(probabilities[block], axis=1)
        for columns in row_blocks(labels, rows):
            probabilities[:, columns] = graph.spread(probabilities[:, columns], _NEIGHBOURS_SHARE)
        for block in row_blocks(rows, labels):
            probabilities[block] = mixed(self.unlabelled.slice(block.start, block.stop), probabilities[block])
        probabilities[_strays(graph.smoothed_unlabelled, known, truth)] = 0
        move_towards_shares(probabilities, label_shares(labelled), _PULL)
        probabilities **= 2  # Mixing with neighbours flattened them.
        return from_probabilities(probabilities, labelled, answer)


def _strays(unlabelled: Float32, known: Float32, truth: Float32) -> np.ndarray:
    """Rows further from every class than nearly all labelled rows are from the rest of their own."""
    sums, own = truth.T @ known, truth.argmax(axis=1)
    others = sums[own] - truth.max(axis=1, keepdims=True) * known
    cosines = np.einsum("rd,rd->r", known, unit(others))[truth.sum(axis=0)[own] > 1]
    least = np.quantile(cosines, _STRAY_QUANTILE) if len(cosines) else -1
    centres, blocks = unit(sums).T, row_blocks(len(unlabelled), len(sums))
    return np.concatenate([(unlabelled[block] @ centres).max(axis=1) for block in blocks]) < least  # type: ignore[no-any-return]


def _fit_head(vectors: Float32, truth: Float32, weights: np.ndarray | None) -> Float32:
    """Softmax regression. The vectors are centred, and a bias would only learn which classes were labelled most."""
    shares = np.ones(len(truth), np.float32) if weights is None else weights
    shares, penalty = (shares / shares.sum())[:, None], 1 / (_COST_OF_A_CLASS * truth.shape[1])

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        head = flat.reshape(-1, truth.shape[1]).astype(np.float32)
        logs = log_softmax(vectors @ head, axis=1)
        loss = penalty / 2 * np.square(head).sum() - (shares * truth * logs).sum()
        gradient = penalty * head + vectors.T @ (shares * (np.exp(logs) - truth))
        return float(loss), gradient.ravel().astype(np.float64)

    start, limits = np.zeros(vectors.shape[1] * truth.shape[1]), {"maxiter": _HEAD_STEPS, "gtol": 0, "maxcor": 5}
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=limits)
    return found.x.reshape(-1, truth.shape[1]).astype(np.float32)  # type: ignore[no-any-return]
