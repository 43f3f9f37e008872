"""A preset as a teacher, such as a fine-tuned transformer. It trains on the labelled rows, and labels the others."""

from dataclasses import replace
from functools import partial

import numpy as np

from shallows.base.clock import clock
from shallows.base.progress import track
from shallows.base.threads import ordered_map
from shallows.data.examples import Examples
from shallows.models.model import Model
from shallows.models.recipes.base import Recipe
from shallows.models.scorer import Float32
from shallows.text.inputs import Inputs
from shallows.training import fit_model
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import PseudoLabels, Teacher, from_probabilities

_STEP_BYTES = 1 << 14  # A transformer reads that in a second or so.


class RecipeTeacher(Teacher):
    """No budget is charged for it."""

    def __init__(self, recipe: Recipe, unlabelled: Inputs, run: Run) -> None:
        self._recipe, self._run = recipe, replace(run, dev=None)
        self.unlabelled, self.costly = unlabelled, recipe.costly

    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        with clock.paused():
            answer = partial(self._answers, fit_model(self._recipe, labelled, self._run))
        return from_probabilities(answer(self.unlabelled), labelled, answer)

    def _answers(self, model: Model, inputs: Inputs) -> Float32:
        """Zeros where it knows nothing in a text."""
        parts: list[Float32] = []
        with clock.paused(), track("The teacher answers", len(inputs)) as update:
            for scores in ordered_map(model.scorer.score, inputs.blocks(_STEP_BYTES), self._run.threads):
                parts.append((model.decision.probabilities(scores) * scores.known[:, None]).astype(np.float32))
                update(sum(map(len, parts)), "")
        return np.concatenate(parts)
