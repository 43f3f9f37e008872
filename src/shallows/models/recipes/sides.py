"""Recipes for the side members of a model of records. They have no presets: the data's columns call for them."""

from dataclasses import dataclass

from shallows.models.recipes.base import TEXT_TASKS, Natural, Recipe


@dataclass(frozen=True, kw_only=True)
class FieldWords(Recipe):
    """The default model of n-grams, for the one text field at `place`."""

    place: Natural = 0


@dataclass(frozen=True, kw_only=True)
class FeatureValues(Recipe):
    """A linear model of the features' tags and numbers."""

    tasks = TEXT_TASKS | {"ranking"}
