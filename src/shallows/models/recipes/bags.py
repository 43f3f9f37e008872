"""Recipes for models that read a text as a bag of n-grams."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from shallows.base.errors import SettingError
from shallows.base.tasks import TASKS, Profile
from shallows.models.recipes.base import (
    Between,
    Choice,
    Count,
    Length,
    Loss,
    Natural,
    NonNegative,
    Positive,
    Preset,
    Recipe,
    Share,
    Space,
    Span,
)
from shallows.text.vectors import DEFAULT_VECTORS

_MOST_WEIGHTS = 1 << 25
_FUSED_WEIGHTS = 1 << 22  # A table of 17 MB, where that leaves enough rows.
_LONG_TEXT_TOKENS = 100  # Past this, that a word occurs says more than how often.
_VISITED_TOKENS = 8_000_000  # Over all epochs.


def _is_large(profile: Profile) -> bool:
    return profile.rows * profile.mean_tokens > 500_000


def _word_parts_pay(profile: Profile) -> bool:
    """In many long texts, unseen words are too few to matter, and their parts would take most of the time."""
    return profile.mean_tokens <= _LONG_TEXT_TOKENS or profile.rows * profile.mean_tokens <= 4_000_000


@dataclass(frozen=True, kw_only=True)
class Majority(Recipe):
    """Ignores the text: the commonest label, or the mean."""

    tasks = frozenset(TASKS)
    forms = frozenset({"text", "pair", "tokens"})


@dataclass(frozen=True, kw_only=True)
class BagRecipe(Recipe):
    """Entries are word n-grams up to `ngrams` long, and character n-grams across or within words.

    An entry needs `min_count` training texts to get a row, and only the commonest `max_rows` keep one. Given
    development data, training stops after `patience` epochs without gain (0: never) and restores the best.
    """

    ngrams: Annotated[int, Between(0, 16)] = 2
    chars: tuple[Length, Length] | None = None
    subwords: tuple[Length, Length] | None = None
    min_count: Count | None = None
    max_rows: Count | None = None
    patience: Natural = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        name = type(self).__name__
        if not (self.ngrams or self.chars or self.subwords):
            raise SettingError(f"{name}: with ngrams=0 there are no features; set chars or subwords too.")
        for lengths in filter(None, (self.chars, self.subwords)):
            if lengths[0] > lengths[1]:
                raise SettingError(f"{name}: the lengths {lengths} are reversed; give the shortest first.")

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return {"min_count": 2 if _is_large(profile) else 1}


@dataclass(frozen=True, kw_only=True)
class LinearRecipe(BagRecipe):
    """Minimises ½‖w‖² + c · Σ loss, for at most `epochs` passes or until scores move less than `tolerance`.

    With `epochs=None`, large data gets one pass and small data several.
    """

    loss: Loss = "squared-hinge"
    c: Positive | None = None
    epochs: Count | None = 20
    tolerance: NonNegative = 0.02

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return super().automatic(profile) | {
            "max_rows": _MOST_WEIGHTS // profile.outputs,
            "epochs": 1 if _is_large(profile) else 10,
        }


@dataclass(frozen=True, kw_only=True)
class BagOfWords(LinearRecipe):
    """A linear model of n-gram counts, presence or TF-IDF, (1 + ln count) · (1 + ln((1 + n) / (1 + df))).

    With `normalise`, each text's vector has unit length. The weighting "rarity" is count · ln((1 + n) / df)^1.5,
    normalised by entries / √(distinct entries) instead: it predicts faster, as a text's repeats need not be merged.
    None means rarity for large data and TF-IDF for small.
    """

    weighting: Literal["counts", "presence", "tfidf", "rarity"] | None = "tfidf"
    normalise: bool = True

    def automatic(self, profile: Profile) -> dict[str, Any]:
        weighting = self.weighting or ("rarity" if _is_large(profile) else "tfidf")
        c = (1.0 if profile.rows < 20_000 else 0.5) * (20 if self.loss == "log" else 1)
        c *= 0.016 if weighting == "rarity" else 1  # Its vectors are about eleven long.
        return super().automatic(profile) | {"weighting": weighting, "c": c if self.normalise else c / 10}


@dataclass(frozen=True, kw_only=True)
class NBSVM(LinearRecipe):
    """An SVM over naive Bayes log-count ratios, mixed with naive Bayes itself (Wang & Manning 2012).

    `beta` is the SVM's share of the mix, and `alpha` the smoothing of the counts.
    """

    alpha: Positive = 1.0
    beta: Share = 0.25

    tasks = frozenset({"single-label", "multi-label"})

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return super().automatic(profile) | {"c": 1.0}


@dataclass(frozen=True, kw_only=True)
class FastText(BagRecipe):
    """A mean of narrow trained rows under a linear head, by one-text SGD (Joulin et al. 2016).

    `vectors` starts the word rows from pretrained ones, whose width then replaces `dim`. `hogwild` trains on
    all threads without locks, so results vary. `fold_head` multiplies the head into the table where that makes
    it narrower; without it, `embed` gives the `dim`-wide text vector.
    """

    dim: Annotated[int, Between(1, 4096)] | None = None
    epochs: Count | None = None
    learning_rate: NonNegative | None = None
    loss: Loss = "log"
    l2: NonNegative = 0.0
    vectors: str | None = None
    hogwild: bool = False
    fold_head: bool = True

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return super().automatic(profile) | {
            "dim": 16 if profile.outputs <= 16 else 64,
            "epochs": min(max(round(250_000 / profile.rows), 5 if profile.outputs <= 16 else 15), 100),
            "learning_rate": 0.03 if profile.task == "regression" else 0.5 if self.loss == "log" else 0.1,
        }


@dataclass(frozen=True, kw_only=True)
class Fused(Recipe):
    """One table that holds a blend: an SVM over word n-grams, subwords and pretrained vectors; an NBSVM; naive Bayes.

    A word's subwords and vector are folded into its row, as are those of `extra_words` pretrained words that
    training never saw. The weights say how long each block of features is, where that of the n-grams is 1.
    """

    ngrams: Length = 2
    subwords: tuple[Length, Length] | None = (3, 4)
    vectors: str | None = DEFAULT_VECTORS
    counting: Literal["count", "presence"] | None = None
    subword_weight: NonNegative | None = None
    vector_weight: NonNegative | None = None
    ratio_weight: NonNegative = 1.0
    c: Positive | None = None
    epochs: Annotated[int, Between(2)] | None = None
    min_count: Count | None = None
    max_rows: Count | None = None
    extra_words: Natural | None = None

    vectors_optional = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subwords and self.subwords[0] > self.subwords[1]:
            raise SettingError(f"Fused: the lengths {self.subwords} are reversed; give the shortest first.")

    def resolved(self, profile: Profile) -> Self:
        recipe = super().resolved(profile)
        return recipe.replace(
            subwords=recipe.subwords if recipe.subword_weight else None,
            vectors=recipe.vectors if recipe.vector_weight else None,
        )

    def automatic(self, profile: Profile) -> dict[str, Any]:
        tokens = profile.rows * profile.mean_tokens
        return {
            "counting": "presence" if profile.mean_tokens > _LONG_TEXT_TOKENS else "count",
            "subword_weight": 1.0 if _word_parts_pay(profile) else 0.0,
            "vector_weight": 1.5 if _word_parts_pay(profile) or self.vectors != DEFAULT_VECTORS else 0.0,
            "c": 0.25 if profile.task == "regression" else 0.18,
            "epochs": min(max(round(_VISITED_TOKENS / max(tokens, 1)), 2), 6),
            "min_count": 2 if _is_large(profile) else 1,
            "max_rows": min(max(_FUSED_WEIGHTS // profile.outputs, 50_000), _MOST_WEIGHTS // profile.outputs),
            "extra_words": min(_FUSED_WEIGHTS // 4 // profile.outputs, 50_000),
        }


def _fused_space(profile: Profile) -> Space:
    space: dict[str, Choice | Span] = {
        "c": Span(0.04, 0.6),
        "vector_weight": Span(0.6, 2.5),
    }
    if _word_parts_pay(profile):
        space |= {"subword_weight": Span(0.5, 2.5), "subwords": Choice(((3, 4), (2, 5)))}
    return space if profile.task == "regression" else space | {"ratio_weight": Span(0.4, 2.5)}


def _bow_space(profile: Profile) -> Space:
    return {"c": Span(0.05, 10.0), "ngrams": Choice((1, 2, 3)), "weighting": Choice(("tfidf", "presence"))}


def _nbsvm_space(profile: Profile) -> Space:
    return {
        "c": Span(0.002, 3.0),
        "ngrams": Choice((1, 2, 3)),
        "beta": Choice((0.25, 0.5, 0.75, 1.0)),
        "alpha": Span(0.1, 3.0),
    }


def _chars_space(profile: Profile) -> Space:
    return {"c": Span(0.05, 10.0), "chars": Choice(((1, 4), (2, 5), (3, 6)))}


def _nb_chars_space(profile: Profile) -> Space:
    return {**_chars_space(profile), "c": Span(0.001, 0.3), "beta": Choice((0.25, 0.5, 0.75, 1.0))}


def _fasttext_space(profile: Profile) -> Space:
    epochs = FastText().automatic(profile)["epochs"]
    return {
        "learning_rate": Span(0.05, 1.5),
        "epochs": Span(max(epochs // 3, 2), epochs * 3),
        "ngrams": Choice((1, 2, 3)),
        "subwords": Choice((None, (3, 5)) if profile.mean_tokens < 60 else (None,)),
    }


_NB_CHARS = NBSVM(ngrams=0, chars=(2, 5), c=0.03, beta=0.5)

PRESETS = (
    Preset("majority", Majority(), "The commonest label, whatever the text", cost=0),
    Preset(
        "quick", BagOfWords(weighting=None, epochs=None), "The default: word n-grams, briefly", cost=0.5, joins="named"
    ),
    Preset("fused", Fused(), "Words, subwords, vectors and naive Bayes in one table", _fused_space, 6, "first"),
    Preset("bow", BagOfWords(), "TF-IDF word n-grams and a linear SVM", _bow_space),
    Preset("nbsvm", NBSVM(), "An SVM over naive Bayes ratios", _nbsvm_space, cost=1.5),
    Preset("chars", BagOfWords(ngrams=0, chars=(2, 5)), "TF-IDF character n-grams", _chars_space, cost=8),
    Preset("nbsvm-chars", _NB_CHARS, "NBSVM over character n-grams", _nb_chars_space, cost=11),
    Preset("fasttext", FastText(), "Narrow trained rows, averaged", _fasttext_space, cost=3),
)
