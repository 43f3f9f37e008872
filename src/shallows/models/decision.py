"""The half of a model that turns scores into probabilities and answers, one kind for each task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.errors import SettingError
from shallows.base.outcome import Outcome
from shallows.base.parts import Part, require, require_shape
from shallows.base.phrases import listed
from shallows.base.ragged import Indices, offsets_of
from shallows.base.tasks import LABEL_PREFIX, Label
from shallows.models.scorer import Scores

Float64 = NDArray[np.float64]

Reason = Literal["doubtful", "unfamiliar"]
REASONS: tuple[Reason, ...] = get_args(Reason)

NEVER = 2.0  # The threshold of a label that is not to be given.
_LEAST_SHARE = 1e-12


class Refusals(NamedTuple):
    """Where a model gave no answer, and where that was for a text unlike its training rows."""

    abstained: NDArray[np.bool_]
    unfamiliar: NDArray[np.bool_]

    @property
    def reasons(self) -> Indices:
        """A place in `REASONS` for each row, which means nothing where the model answered."""
        return self.unfamiliar.astype(np.int64)


class Choices(NamedTuple):
    """Each row's one label, and that label's probability. Thousands of labels' probabilities need not be written."""

    labels: Indices
    probabilities: Float64

    @staticmethod
    def among(probabilities: Float64, labels: Indices) -> "Choices":
        return Choices(labels, probabilities[np.arange(len(labels)), labels])


class Decision(Part, ABC):
    """Has `labels`, in the order of the probabilities."""

    labels: tuple[Label, ...]

    @abstractmethod
    def accepts(self, outputs: int) -> bool:
        """Whether it can read a scorer with so many outputs."""

    @abstractmethod
    def probabilities(self, scores: Scores) -> Float64: ...

    @abstractmethod
    def choose(self, scores: Scores) -> np.ndarray:
        """The answers in the shape of `Targets.values`, without abstaining."""

    @abstractmethod
    def answers(self, scores: Scores) -> list[Any]:
        """The answers as users get them."""

    def outcome(self, scores: Scores) -> Outcome:
        return Outcome(self.choose(scores), self.probabilities(scores) if self.labels else None, self.abstains(scores))

    def abstains(self, scores: Scores) -> NDArray[np.bool_] | None:
        """Where it declines to answer; None if it never does."""
        return None

    @property
    def may_abstain(self) -> bool:
        return False

    def refusals(self, scores: Scores) -> Refusals:
        abstained = self.abstains(scores)
        assert abstained is not None
        return Refusals(abstained, ~scores.answerable)

    def place(self, label: Label) -> int:
        """The column of a label, which may be given as text, and with or without fastText's prefix."""
        names, asked = list(map(str, self.labels)), str(label)
        for spelling in (asked, LABEL_PREFIX + asked, asked.removeprefix(LABEL_PREFIX)):
            if spelling in names:
                return names.index(spelling)
        advice = f"Its labels are {listed(names, 20)}." if names else "It predicts a number; name no label."
        raise SettingError(f"The model has no label {label!r}. {advice}")

    def values(self, scores: Scores) -> np.ndarray:
        """The scores that it goes by: where nothing is known, those of the training targets."""
        return scores.values

    @cached_property
    def label_array(self) -> NDArray[np.object_]:
        return np.array(self.labels, object)


def sigmoid(values: np.ndarray) -> Float64:
    return np.exp(-np.logaddexp(0, -values.astype(np.float64)))


def _log_odds(shares: Float64) -> Float64:
    shares = shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    return np.log(shares / (1 - shares))


def exclusive_probabilities(values: np.ndarray) -> Float64:
    """Softmax. A single column is the log odds of the second of two labels."""
    if values.shape[1] == 1:
        return sigmoid(np.concatenate([-values, values], axis=1))
    probabilities = np.empty(values.shape)
    core.softmax(np.ascontiguousarray(values, np.float32), probabilities)
    return probabilities


