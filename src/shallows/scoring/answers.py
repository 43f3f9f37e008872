"""A model's scores as the columns that users get, for every task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from shallows.base.arrow import Flags, lists, numbers, strings
from shallows.base.errors import SettingError
from shallows.base.ragged import Indices, offsets_of
from shallows.models.decision import REASONS, Choices, ManyLabels, OneLabel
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

    def __call__(self, scores: Scores) -> dict[str, pa.Array]:
        return dict(zip(self.names, self._columns(scores), strict=True))

    def _columns(self, scores: Scores) -> tuple[pa.Array, ...]:
        decision = self.model.decision
        if self.question.score is not None:
            return (numbers(decision.probabilities(scores)[:, self._scored_label].astype(np.float64), scores.known),)
        if self.model.task == "regression":
            return (numbers(decision.choose(scores), scores.known),)
        if scores.offsets is not None:
            return self._tags(scores, scores.offsets)
        if not isinstance(decision, OneLabel):
            return self._several(scores, scores.known)
        choices = decision.choices(scores)
        if not self.may_abstain:
            return self._answers(scores, choices, scores.known)
        refusals = decision.refusals_of(choices, scores)
        reasons = strings(REASONS).cast(pa.string()).take(numbers(refusals.reasons, refusals.abstained))
        guesses = self._one_label(choices, refusals.abstained & scores.known)
        return *self._answers(scores, choices, ~refusals.abstained), reasons, *guesses

    def _answers(self, scores: Scores, choices: Choices, answered: Flags) -> tuple[pa.Array, ...]:
        """Of a model that gives one label."""
        if self.question.top_k is not None:
            return self._several(scores, answered)
        if self.question.threshold is None:
            return self._one_label(choices, answered)
        probabilities = self.model.decision.probabilities(scores)
        likeliest = Choices.among(probabilities, probabilities.argmax(axis=1))
        return self._one_label(likeliest, answered & (likeliest.probabilities >= self.question.threshold))

    def _one_label(self, choices: Choices, given: Flags | None = None) -> tuple[pa.Array, ...]:
        labels = self._labels.take(numbers(choices.labels.astype(np.int64), given))
        return labels, numbers(choices.probabilities.astype(np.float64), given)

    def _tags(self, scores: Scores, offsets: Indices) -> tuple[pa.Array, ...]:
        """Unknown words still get tags, so only a sentence without tokens is null."""
        outcome = self.model.decision.outcome(scores)
        assert outcome.probabilities is not None
        items = self._one_label(Choices.among(outcome.probabilities, outcome.values))
        return tuple(lists(column, offsets, np.diff(offsets) > 0) for column in items)

    def _several(self, scores: Scores, answered: Flags) -> tuple[pa.Array, ...]:
        """Lists of labels: likeliest first for `top_k`, or else in the model's order."""
        decision, top_k, threshold = self.model.decision, self.question.top_k, self.question.threshold
        probabilities = decision.probabilities(scores)
        if top_k is None:
            assert isinstance(decision, ManyLabels)
            reached = probabilities >= (decision.thresholds if threshold is None else threshold)
            rows, labels = np.nonzero(reached & answered[:, None])
        else:
            order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
            reached = np.take_along_axis(probabilities, order, 1) >= (threshold or 0)
            rows, ranks = np.nonzero(reached & answered[:, None])
            labels = order[rows, ranks]
        offsets = offsets_of(np.bincount(rows, minlength=len(answered)))
        items = self._one_label(Choices(labels, probabilities[rows, labels]))
        return tuple(lists(column, offsets, answered) for column in items)

    @cached_property
    def _labels(self) -> pa.Array:
        values = np.array(self.model.labels)
        if values.dtype.kind in "bif":
            return numbers(values)
        return strings(str(label).encode(errors="replace").decode() for label in self.model.labels).cast(pa.string())

    @cached_property
    def _scored_label(self) -> int:
        return self.model.decision.place(str(self.question.score))
