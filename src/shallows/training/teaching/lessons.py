"""What a teacher gives, and the training rows that are made of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples, Targets
from shallows.models.scorer import Float32
from shallows.text.inputs import Fields, Inputs
from shallows.text.spilled import collect_texts

_NEGLIGIBLE_SHARE = 0.01  # Of a row's highest probability.
_MOST_WEIGHT = 4.0  # Of an unlabelled row, so that a class's few wrong guesses cannot outweigh its labels.
_BALANCING_ROUNDS = 10


class Lesson(NamedTuple):
    """Each label's probability for each unlabelled row, or zeros to leave it out; and for any other inputs."""

    probabilities: Float32
    answer: Callable[[Inputs], Float32]


class Teacher(ABC):
    """It labels one pile of rows. An `outside` teacher brings knowledge of its own. A `caveat` is for the user."""

    pile: Inputs
    outside = True
    caveat: str | None = None

    @abstractmethod
    def lesson(self, labelled: Examples) -> Lesson:
        """From these labels and no others, so that a fold's held-out labels never reach its student."""

    def texts_per_second(self, inputs: Inputs) -> float | None:
        return None

    def teach(self, labelled: Examples) -> Examples:
        with single_threaded_blas():
            return with_lesson(labelled, self.pile, self.lesson(labelled).probabilities)


def with_lesson(labelled: Examples, pile: Inputs, probabilities: Float32) -> Examples:
    """The labelled rows, then the taught ones.

    Those are weighed to the labelled rows' shares of the classes: a skewed pile teaches words, and not its skew.
    """
    kept, targets = np.flatnonzero(probabilities.any(axis=1)), labelled.targets
    taught = probabilities[kept]
    taught = normalised(np.where(taught >= _NEGLIGIBLE_SHARE * taught.max(axis=1, keepdims=True), taught, 0))
    guesses = taught.argmax(axis=1)
    factors = label_shares(labelled) * len(kept) / np.maximum(taught.sum(axis=0), 1)
    own = np.ones(len(labelled)) if labelled.weights is None else labelled.weights / labelled.weights.mean()
    weights = np.concatenate([own, np.minimum(factors, _MOST_WEIGHT)[guesses]]).astype(np.float32)
    values, soft = np.concatenate([targets.values, guesses]), np.concatenate([label_matrix(targets), taught])
    return Examples(
        concatenated(labelled.inputs, pile.take(kept)),
        Targets(targets.task, targets.labels, values, positive=targets.positive, soft=soft),
        weights,
        columns=labelled.columns,
        source=labelled.source,
    )


def label_matrix(targets: Targets) -> Float32:
    if targets.soft is not None:
        return targets.soft
    return (targets.values[:, None] == np.arange(len(targets.labels))).astype(np.float32)


def label_shares(labelled: Examples) -> np.ndarray:
    return np.average(label_matrix(labelled.targets), axis=0, weights=labelled.weights)


def normalised(rows: np.ndarray) -> Float32:
    """Each row sums to one, unless it is all zeros."""
    return (rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-30)).astype(np.float32)


def towards_shares(probabilities: Float32, shares: np.ndarray, pull: float) -> Float32:
    """Shift the classes' odds so that their shares move towards `shares`: all the way with a `pull` of one.

    A few labels give some classes too wide a territory. But the pile's true shares may differ too, so go part way.
    """
    odds = np.ones(len(shares), np.float32)
    for _ in range(_BALANCING_ROUNDS):
        totals = normalised(probabilities * odds).sum(axis=0) + 1e-6
        odds = ((odds * shares * totals.sum() / totals) ** pull).astype(np.float32)
    return normalised(probabilities * odds)


def concatenated(*parts: Inputs) -> Inputs:
    records = [part for part in parts if isinstance(part, Fields)]
    if not parts or len(records) < len(parts):
        return collect_texts(part.joined() for part in parts)
    texts = map(collect_texts, zip(*(part.texts for part in records), strict=True))
    features = map(collect_texts, zip(*(part.features for part in records), strict=True))
    return type(records[0])(*texts, features=list(features), names=records[0].names)