@dataclass(frozen=True, eq=False)
class OneLabel(Decision, kind="one-label"):
    """The likeliest label by softmax(scores), or None below `abstain_below`.

    A single score is the log odds of the second of two labels. A text with nothing known gets the `prior`.

    A tuple gives each label a threshold of its own. Of two labels, the less likely is given where it alone reaches its
    threshold, and `positive` is the one that metrics look for.
    """

    labels: tuple[Label, ...]
    prior: Float64
    abstain_below: float | tuple[float, ...] | None = None
    positive: Label | None = None

    def __post_init__(self) -> None:
        require(self.labels, "labels")
        require(self.positive in (None, *self.labels), "a positive label among the labels")
        require(np.array(self.abstain_below).shape in ((), (len(self.labels),)), "one threshold, or one a label")
        require_shape("prior", self.prior, len(self.labels))

    def accepts(self, outputs: int) -> bool:
        return len(self.labels) == max(outputs, 2)

    @property
    def may_abstain(self) -> bool:
        return self.abstain_below is not None

    @cached_property
    def thresholds(self) -> Float64:
        """The least probability at which each label is given."""
        unset = 0.5 if len(self.labels) == 2 else 0.0
        return np.full(len(self.labels), unset if self.abstain_below is None else self.abstain_below, np.float64)

    @cached_property
    def favours_one(self) -> bool:
        """Whether one of two labels can be given though it is the less likely."""
        return len(self.labels) == 2 and bool(self.thresholds.min() < 0.5 < self.thresholds.max())

    def with_thresholds(self, thresholds: Float64) -> "OneLabel":
        each = tuple(thresholds.tolist())
        return replace(self, abstain_below=each[0] if len(set(each)) == 1 else each)

    def probabilities(self, scores: Scores) -> Float64:
        probabilities = exclusive_probabilities(scores.values)
        probabilities[~scores.known] = self.prior
        return probabilities

    def values(self, scores: Scores) -> Float64:
        unknown = _log_odds(self.prior[1:]) if scores.values.shape[1] == 1 else np.log(self.prior.clip(_LEAST_SHARE))
        return np.where(scores.known[:, None], scores.values, unknown)

    def choose(self, scores: Scores) -> Indices:
        values = scores.values
        best = values[:, 0] > 0 if values.shape[1] == 1 else values.argmax(axis=1)
        if self.favours_one:
            first, second = (self.probabilities(scores) >= self.thresholds).T
            best = np.where(first == second, best, second)
        return np.where(scores.known, best, self.prior.argmax())

    @property
    def is_softmax(self) -> bool:
        """Whether the core knows its probabilities."""
        return type(self).probabilities is OneLabel.probabilities

    def choices(self, scores: Scores) -> Choices:
        if len(self.labels) == 2 or not self.is_softmax:
            return Choices.among(self.probabilities(scores), self.choose(scores))
        labels, probabilities = core.likeliest(np.ascontiguousarray(scores.values, np.float32))
        labels[~scores.known] = self.prior.argmax()
        probabilities[~scores.known] = self.prior.max()
        return Choices(labels, probabilities)

    def refusals_of(self, choices: Choices, scores: Scores) -> Refusals:
        is_doubtful = choices.probabilities < self.thresholds[choices.labels]
        return Refusals(is_doubtful | ~scores.answerable, ~scores.answerable)

    def abstains(self, scores: Scores) -> NDArray[np.bool_] | None:
        return self.refusals_of(self.choices(scores), scores).abstained if self.may_abstain else None

    def answers(self, scores: Scores) -> list[Any]:
        answers = self.label_array[self.choose(scores)]
        if (declined := self.abstains(scores)) is not None:
            answers[declined] = None
        return answers.tolist()  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class ManyLabels(Decision, kind="many-labels"):
    """Every label whose sigmoid(score) reaches its threshold.

    A text with nothing known gets no label, and the `prior` as its probabilities.
    """

    labels: tuple[Label, ...]
    prior: Float64
    thresholds: Float64

    def __post_init__(self) -> None:
        require_shape("prior", self.prior, len(self.labels))
        require_shape("thresholds", self.thresholds, len(self.labels))

    def accepts(self, outputs: int) -> bool:
        return len(self.labels) == outputs

    def with_thresholds(self, thresholds: Float64) -> "ManyLabels":
        return replace(self, thresholds=thresholds)

    def probabilities(self, scores: Scores) -> Float64:
        return np.where(scores.known[:, None], sigmoid(scores.values), self.prior)

    def values(self, scores: Scores) -> Float64:
        return np.where(scores.known[:, None], scores.values, _log_odds(self.prior))

    def choose(self, scores: Scores) -> NDArray[np.bool_]:
        return (self.probabilities(scores) >= self.thresholds) & scores.known[:, None]

    def answers(self, scores: Scores) -> list[Any]:
        chosen = self.choose(scores)
        labels = self.label_array[np.nonzero(chosen)[1]].tolist()
        return [labels[start:stop] for start, stop in pairwise(offsets_of(chosen.sum(axis=1)).tolist())]


@dataclass(frozen=True, eq=False)
class Number(Decision, kind="number"):
    """The score, held within the `limits` that training saw, or the training `mean` for a text with nothing known."""

    mean: float
    labels: tuple[Label, ...] = ()
    limits: tuple[float, float] | None = None

    def accepts(self, outputs: int) -> bool:
        return outputs == 1 and not self.labels

    def probabilities(self, scores: Scores) -> Float64:
        raise SettingError("A regression model has no probabilities. Use predict.")

    def values(self, scores: Scores) -> Float64:
        values = scores.values.astype(np.float64)
        return np.where(scores.known[:, None], values.clip(*self.limits) if self.limits else values, self.mean)

    def choose(self, scores: Scores) -> Float64:
        return self.values(scores)[:, 0]

    def answers(self, scores: Scores) -> list[Any]:
        return self.choose(scores).tolist()  # type: ignore[no-any-return]
