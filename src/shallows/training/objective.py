"""What a task and a recipe ask the loss kernels to minimise."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from shallows import core
from shallows.base.errors import SettingError
from shallows.base.ragged import Indices, Ragged
from shallows.data.examples import Examples
from shallows.models.decision import Float64
from shallows.models.recipes.base import ClassWeight, Loss
from shallows.models.scorer import Float32

CoreLoss = Literal["softmax", "logistic", "hinge", "squared-hinge", "squared-error", "listed"]


@dataclass(frozen=True, eq=False)
class Objective:
    """Regression trains on standardised targets; `scale` and `centre` take its scores back."""

    loss: CoreLoss
    targets: Ragged
    weights: Float32
    outputs: int
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, examples: Examples, loss: Loss, class_weight: ClassWeight) -> "Objective":
        targets, weights = examples.targets, example_weights(examples, class_weight)
        if targets.task == "regression":
            centre = float(np.average(targets.values, weights=examples.weights))
            scale = float(np.sqrt(np.average((targets.values - centre) ** 2, weights=examples.weights))) or 1.0
            standard = targets.sparse()._replace(values=((targets.values - centre) / scale).astype(np.float32))
            return cls("squared-error", standard, weights, 1, centre, scale)
        log: CoreLoss = "softmax" if targets.exclusive and targets.outputs > 1 else "logistic"
        return cls(log if loss == "log" else loss, targets.sparse(), weights, targets.outputs)

    def minibatches(self, order: Indices, size: int) -> Iterator[tuple[Indices, "Objective"]]:
        """Each batch of examples, and the objective of those alone. Their targets are gathered all at once."""
        (ids, values, offsets), weights = self.targets.take(order), self.weights[order]
        for start in range(0, len(order), size):
            stop = start + size
            targets = Ragged(ids, values, offsets[start : stop + 1])
            yield order[start:stop], Objective(self.loss, targets, weights[start:stop], self.outputs)

    def gradient(self, scores: Float32) -> tuple[float, Float32]:
        """The weighted mean loss, given a row of scores for each example, and its gradient."""
        gradient = np.empty_like(scores)
        return core.batch_gradient(self.loss, scores, self.targets, self.weights, gradient), gradient

    def prior_scores(self) -> Float64:
        """The best scores that ignore the text. A bias starts there, as it would be slow to learn a rare label."""
        if self.loss == "squared-error":
            return np.zeros(self.outputs)
        shares = self._label_shares
        if self.loss == "softmax":
            return np.subtract(np.log(shares), np.log(shares).mean())
        if self.loss == "logistic":
            return np.log(shares / np.maximum(1 - shares, 1e-9))
        return 2 * shares - 1

    @property
    def variance(self) -> float:
        """Of the targets, with labels as ±1, and at most 1. It is low where nearly all rows have the same label."""
        if self.loss == "squared-error":
            return 1.0
        shares = self._label_shares
        return min(float(np.sum(4 * shares * (1 - shares))), 1.0)

    @cached_property
    def _label_shares(self) -> Float64:
        carried = self.targets.values * np.repeat(self.weights, self.targets.lengths)
        return (np.bincount(self.targets.ids, carried, self.outputs) + 0.5) / float(self.weights.sum() + 1)


def example_weights(examples: Examples, class_weight: ClassWeight) -> Float32:
    """Each example's own weight times its class's; a multi-label row takes the mean over its labels."""
    weights = np.ones(len(examples), np.float32) if examples.weights is None else examples.weights
    targets = examples.targets
    if class_weight is None:
        return weights
    if targets.task in ("regression", "tagging"):
        raise SettingError(f"class_weight does not apply to {targets.task}. Weigh the examples instead.")
    if isinstance(class_weight, dict):
        given = {str(label): weight for label, weight in class_weight.items()}
        for name in given.keys() - set(map(str, targets.labels)):
            raise SettingError(f"class_weight names {name!r}, which is not a label in {examples.source}.")
        if not all(0 <= weight < np.inf for weight in given.values()):
            raise SettingError("class_weight must give each label a finite weight of zero or more.")
        by_class = np.array([given.get(str(label), 1.0) for label in targets.labels])
        if not (by_class * targets.counts(examples.weights)).any():
            raise SettingError("class_weight leaves no row any weight. Give some label a weight above zero.")
    else:
        counts = targets.counts(examples.weights)
        by_class = counts.sum() / (np.count_nonzero(counts) * np.where(counts > 0, counts, 1))
    if targets.exclusive:
        return (weights * by_class[targets.values]).astype(np.float32)
    carried = targets.values.sum(axis=1)
    factors = np.einsum("rl,l->r", targets.values, by_class) / np.maximum(carried, 1)
    return (weights * np.where(carried > 0, factors, 1)).astype(np.float32)
