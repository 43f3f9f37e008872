"""What a model of records adds to its reading of their joined text, and with what weight.

The features always count. A shorter field's own words, and the comparison of a pair, must earn their time.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shallows.base.ragged import Indices
from shallows.base.threads import parallel_map
from shallows.data.examples import Examples
from shallows.models.model import Model
from shallows.models.recipes.bags import BagRecipe, Fused, Majority
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.ensemble import Ensemble
from shallows.models.recipes.overlap import Overlap
from shallows.models.recipes.sides import FeatureValues, FieldWords
from shallows.models.scorer import Scores
from shallows.models.scorers.blend import blend_scores
from shallows.models.scorers.fields import WithSides
from shallows.selection.splits import Validation
from shallows.selection.trials import Trial, validate
from shallows.text.inputs import Fields, Pairs
from shallows.training import fit_model, fit_scorer
from shallows.training.calibration import MOST_SCORES, Mixture, fit_mixture
from shallows.training.objective import example_weights
from shallows.training.run import Run

_WORTHWHILE_GAIN = 0.02  # The share of the loss that a side must remove.
_LEAST_EVIDENCE = 4.0  # The same for a field's words, in nats over all held-out rows, which chance seldom gives.


class Sides(NamedTuple):
    """`mixture` weighs a model's own scores, then those of each trial. `scores` are their sum, cross-fitted."""

    trials: tuple[Trial, ...]
    mixture: Mixture
    scores: Scores


def sides_for(recipes: Sequence[Recipe], examples: Examples) -> list[Recipe]:
    """The sides that any of these recipes can use on such data."""
    inputs = examples.inputs
    if not isinstance(inputs, Fields):
        return []
    sides: list[Recipe] = [FeatureValues()] if inputs.features else []
    sides += [Overlap()] if isinstance(inputs, Pairs) else []
    # The longest field needs none: the joined text's weights are mostly its own.
    sizes = [text.offsets[-1] - text.offsets[0] for text in inputs.texts]
    sides += [FieldWords(place=place) for place, size in enumerate(sizes) if size and place != np.argmax(sizes)]
    sides = [side for side in sides if examples.targets.task in side.tasks]
    return [side for side in sides if any(_suits(side, recipe) for recipe in recipes)]


def _suits(side: Recipe, recipe: Recipe) -> bool:
    """Only n-gram models take more n-grams, so that a baseline of another kind stays what its name says."""
    if isinstance(side, FeatureValues):
        return not isinstance(recipe, Majority)
    if isinstance(recipe, Ensemble):
        return not recipe.members or any(_suits(side, member) for member in recipe.members)
    return isinstance(recipe, BagRecipe | Fused)


def validate_sides(sides: Sequence[Recipe], validation: Validation, run: Run) -> tuple[Trial, ...]:
    alone = replace(run, threads=1)
    return tuple(parallel_map(lambda side: validate(side, validation, alone), sides, run.threads))


def weigh_sides(
    members: Sequence[Trial],
    own: Scores,
    offered: Sequence[Trial],
    held: Examples,
    parts: Sequence[tuple[Indices, Indices]],
) -> Sides | None:
    """The sides worth adding to `own`, the scores of a model of these `members`. `parts` are rows to fit and judge."""
    suited = [side for side in offered if side not in members and any(_suits(side.recipe, m.recipe) for m in members)]
    if not suited:
        return None
    # Unweighted rows would have the mixture undo the members' class weights.
    weights = example_weights(held, next(filter(None, (member.recipe.class_weight for member in members)), None))
    every, step = np.arange(len(held)), len(held) * held.targets.outputs // MOST_SCORES + 1

    def mix(sides: Sequence[Trial], rows: Indices = every) -> Mixture:
        rows = rows[::step]
        return fit_mixture([s.values[rows] for s in _scores(own, sides)], held.targets.take(rows), weights[rows])

    kept = [side for side in suited if isinstance(side.recipe, FeatureValues)]
    mixture = mix(kept)
    for side in [side for side in suited if side not in kept]:
        larger = mix([*kept, side])
        chance = _LEAST_EVIDENCE * step / len(held) if isinstance(side.recipe, FieldWords) else 0
        if mixture.loss - larger.loss > max(_WORTHWHILE_GAIN * mixture.loss, chance):
            kept, mixture = [*kept, side], larger
    if not kept:
        return None
    values = np.empty_like(own.values)
    for fitted, judged in parts:
        scores = blend_scores(_scores(own, kept), *mix(kept, fitted)[:2])
        values[judged] = scores.values[judged]
    return Sides(tuple(kept), mixture, scores._replace(values=values))


def _scores(own: Scores, sides: Sequence[Trial]) -> list[Scores]:
    return [own, *(side.scores for side in sides if side.scores)]


def fit_unweighed(recipe: Recipe, examples: Examples, run: Run) -> Model:
    """Where rows are too few to hold any out, the text, the features and a pair's comparison count alike."""
    model = fit_model(recipe, examples, run)
    sides = [side for side in sides_for([recipe], examples) if not isinstance(side, FieldWords)]
    if not sides:
        return model
    run = replace(run, dev=None)
    fitted = [fit_scorer(side.replace(class_weight=recipe.class_weight), examples, run).scorer for side in sides]
    weights = (1 / (1 + len(sides)),) * (1 + len(sides))
    shift = np.zeros(model.scorer.outputs, np.float32)
    return replace(model, scorer=WithSides((model.scorer, *fitted), weights, shift))


def sides_in_words(sides: Sides, examples: Examples) -> str:
    names = examples.inputs.names if isinstance(examples.inputs, Fields) else ()

    def described(side: Recipe) -> str:
        if isinstance(side, FieldWords):
            return f"the words of {names[side.place]!r} apart" if names else f"the words of text {side.place + 1} apart"
        return "the features" if isinstance(side, FeatureValues) else "what the two texts share"

    return " and ".join(described(trial.recipe) for trial in sides.trials)
