"""A teacher's labels for unlabelled rows, and the training rows that are made of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from shallows.base.ragged import Indices, Ragged
from shallows.data.examples import Examples, Outcome, Targets
from shallows.models.model import Model
from shallows.models.scorer import Float32
from shallows.text.inputs import Fields, Inputs
from shallows.text.spilled import collect_texts

_NEGLIGIBLE_SHARE = 0.01  # Of a row's highest probability.
_MOST_LABELS_OF_A_ROW = 32
_MOST_WEIGHT = 4.0  # Of an unlabelled row, so that a class's few wrong guesses cannot outweigh its labels.
_BALANCING_ROUNDS = 10
_BLOCK_VALUES = 1 << 21


class PseudoLabels(NamedTuple):
    """The unlabelled `rows` that a teacher answers, and their `targets`.

    `answer` gives each label's probability for any other inputs, or zeros where the teacher has no answer.
    """

    rows: Indices
    targets: Targets
    answer: Callable[[Inputs], Float32] | None = None


class Teacher(ABC):
    """It labels its `unlabelled` rows. An `outside` teacher brings knowledge of its own. A `caveat` is for the user."""

    unlabelled: Inputs
    outside = True
    costly = False  # Then it is validated on one holdout, as a costly recipe is.
    caveat: str | None = None
    rows_name = "unlabelled rows"  # What the user knows them as.
    models: tuple[Model, ...] = ()  # Ours that it answers with, which recognise their training rows.
    score_name: str | None = None  # What a validation score measures, where the labelled rows are a model's answers.
    has_new_labels = False  # Which no labelled row has, so that validation cannot show its worth.
    most_rows: int | None = None  # Of those that it answers, where a budget allows no more.

    @abstractmethod
    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        """From these labels and no others, so that a fold's held-out labels never reach its student."""

    def texts_per_second(self, inputs: Inputs) -> float | None:
        return None

    def tested(self, labelled: Examples, pseudo: PseudoLabels, test: Inputs) -> tuple[Outcome, Indices | None] | None:
        """Its outcome on the test rows, and which of them count, if not all do. None where it cannot be asked.

        Where it has no answer, it gives the labels' shares, as a model does for a text with no known word.
        """
        if not (self.outside and pseudo.answer):
            return None
        answers = pseudo.answer(test).astype(np.float64)
        if not labelled.targets.exclusive:
            return Outcome(answers >= 0.5, answers), None
        probabilities = np.where(answers.any(axis=1, keepdims=True), answers, label_shares(labelled))
        return Outcome(probabilities.argmax(axis=1), probabilities), None

    def joined(self, labelled: Examples, pseudo: PseudoLabels) -> Examples:
        """The labelled rows, which may be none, and then the teacher's."""
        count = min(self.most_rows or len(pseudo.rows), len(pseudo.rows))
        kept = np.arange(count) * len(pseudo.rows) // max(count, 1)
        own = np.ones(len(labelled)) if labelled.weights is None else labelled.weights / labelled.weights.mean()
        if labelled.targets.exclusive:
            values = pseudo.targets.values[kept]
            shares = _label_lists(pseudo.targets).take(kept)
            weights = _class_weights(labelled, shares)[values]
            lists = Ragged.join([_label_lists(labelled.targets), shares])
            targets = _sparse_targets(labelled.targets, np.concatenate([labelled.targets.values, values]), lists)
        else:
            weights = np.ones(count)
            targets = _stacked(labelled.targets, pseudo.targets.take(kept))
        inputs = concatenated(labelled.inputs, self.unlabelled.take(pseudo.rows[kept]))
        weights = np.concatenate([own, weights]).astype(np.float32)
        return Examples(inputs, targets, weights, columns=labelled.columns, source=labelled.source)


@dataclass(frozen=True, eq=False)
class SparseTargets(Targets):
    """Soft labels without their zeros: a matrix of many rows by many labels would be large, and nearly empty."""

    shares: Ragged = field(kw_only=True)

    def sparse(self) -> Ragged:
        return self.shares

    def take(self, rows: Indices) -> Targets:
        shares = self.shares.take(rows)
        soft = np.zeros((len(rows), len(self.labels)), np.float32)
        soft[np.repeat(np.arange(len(rows)), shares.lengths), shares.ids] = shares.values
        return Targets(self.task, self.labels, self.values[rows], positive=self.positive, soft=soft)


