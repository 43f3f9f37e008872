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
    listing_settings,
)


@listing_settings
@dataclass(frozen=True, kw_only=True)
class Overlap(Recipe):
    """A logistic regression for pairs of texts, over their n-grams and twenty measures of what they share.

    It is the recipe of the preset overlap.

    Examples
    --------
    >>> pairs = [("where is my parcel", "where is the parcel"), ("reset my password", "the courier was late")]
    >>> same = shallows.Classifier(shallows.Overlap()).fit(pairs * 5, [True, False] * 5)
    >>> same.predict([("send the invoice", "send my invoice")]).tolist()
    [True]
    """

    ngrams: Annotated[int, Between(0, 16)] = 2
    """The most words in an n-gram. Each is marked with which of the two texts have it. 0 leaves only the measures."""
    ngram_weight: NonNegative = 1.5
    """How much the n-grams weigh against the measures: the length of their vector."""
    min_count: Count = 2
    """How many training pairs must have an n-gram for the model to keep it."""
    c: Positive = 1.0
    """How closely to fit the training rows: a smaller value regularises more."""
    epochs: Count = 30
    """The most passes over the data."""
    tolerance: NonNegative = 0.01
    """Training stops once its steps move the scores by less than this."""

    tasks = TEXT_TASKS | {"ranking"}
    forms = frozenset({"pair"})


def _space(profile: Profile) -> Space:
    return {"c": Span(0.1, 5.0), "ngram_weight": Span(0.2, 4.0), "ngrams": Choice((1, 2))}


PRESETS = (Preset("overlap", Overlap(), "A linear model of the words that two texts share", _space, 3, "first"),)
