"""Whether teaching helps, judged on labelled rows that neither the student nor its teacher saw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shallows.base.phrases import counted
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics.metric import Metric
from shallows.report import wording
from shallows.selection.copies import fingerprints
from shallows.selection.significance import interval, resampled_scores, resampled_units, score_interval
from shallows.selection.splits import Fold, Validation
from shallows.text.inputs import Inputs
from shallows.training.teaching.lessons import Teacher


def taught_folds(validation: Validation, teach: Callable[[Examples], Examples]) -> Validation:
    """Each fold is taught from its own training labels."""
    return replace(validation, folds=tuple(Fold(teach(fold.train), fold.held) for fold in validation.folds))


@dataclass(frozen=True, eq=False)
class TeachingTrial:
    """A taught and an untaught model's answers to the same held-out rows."""

    teacher: Teacher
    taught: Outcome
    untaught: Outcome
    held: Examples
    metric: Metric
    seed: int

    @property
    def helps(self) -> bool:
        """Self-training must come out ahead. An outside teacher nearly always helps, so it must clearly do harm."""
        if self.teacher.outside:
            return max(map(self.metric.merit, interval(self._resampled[0] - self._resampled[1]))) >= 0
        return self.metric.merit(self._scores[0]) > self.metric.merit(self._scores[1])

    @property
    def summary(self) -> str:
        """Few labels measure loosely, so it gives the intervals."""
        name, units = self.metric.name, resampled_units(self.metric, self.held, self.taught)
        spans = [wording.span(name, score_interval(self.metric, own, units)) for own in self._resampled]
        taught, untaught = (
            f"{wording.score_with_unit(name, score)} (95% interval {span})"
            for score, span in zip(self._scores, spans, strict=True)
        )
        return (
            f"On {counted(len(self.held), 'validation row')}, {wording.metric_name(name)} is {taught} with "
            f"{'the teacher' if self.teacher.outside else 'self-training'}, and {untaught} without."
        )

    @cached_property
    def _scores(self) -> list[float]:
        return [self.metric(self.held, outcome) for outcome in (self.taught, self.untaught)]

    @cached_property
    def _resampled(self) -> np.ndarray:
        return resampled_scores(self.metric, self.held, [self.taught, self.untaught], self.seed)


def fresh_rows(pile: Inputs, labelled: list[Inputs]) -> Inputs:
    """One copy of each text that has a word, and that is not among the training, development or test rows."""
    distinct, firsts = np.unique(_prints(pile), return_index=True)
    taken = np.concatenate([np.zeros(1, np.uint64), *map(_prints, labelled)])
    return pile.take(np.sort(firsts[~np.isin(distinct, taken)]))


def _prints(inputs: Inputs) -> np.ndarray:
    return np.concatenate([fingerprints(block) for block in inputs.joined().blocks()])
