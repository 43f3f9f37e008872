"""Fitting the baseline that reads nothing."""

import numpy as np

from shallows.examples import Examples
from shallows.model.constant import Constant
from shallows.recipes.bags import Majority
from shallows.training.objective import example_weights
from shallows.training.run import Fitted, Run


def fit(recipe: Majority, examples: Examples, run: Run) -> Fitted:
    targets, weights = examples.targets, example_weights(examples, recipe.class_weight)
    if targets.task == "regression":
        scores = np.array([np.average(targets.values, weights=weights)])
    else:
        shares = np.clip(targets.counts(weights) / weights.sum(), 1e-9, 1 - 1e-9)
        competing = targets.exclusive and targets.outputs > 1
        scores = np.log(shares if competing else shares / (1 - shares))[-targets.outputs :]
    return Fitted(Constant(scores.astype(np.float32), examples.inputs.form))
