"""Fitting the side members of a model of records: one field's words, and the features."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from shallows.data.examples import Examples
from shallows.models.recipes import as_recipe
from shallows.models.recipes.sides import FeatureValues, FieldWords
from shallows.models.scorers.features import FeatureCode, FeatureTable, feature_entries, numbers_in, steps, tags_in
from shallows.models.scorers.fields import FieldScorer
from shallows.text.corpus import Batch
from shallows.text.inputs import Fields, Texts
from shallows.training import fit_scorer
from shallows.training.bags.dual import DualSolver
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, train_epochs

_NUMERIC_SHARE = 0.8  # Of a column's filled cells; the rest may say "n/a".
_QUANTILES = 12
_FEWEST_SIGHTINGS = 2  # A tag that occurs once is an id.
_COST, _EPOCHS, _TOLERANCE = 0.5, 20, 0.01


def fit_field(recipe: FieldWords, examples: Examples, run: Run) -> Fitted:
    alone = replace(examples, inputs=examples.inputs.sides[recipe.place])
    fitted = fit_scorer(as_recipe(None).resolved(alone.profile), alone, run)
    return Fitted(FieldScorer(fitted.scorer, recipe.place))


def fit_features(recipe: FeatureValues, examples: Examples, run: Run) -> Fitted:
    assert isinstance(examples.inputs, Fields)
    codes = tuple(map(_learn_code, examples.inputs.features))
    entries, random = feature_entries(codes, examples.inputs), run.random()
    objective = Objective.of(examples, "log", recipe.class_weight)
    solver = DualSolver(sum(map(len, codes)), objective, _COST)

    def step(epoch: int) -> float | None:
        moved = solver.step(Batch(entries, random.permutation(len(examples))), objective)
        return None if moved < _TOLERANCE else moved

    def snapshot() -> FeatureTable:
        scale, centre = np.float32(objective.scale), np.float32(objective.centre)
        return FeatureTable(codes, scale * solver.table, scale * solver.bias + centre)

    return train_epochs(examples, run, step, snapshot, epochs=_EPOCHS, patience=0)


def _learn_code(cells: Texts) -> FeatureCode:
    values = numbers_in(cells)
    finite, knots = values[np.isfinite(values)], np.empty(0)
    if len(finite) > _NUMERIC_SHARE * np.count_nonzero(np.diff(cells.offsets)):
        knots = _knots(finite)
    keys, counts = np.unique(tags_in(cells, values if len(knots) else None)[0], return_counts=True)
    centres = steps(finite, knots).mean(axis=0, dtype=np.float64) if len(knots) else np.empty(0)
    # An exact mean would give away a value that is alone between its knots.
    return FeatureCode(keys[counts >= _FEWEST_SIGHTINGS], knots, centres.round(2).astype(np.float32))


def _knots(values: np.ndarray) -> np.ndarray:
    """They follow the quantiles, so that neither the unit nor an outlier matters.

    A quantile is somebody's value, such as a phone number, so each knot is a round number between two of them.
    """
    edges = np.unique(np.quantile(values.clip(-1e300, 1e300), np.linspace(0, 1, _QUANTILES), method="nearest"))
    if len(edges) < 2:
        return edges[:0]
    edges = np.r_[2 * edges[0] - edges[1], edges, 2 * edges[-1] - edges[-2]]
    return np.unique([_round_number_between(low, high) for low, high in pairwise(edges.tolist())])


def _round_number_between(low: float, high: float) -> float:
    return round((low + high) / 2, -math.floor(math.log10((high - low) / 2)))
