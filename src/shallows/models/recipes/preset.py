"""A named recipe, and where a search may move its settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from shallows.base.tasks import Profile
from shallows.models.recipes.base import Recipe


@dataclass(frozen=True)
class Choice:
    options: tuple[Any, ...]


@dataclass(frozen=True)
class Span:
    """Numbers from `low` to `high`, searched on a log scale. Whole bounds give whole numbers."""

    low: float
    high: float


Space = Mapping[str, Choice | Span]


@dataclass(frozen=True)
class Preset:
    """`cost` is training time relative to `bow`, roughly; `compare` tries cheap presets first.

    `joins` says when it takes part unasked: "first", whatever it costs; "always"; in time left over ("spare"); or
    only when "named".
    """

    name: str
    recipe: Recipe
    summary: str
    space: Callable[[Profile], Space] = lambda profile: {}
    cost: float = 1.0
    joins: Literal["first", "always", "spare", "named"] = "always"
