"""Fitting the baseline that reads nothing."""

import numpy as np

from shallows.data.examples import Examples
from shallows.models.recipes.bags import Majority
from shallows.models.scorers.chain import Chain
from shallows.models.scorers.constant import Constant
from shallows.models.scorers.emissions import Templates, WindowEmissions
from shallows.training.objective import example_weights
from shallows.training.run import Fitted, Run


def fit(recipe: Majority, examples: Examples, run: Run) -> Fitted:
    targets, weights = examples.targets, example_weights(examples, recipe.class_weight)
    if targets.task == "tagging":
        return Fitted(_commonest_tag(targets.counts(weights)))
    if targets.task == "regression":
        scores = np.array([np.average(targets.values, weights=weights)])
    else:
        shares = np.clip(targets.counts(weights) / weights.sum(), 1e-9, 1 - 1e-9)
        competing = targets.exclusive and targets.outputs > 1
        scores = np.log(shares if competing else shares / (1 - shares))[-targets.outputs :]
    return Fitted(Constant(scores.astype(np.float32), examples.inputs.form))


def _commonest_tag(counts: np.ndarray) -> Chain:
    """No features, and transitions that depend on the next tag alone."""
    scores = np.log(np.append(np.maximum(counts / counts.sum(), 1e-9), 1), dtype=np.float32)
    emissions = WindowEmissions(Templates(()), np.empty(0, np.uint64), np.empty((0, len(counts)), np.float32))
    return Chain(emissions, np.tile(scores, (len(scores), 1)))
