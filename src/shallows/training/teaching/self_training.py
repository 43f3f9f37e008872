"""A table as its own teacher: it labels the rows that it is surest of, and learns from them."""

from dataclasses import replace

import numpy as np

from shallows.data.examples import Examples
from shallows.models.model import Model
from shallows.models.recipes.bags import Fused
from shallows.text.inputs import Inputs
from shallows.training import fit_model
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import (
    PseudoLabels,
    Teacher,
    label_shares,
    move_towards_shares,
    row_blocks,
)

_FIRST_SHARE, _SECOND_SHARE = 0.3, 0.8  # Of each class's rows, kept in each round.
_PULL = 0.9


class SelfTeacher(Teacher):
    outside = False

    def __init__(self, unlabelled: Inputs, vectors: str | None, run: Run) -> None:
        self.unlabelled = unlabelled
        self._recipe = Fused(vectors=vectors)
        self._run = replace(run, dev=None)

    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        first = self._surest(fit_model(self._recipe, labelled, self._run), labelled, _FIRST_SHARE)
        return self._surest(fit_model(self._recipe, self.joined(labelled, first), self._run), labelled, _SECOND_SHARE)

    def _surest(self, model: Model, labelled: Examples, share: float) -> PseudoLabels:
        """Certain labels for that share of each class's rows."""
        probabilities = np.empty((len(self.unlabelled), len(model.labels)), np.float32)
        for block in row_blocks(*probabilities.shape):
            inputs = self.unlabelled.slice(block.start, block.stop)
            probabilities[block] = model.predict_proba(inputs, threads=self._run.threads)
        move_towards_shares(probabilities, label_shares(labelled), _PULL)
        guesses = probabilities.argmax(axis=1)
        confidence = probabilities.max(axis=1)
        sure = np.zeros(len(guesses), np.bool_)
        for label in np.unique(guesses):
            own = guesses == label
            sure[own] = confidence[own] >= np.quantile(confidence[own], 1 - share)
        targets = replace(labelled.targets, values=guesses[sure], soft=None)
        return PseudoLabels(np.flatnonzero(sure), targets, model.predict_proba)
