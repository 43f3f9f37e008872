"""A sentence encoder as a teacher: a logistic head over its vectors, smoothed by the unlabelled rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, softmax

from shallows.base.clock import clock
from shallows.base.ragged import Indices
from shallows.data.descriptions import Descriptions
from shallows.data.examples import Examples
from shallows.models.scorer import Float32
from shallows.text.conversion import as_texts
from shallows.text.inputs import Inputs
from shallows.training.teaching.neighbourhood import Neighbourhood, unit
from shallows.training.teaching.prototypes import PULL_WITHOUT_LABELS, prototypes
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
_OUTLIER_QUANTILE = 0.02
_ROWS_OF_A_PROTOTYPE = 6.0
_BIAS = 3.0  # As a constant input, which is large so that the penalty hardly holds it back.
_SHARPNESS = 2.0

Answer = Callable[[Inputs], Float32]


class _Rows(NamedTuple):
    """What a head is fitted to."""

    vectors: Float32
    truth: Float32
    weights: np.ndarray


class EncoderTeacher(Teacher):
    """The encoder sees no label. The head and the second opinion are fitted anew for each set of labels."""

    def __init__(
        self,
        vectors: CachedVectors,
        unlabelled: Inputs,
        second: SecondOpinion,
        descriptions: Descriptions | None = None,
    ) -> None:
        self.vectors = vectors
        self.unlabelled = unlabelled
        self._second = second
        self._descriptions = descriptions
        with clock.paused():
            self._graph = Neighbourhood(vectors(unlabelled))

    def texts_per_second(self, inputs: Inputs) -> float:
        return self.vectors.texts_per_second(inputs)

    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        if labelled.targets.exclusive:
            probabilities, answer = self._one_label(labelled)
            return from_probabilities(probabilities, labelled, answer)
        probabilities, answer = self._several_labels(labelled) if len(labelled) else self._nearest_labels(labelled)
        targets = replace(labelled.targets, values=probabilities >= 0.5, soft=probabilities)
        return PseudoLabels(np.arange(len(probabilities)), targets, answer)

    def _one_label(self, labelled: Examples) -> tuple[Float32, Answer]:
        graph, rows = self._graph, self._rows(labelled)
        head = _fit_head(rows)

        def held_out(trained: Indices, held: Indices) -> Float32:
            own = _fit_head(self._rows(labelled.take(trained), rows.vectors[trained]))
            return softmax(rows.vectors[held] @ own, axis=1)  # type: ignore[no-any-return]

        def answer(inputs: Inputs) -> Float32:
            return mixed(inputs, softmax(graph.smoothed(self.vectors(inputs)) @ head, axis=1))

        # A table would vote against any label that has only a description.
        has_every_label = not self._descriptions or labelled.targets.counts().all()
        mixed = self._second.mixer(labelled, held_out) if has_every_label else lambda inputs, own: own
        # One matrix of rows by labels is changed in place, a block at a time.
        probabilities = graph.smoothed_unlabelled @ head
        count, labels = probabilities.shape
        for block in row_blocks(count, labels):
            probabilities[block] = softmax(probabilities[block], axis=1)
        for columns in row_blocks(labels, count):
            probabilities[:, columns] = graph.spread(probabilities[:, columns], _NEIGHBOURS_SHARE)
        for block in row_blocks(count, labels):
            probabilities[block] = mixed(self.unlabelled.slice(block.start, block.stop), probabilities[block])
        probabilities[_outliers(graph.smoothed_unlabelled, rows, len(labelled))] = 0
        # Without labels, nothing says that the classes are of one size.
        move_towards_shares(probabilities, label_shares(labelled), _PULL if len(labelled) else PULL_WITHOUT_LABELS)
        probabilities **= 2  # Mixing with neighbours flattened them.
        return probabilities, answer

    def _several_labels(self, labelled: Examples) -> tuple[Float32, Answer]:
        """Each label is given to as large a share of the unlabelled rows as it has of the labelled ones."""
        graph, rows = self._graph, self._rows(labelled)
        head = _fit_head(rows._replace(vectors=_with_bias(rows.vectors)), exclusive=False)
        scores = _with_bias(graph.smoothed_unlabelled) @ head
        shares = np.average(rows.truth, 0, rows.weights)
        cuts = np.array([np.quantile(own, 1 - share) for own, share in zip(scores.T, shares, strict=True)], np.float32)
        cuts[shares == 0] = np.inf

        def answer(inputs: Inputs) -> Float32:
            own = _with_bias(graph.smoothed(self.vectors(inputs))) @ head
            return expit(_SHARPNESS * (own - cuts))  # type: ignore[no-any-return]

        return expit(_SHARPNESS * (scores - cuts)), answer

    def _nearest_labels(self, blank: Examples) -> tuple[Float32, Answer]:
        """Descriptions do not say how many labels a text has. It gets its likeliest, and any half as likely."""
        one_label = replace(blank.targets, task="single-label", values=np.zeros(0, np.int64))
        probabilities, answer = self._one_label(replace(blank, targets=one_label))
        return _against_likeliest(probabilities), lambda inputs: _against_likeliest(answer(inputs) ** 2)

    def _rows(self, labelled: Examples, vectors: Float32 | None = None) -> _Rows:
        """The labelled rows, and then one for each description. That makes up for a label's lack of rows."""
        if vectors is None:
            vectors = self._graph.smoothed(self.vectors(labelled.inputs))
        truth = label_matrix(labelled.targets)
        weights = np.ones(len(truth)) if labelled.weights is None else labelled.weights / labelled.weights.mean()
        if not self._descriptions:
            return _Rows(vectors, truth, weights)
        described = self.vectors(as_texts([self._descriptions.in_words(label) for label in labelled.targets.labels]))
        counts = weights @ truth
        own_weights = _ROWS_OF_A_PROTOTYPE + np.maximum(np.median(counts) - counts, 0)
        return _Rows(
            np.concatenate([vectors, prototypes(self._graph, described, vectors, truth)]),
            np.concatenate([truth, np.eye(len(described), dtype=np.float32)]),
            np.concatenate([weights, own_weights]),
        )