def from_probabilities(probabilities: Float32, labelled: Examples, answer: Callable[[Inputs], Float32]) -> PseudoLabels:
    """From each label's probability in each unlabelled row. A row of zeros is left out."""
    rows = np.flatnonzero(probabilities.any(axis=1))
    blocks = [rows[block] for block in row_blocks(len(rows), probabilities.shape[1])]
    shares = Ragged.join([_likely_labels(probabilities[block]) for block in blocks])
    return PseudoLabels(rows, _sparse_targets(labelled.targets, probabilities.argmax(axis=1)[rows], shares), answer)


def row_blocks(rows: int, labels: int) -> Iterator[slice]:
    """At least one, each small enough that work on a matrix of rows by labels needs no copy of it."""
    step = max(_BLOCK_VALUES // labels, 1)
    return (slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step))


def label_matrix(targets: Targets) -> Float32:
    if targets.soft is not None:
        return targets.soft
    if targets.task == "multi-label":
        return targets.values.astype(np.float32)
    return (targets.values[:, None] == np.arange(len(targets.labels))).astype(np.float32)


def label_shares(labelled: Examples) -> np.ndarray:
    """A label that has no row yet counts as an average one."""
    totals = _totals(_label_lists(labelled.targets), len(labelled.targets.labels), labelled.weights)
    totals[totals == 0] = totals.sum() / np.count_nonzero(totals) if totals.any() else 1
    return totals / totals.sum()  # type: ignore[no-any-return]


def normalised(rows: np.ndarray) -> Float32:
    """Each row sums to one, unless it is all zeros."""
    return (rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-30)).astype(np.float32)


def move_towards_shares(probabilities: Float32, shares: np.ndarray, pull: float) -> None:
    """Shift the classes' odds in place, so that their shares move towards `shares`: all the way with a `pull` of one.

    A few labels give some classes too wide a territory. But the true shares may differ too, so go part way.
    """
    odds = np.ones(len(shares), np.float32)
    for _ in range(_BALANCING_ROUNDS):
        totals = odds * (_inverse(probabilities @ odds) @ probabilities) + 1e-6
        odds = ((odds * shares * totals.sum() / totals) ** pull).astype(np.float32)
    probabilities *= odds
    probabilities *= _inverse(probabilities.sum(axis=1, keepdims=True))


def concatenated(*parts: Inputs) -> Inputs:
    records = [part for part in parts if isinstance(part, Fields)]
    if not parts or len(records) < len(parts):
        return collect_texts(part.joined() for part in parts)
    texts = map(collect_texts, zip(*(part.texts for part in records), strict=True))
    features = map(collect_texts, zip(*(part.features for part in records), strict=True))
    return type(records[0])(*texts, features=list(features), names=records[0].names)


def _inverse(sums: Float32) -> Float32:
    return np.reciprocal(np.maximum(sums, np.float32(1e-30)))


def _likely_labels(probabilities: Float32) -> Ragged:
    least = _NEGLIGIBLE_SHARE * probabilities.max(axis=1)
    if probabilities.shape[1] > _MOST_LABELS_OF_A_ROW:
        least = np.maximum(least, np.partition(probabilities, -_MOST_LABELS_OF_A_ROW)[:, -_MOST_LABELS_OF_A_ROW])
    return Ragged.of_matrix(normalised(np.where(probabilities >= least[:, None], probabilities, 0)))


def _label_lists(targets: Targets) -> Ragged:
    """Each row's labels, with their probabilities. Of two labels, `sparse` gives only the second."""
    return Ragged.of_matrix(label_matrix(targets)) if targets.outputs == 1 else targets.sparse()


def _sparse_targets(like: Targets, values: Indices, shares: Ragged) -> Targets:
    targets = SparseTargets(like.task, like.labels, values, positive=like.positive, shares=shares)
    return targets.take(np.arange(len(values))) if targets.outputs == 1 else targets


def _class_weights(labelled: Examples, shares: Ragged) -> np.ndarray:
    """They give the teacher's rows the labelled rows' shares of the classes, so a skewed set teaches only words."""
    totals = _totals(shares, len(labelled.targets.labels), None)
    return np.minimum(label_shares(labelled) * len(shares.lengths) / np.maximum(totals, 1), _MOST_WEIGHT)


def _totals(shares: Ragged, labels: int, weights: Float32 | None) -> np.ndarray:
    values = shares.values if weights is None else shares.values * np.repeat(weights, shares.lengths)
    return np.bincount(shares.ids, values, labels).astype(np.float64)


def _stacked(*parts: Targets) -> Targets:
    """Of multi-label rows, or of numbers."""
    joined = replace(parts[0], values=np.concatenate([part.values for part in parts]))
    if all(part.soft is None for part in parts):
        return joined
    soft = [part.values if part.soft is None else part.soft for part in parts]
    return replace(joined, soft=np.concatenate(soft).astype(np.float32))
