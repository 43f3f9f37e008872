"""A table as its own teacher: it labels the rows that it is surest of, and learns from them."""

from dataclasses import replace

import numpy as np

from shallows.data.examples import Examples
from shallows.models.recipes.bags import Fused
from shallows.models.scorer import Float32
from shallows.text.inputs import Inputs
from shallows.training import fit_model
from shallows.training.run import Run
from shallows.training.teaching.lessons import Lesson, Teacher, label_shares, towards_shares, with_lesson

_KEPT_SHARES = (0.3, 0.8)  # Of each class's rows, in each round.
_PULL = 0.9


class SelfTeacher(Teacher):
    outside = False

    def __init__(self, pile: Inputs, vectors: str | None, run: Run) -> None:
        self.pile, self._recipe, self._run = pile, Fused(vectors=vectors), replace(run, dev=None)

    def lesson(self, labelled: Examples) -> Lesson:
        examples = labelled
        for share in _KEPT_SHARES:
            model = fit_model(self._recipe, examples, self._run)
            guesses = model.predict_proba(self.pile, threads=self._run.threads)
            probabilities = _surest(towards_shares(guesses, label_shares(labelled), _PULL), share)
            examples = with_lesson(labelled, self.pile, probabilities)
        return Lesson(probabilities, model.predict_proba)


def _surest(probabilities: Float32, share: float) -> Float32:
    """Certain labels for that share of each class's rows, and zeros for the rest."""
    guesses, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    labels = np.zeros_like(probabilities)
    for label in np.unique(guesses):
        own = guesses == label
        labels[own, label] = confidence[own] >= np.quantile(confidence[own], 1 - share)
    return labels
