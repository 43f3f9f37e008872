"""Fitting the side members of a model of records: one field's words, and the features."""

from dataclasses import replace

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
_KNOTS = 12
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
    """Knots lie at quantiles, so that neither the unit nor an outlier matters."""
    values = numbers_in(cells)
    finite, knots = values[np.isfinite(values)], np.empty(0)
    if len(finite) > _NUMERIC_SHARE * np.count_nonzero(np.diff(cells.offsets)):
        knots = np.unique(np.quantile(finite, np.linspace(0, 1, _KNOTS), method="nearest"))
    keys, counts = np.unique(tags_in(cells, values if len(knots) else None)[0], return_counts=True)
    centres = steps(finite, knots).mean(axis=0, dtype=np.float64) if len(knots) else np.empty(0)
    return FeatureCode(keys[counts >= _FEWEST_SIGHTINGS], knots, centres.astype(np.float32))
