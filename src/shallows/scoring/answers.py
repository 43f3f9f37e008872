"""A model's scores as the columns that users get, for every task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from shallows.base.arrow import Flags, lists, numbers, strings
from shallows.base.errors import SettingError
from shallows.base.outcome import Outcome
from shallows.base.ragged import Indices, offsets_of
from shallows.models.decision import REASONS, Float64, Refusals
from shallows.models.model import Model
from shallows.models.scorer import Scores

# The columns for whoever takes over a record on which the model abstains.
_HANDOVER = {"abstention": "reason", "guess": "answer", "guess_probability": "probability"}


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
    only the second. A model that may abstain adds why it did, and its guess with that guess's probability.
    """

    model: Model
    question: Question

    def __post_init__(self) -> None:
        task, scored = self.model.task, self.question.score is not None
        if task in ("regression", "tagging") and (scored or self.question.chooses):
            raise SettingError(f"--top-k, --threshold and --score choose among labels, but this is a {task} model.")
        if scored:
            _ = self._scored_label

    @cached_property
    def contents(self) -> dict[str, str]:
        """What each new column holds, by its name: an "answer", a "probability" or a "reason"."""
        name = self.question.name
        if self.question.score is not None:
            return {name or "probability": "probability"}
        further = {} if self.model.task == "regression" else {"probability": "probability"}
        further |= _HANDOVER if self.may_abstain else {}
        prefix = f"{name}_" if name else ""
        return {name or "prediction": "answer"} | {prefix + column: holds for column, holds in further.items()}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.contents)

    @property
    def may_abstain(self) -> bool:
        """Whether the model's own rule for that applies to this question."""
        return self.model.decision.may_abstain and self.question.score is None and self.question.threshold is None

    def __call__(self, scores: Scores, outcome: Outcome | None = None) -> dict[str, pa.Array]:
        """Pass the decision's `outcome` if it is at hand, since its probabilities cost as much as the scores."""
        decision = self.model.decision
        if self.question.score is not None:
            probabilities = decision.probabilities(scores)[:, self._scored_label].astype(np.float64)
            return {self.names[0]: numbers(probabilities, scores.known)}
        outcome = outcome or decision.outcome(scores)
        if self.may_abstain:
            refusals = Refusals.of(outcome, scores)
            columns = *self._answers(outcome, scores, ~refusals.abstained), *self._handover(outcome, scores, refusals)
        else:
            columns = self._answers(outcome, scores, scores.known)
        return dict(zip(self.names, columns, strict=True))

    def _answers(self, outcome: Outcome, scores: Scores, answered: Flags) -> tuple[pa.Array, ...]:
        if outcome.probabilities is None:
            return (numbers(outcome.values, answered),)
        probabilities, threshold = outcome.probabilities, self.question.threshold
        if scores.offsets is not None:  # A null list must be empty, and unknown words still get tags.
            offsets, answered = scores.offsets, np.diff(scores.offsets) > 0
            rows, labels = np.arange(len(outcome.values)), outcome.values
        elif self.question.top_k is not None or self.model.task == "multi-label":
            rows, labels = self._several(outcome.values, probabilities, answered)
            offsets = offsets_of(np.bincount(rows, minlength=len(answered)))
        elif threshold is None:
            return self._one_label(outcome.values, probabilities, answered)
        else:
            reaches = probabilities.max(axis=1) >= threshold
            return self._one_label(probabilities.argmax(axis=1), probabilities, answered & reaches)
        items = self._labels.take(numbers(labels)), numbers(probabilities[rows, labels].astype(np.float64))
        return tuple(lists(column, offsets, answered) for column in items)

    def _handover(self, outcome: Outcome, scores: Scores, refusals: Refusals) -> tuple[pa.Array, ...]:
        """Null where the model answered. It has no guess at a text in which it knows nothing."""
        assert outcome.probabilities is not None
        reasons = strings(REASONS).cast(pa.string()).take(numbers(refusals.reasons, refusals.abstained))
        return reasons, *self._one_label(outcome.values, outcome.probabilities, refusals.abstained & scores.known)

    def _one_label(self, labels: Indices, probabilities: Float64, given: Flags) -> tuple[pa.Array, ...]:
        labels = labels.astype(np.int64)
        own = probabilities[np.arange(len(labels)), labels].astype(np.float64)
        return self._labels.take(numbers(labels, given)), numbers(own, given)

    def _several(self, chosen: Flags, probabilities: Float64, answered: Flags) -> tuple[Indices, Indices]:
        """The row and label of each item: likeliest first for `top_k`, or else in the model's order."""
        top_k, threshold = self.question.top_k, self.question.threshold
        if top_k is None:
            rows, labels = np.nonzero((chosen if threshold is None else probabilities >= threshold) & answered[:, None])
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