def _against_likeliest(probabilities: Float32) -> Float32:
    return probabilities / probabilities.max(axis=1, keepdims=True).clip(1e-30)  # type: ignore[no-any-return]


def _with_bias(vectors: Float32) -> Float32:
    return np.pad(vectors, ((0, 0), (0, 1)), constant_values=_BIAS)


def _outliers(unlabelled: Float32, rows: _Rows, real: int) -> np.ndarray:
    """Rows further from every class than nearly all of the first `real` rows are from the rest of their own."""
    known, truth = rows.vectors[:real], rows.truth[:real]
    own = truth.argmax(axis=1)
    others = (truth.T @ known)[own] - truth.max(axis=1, keepdims=True) * known
    cosines = np.einsum("rd,rd->r", known, unit(others))[truth.sum(axis=0)[own] > 1]
    least = np.quantile(cosines, _OUTLIER_QUANTILE) if len(cosines) else -1
    centres = unit(rows.truth.T @ rows.vectors)
    nearest = [(unlabelled[block] @ centres.T).max(axis=1) for block in row_blocks(len(unlabelled), len(centres))]
    return np.concatenate(nearest) < least  # type: ignore[no-any-return]


def _fit_head(rows: _Rows, exclusive: bool = True) -> Float32:
    """Softmax regression, or a logistic one for each label.

    The vectors are centred, and between exclusive labels a bias would only learn which were labelled most.
    """
    vectors, truth, weights = rows
    shares = (weights / weights.sum()).astype(np.float32)[:, None]
    penalty = 1 / (_COST_OF_A_CLASS * truth.shape[1])

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        head = flat.reshape(-1, truth.shape[1]).astype(np.float32)
        scores = vectors @ head
        logs = log_softmax(scores, axis=1) if exclusive else log_expit(scores)
        losses = -truth * logs if exclusive else (1 - truth) * scores - logs
        loss = penalty / 2 * np.square(head).sum() + (shares * losses).sum()
        gradient = penalty * head + vectors.T @ (shares * (np.exp(logs) - truth))
        return float(loss), gradient.ravel().astype(np.float64)

    start = np.zeros(vectors.shape[1] * truth.shape[1])
    limits = {"maxiter": _HEAD_STEPS, "gtol": 0, "maxcor": 5}
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=limits)
    return found.x.reshape(-1, truth.shape[1]).astype(np.float32)  # type: ignore[no-any-return]
