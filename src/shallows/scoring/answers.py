"""A model's scores as the columns that users get, for every task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from shallows.base.arrow import Flags, lists, numbers, strings
from shallows.base.errors import SettingError
from shallows.base.ragged import Indices, offsets_of
from shallows.models.decision import Float64
from shallows.models.model import Model
from shallows.models.scorer import Scores


@dataclass(frozen=True)
class Question:
    """What is asked about each input.

    `threshold` replaces the model's own rule for abstaining or for choosing labels. `score` asks for one
    label's probability alone. `name` renames the first column.
    """

    top_k: int | None = None
    threshold: float | None = None
    score: str | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if self.top_k is not None and self.top_k < 1:
            raise SettingError(f"--top-k is {self.top_k}. Give 1 or more.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise SettingError(f"--threshold is {self.threshold:g}. Give a probability from 0 to 1.")
        if self.score is not None and self.chooses:
            raise SettingError("--score writes one label's probability, so --top-k and --threshold do not apply.")
        if self.name == "":
            raise SettingError("--as is empty. Give a name for the column.")

    @property
    def chooses(self) -> bool:
        return self.top_k is not None or self.threshold is not None


@dataclass(frozen=True, eq=False)
class Answerer:
    """Turns scores into `prediction` and `probability`, null where the model abstains or knew nothing.

    Both are lists for multi-label models, taggers and `top_k`. A regression has only the first, and `score`
    only the second.
    """

    model: Model
    question: Question

    def __post_init__(self) -> None:
        task, scored = self.model.task, self.question.score is not None
        if task in ("regression", "tagging") and (scored or self.question.chooses):
            raise SettingError(f"--top-k, --threshold and --score choose among labels, but this is a {task} model.")
        if scored:
            _ = self._scored_label

    @property
    def names(self) -> tuple[str, ...]:
        name = self.question.name
        if self.question.score is not None:
            return (name or "probability",)
        if self.model.task == "regression":
            return (name or "prediction",)
        return (name, f"{name}_probability") if name else ("prediction", "probability")

    def __call__(self, scores: Scores) -> dict[str, pa.Array]:
        return dict(zip(self.names, self._columns(scores), strict=True))

    def _columns(self, scores: Scores) -> tuple[pa.Array, ...]:
        decision, question, answered = self.model.decision, self.question, scores.known
        if self.model.task == "regression":
            return (numbers(decision.choose(scores), answered),)
        probabilities = decision.probabilities(scores).astype(np.float64, copy=False)
        if question.score is not None:
            return (numbers(probabilities[:, self._scored_label], answered),)
        if question.threshold is None and (declined := decision.abstains(scores)) is not None:
            answered = answered & ~declined
        if question.top_k is not None or self.model.task == "multi-label":
            rows, labels = self._several(scores, probabilities, answered)
            offsets = offsets_of(np.bincount(rows, minlength=len(answered)))
        else:
            labels = decision.choose(scores).astype(np.int64)
            rows = np.arange(len(labels))
            if scores.offsets is None:
                best = probabilities[rows, labels]
                answered = answered & (best >= (question.threshold or 0))
                return self._labels.take(numbers(labels, answered)), numbers(best, answered)
            offsets = scores.offsets
            answered = offsets[1:] > offsets[:-1]  # A null list must be empty, and unknown words still get tags.
        items = self._labels.take(numbers(labels)), numbers(probabilities[rows, labels])
        return tuple(lists(column, offsets, answered) for column in items)

    def _several(self, scores: Scores, probabilities: Float64, answered: Flags) -> tuple[Indices, Indices]:
        """The row and label of each item: likeliest first for `top_k`, or else in the model's order."""
        top_k, threshold = self.question.top_k, self.question.threshold
        if top_k is None:
            chosen = self.model.decision.choose(scores) if threshold is None else probabilities >= threshold
            rows, labels = np.nonzero(chosen & answered[:, None])
            return rows, labels
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        rows, ranks = np.nonzero((np.take_along_axis(probabilities, order, 1) >= (threshold or 0)) & answered[:, None])
        return rows, order[rows, ranks]

    @cached_property
    def _labels(self) -> pa.Array:
        values = np.array(self.model.labels)
        if values.dtype.kind in "bif":
            return numbers(values)
        return strings(str(label).encode(errors="replace").decode() for label in self.model.labels).cast(pa.string())

    @cached_property
    def _scored_label(self) -> int:
        return self.model.decision.place(str(self.question.score))
