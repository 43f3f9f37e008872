"""The recipe of the lexical baseline for pairs."""

from dataclasses import dataclass
from typing import Annotated

from shallows.base.tasks import Profile
from shallows.models.recipes.base import (
    TEXT_TASKS,
    Between,
    Choice,
    Count,
    NonNegative,
    Positive,
    Preset,
    Recipe,
    Space,
    Span,
)


@dataclass(frozen=True, kw_only=True)
class Overlap(Recipe):
    """A linear model of twenty measures of what two texts share, minimising ½‖w‖² + c · Σ log loss.

    It also learns from the word n-grams themselves, up to `ngrams` long (0: not at all), each marked with the
    sides that have it. They form a vector of length `ngram_weight`, and need `min_count` pairs each.
    """

    ngrams: Annotated[int, Between(0, 16)] = 2
    ngram_weight: NonNegative = 1.5
    min_count: Count = 2
    c: Positive = 1.0
    epochs: Count = 30
    tolerance: NonNegative = 0.01

    tasks = TEXT_TASKS | {"ranking"}
    forms = frozenset({"pair"})


def _space(profile: Profile) -> Space:
    return {"c": Span(0.1, 5.0), "ngram_weight": Span(0.2, 4.0), "ngrams": Choice((1, 2))}


PRESETS = (Preset("overlap", Overlap(), "A linear model of the words that two texts share", _space, 3, "first"),)
