"""Recipes describe models, and presets name them. A module of this package adds some by having `PRESETS`."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from shallows.base.errors import SettingError
from shallows.base.tasks import Task
from shallows.models.recipes.base import Preset, Recipe


def default_preset(task: Task = "single-label") -> str:
    """The fast default for this task: no search, and no download."""
    return {"ranking": "overlap", "tagging": "crf"}.get(task, "quick")


@cache
def presets() -> dict[str, Preset]:
    """Every preset by name, cheapest first."""
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    found = [preset for module in modules for preset in getattr(module, "PRESETS", ())]
    return {preset.name: preset for preset in sorted(found, key=lambda preset: preset.cost)}


def preset_named(name: str) -> Preset:
    if name not in presets():
        raise SettingError(f"There is no preset {name!r}. Choose from: {', '.join(presets())}.")
    return presets()[name]


def as_recipe(recipe: Recipe | str | None) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if not isinstance(recipe, str | None):
        raise SettingError(f"Expected a preset's name or a recipe such as BagOfWords(), but got {recipe!r:.60}.")
    return preset_named(default_preset() if recipe is None else recipe).recipe


def recipe_from_json(description: dict[str, Any]) -> Recipe:
    """The inverse of `Recipe.to_json`."""
    kinds = {type(preset.recipe).__name__: preset.recipe for preset in presets().values()}
    settings = {name: _nested(value) for name, value in description.items()}
    if (kind := settings.pop("recipe", None)) not in kinds:
        raise SettingError("That model does not hold a recipe that this release can train. Name a preset instead.")
    return type(kinds[kind])().replace(**settings)


def _nested(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_nested, value))
    return recipe_from_json(value) if isinstance(value, dict) and isinstance(value.get("recipe"), str) else value
