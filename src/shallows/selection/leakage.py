"""Features that tell the label by themselves, as the agent who took a ticket does."""

import numpy as np

from shallows.data.examples import Examples
from shallows.models.recipes.bags import Majority
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.sides import FeatureValues
from shallows.text.fields import blank
from shallows.text.inputs import Fields
from shallows.training import fit_scorer
from shallows.training.decisions import plain_decision
from shallows.training.run import Run

_MOST_ROWS = 10_000
_FEWEST_ROWS = 30
_TELLING_SHARE = 0.8  # Of the error of ignoring the record, that such a feature removes.


def leakage_warnings(examples: Examples) -> list[str]:
    """Each feature is fitted alone on some rows, and judged on the others."""
    inputs = examples.inputs
    if not isinstance(inputs, Fields) or len(examples) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(examples))[:_MOST_ROWS]
    parts = np.sort(rows[len(rows) // 3 :]), np.sort(rows[: len(rows) // 3])
    warnings = []
    for name, cells in zip(inputs.names[len(inputs.texts) :], inputs.features, strict=True):
        alone = Examples(Fields(blank(len(examples)), features=[cells]), examples.targets)
        train, held = map(alone.take, parts)
        usual, left = (_error(recipe, train, held) for recipe in (Majority(), FeatureValues()))
        if left < (1 - _TELLING_SHARE) * usual:
            warnings.append(
                f"The feature {name!r} gives the label away: alone, it removes {1 - left / usual:.0%} of the error. "
                "If it is filled in only once the label is known, every score is flattered. Leave it out."
            )
    return warnings


def _error(recipe: Recipe, train: Examples, held: Examples) -> float:
    scores = fit_scorer(recipe, train, Run()).scorer.score(held.inputs)
    answers = plain_decision(train).choose(scores._replace(known=np.ones(len(held), np.bool_)))
    truth = held.targets.values
    return float(np.mean((answers - truth) ** 2 if held.targets.task == "regression" else answers != truth))
