"""Sides: small models of a record's features, of one field, or of a pair's likeness, added to that of its text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shallows.data.examples import Examples
from shallows.models.model import Model
from shallows.models.recipes.bags import BagRecipe, Fused, Majority
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.overlap import Overlap
from shallows.models.recipes.sides import FeatureValues, FieldWords
from shallows.models.scorers.fields import WithSides
from shallows.text.inputs import Fields, Pairs
from shallows.training import fit_model, fit_scorer
from shallows.training.run import Run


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
    sides = [side.replace(taught=taught) for side in sides for taught in (False, True)]
    return [side for side in sides if examples.targets.task in side.tasks and any(suits(side, own) for own in recipes)]


def suits(side: Recipe, recipe: Recipe) -> bool:
    """Only n-gram models take more n-grams, so that a baseline of another kind stays what its name says."""
    if side.taught != recipe.taught:
        return False
    if isinstance(side, FeatureValues):
        return not isinstance(recipe, Majority)
    return isinstance(recipe, BagRecipe | Fused)


def fit_without_validation(recipe: Recipe, examples: Examples, run: Run) -> Model:
    """With no held-out rows to weigh them, the text, the features and a pair's comparison count alike."""
    model = fit_model(recipe, examples, run)
    sides = [side for side in sides_for([recipe], examples) if not isinstance(side, FieldWords)]
    if not sides:
        return model
    run = replace(run, dev=None)
    fitted = [fit_scorer(side.replace(class_weight=recipe.class_weight), examples, run).scorer for side in sides]
    weights = (1 / (1 + len(sides)),) * (1 + len(sides))
    shift = np.zeros(model.scorer.outputs, np.float32)
    return replace(model, scorer=WithSides((model.scorer, *fitted), weights, shift))


def sides_in_words(sides: Sequence[Recipe], examples: Examples) -> str:
    names = examples.inputs.names if isinstance(examples.inputs, Fields) else ()

    def described(side: Recipe) -> str:
        if isinstance(side, FieldWords):
            return f"the words of {names[side.place]!r} apart" if names else f"the words of text {side.place + 1} apart"
        return "the features" if isinstance(side, FeatureValues) else "what the two texts share"

    return " and ".join(map(described, sides))
