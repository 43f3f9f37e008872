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
    listing_settings,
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


@listing_settings
@dataclass(frozen=True, kw_only=True)
class Majority(Recipe):
    """A baseline that ignores the text, and answers with the commonest label or the mean.

    Examples
    --------
    >>> shallows.Classifier(shallows.Majority()).fit(["a", "b", "c"], ["yes", "yes", "no"]).predict(["d"]).tolist()
    ['yes']
    """

    tasks = frozenset(TASKS)
    forms = frozenset({"text", "pair", "tokens"})


@dataclass(frozen=True, kw_only=True)
class BagRecipe(Recipe):
    """A model with a row of weights for each word n-gram or character n-gram."""

    ngrams: Annotated[int, Between(0, 16)] = 2
    """The most words in an n-gram: 1 reads single words, 2 adds pairs of neighbours, and 0 leaves words out."""
    chars: tuple[Length, Length] | None = None
    """The shortest and longest character n-grams, such as (2, 5). They may run from one word into the next."""
    subwords: tuple[Length, Length] | None = None
    """The shortest and longest character n-grams within words, such as (3, 5)."""
    min_count: Count | None = None
    """How many training texts must have an n-gram for the model to keep it. None is 1, or 2 on large data."""
    max_rows: Count | None = None
    """The most n-grams that the model keeps, commonest first. None limits a linear model to 2²⁵ weights."""
    patience: Natural = 3
    """Given development rows, training stops after this many epochs without gain, and keeps the best. 0 never stops."""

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
    """Minimises ½‖w‖² + c · Σ loss."""

    loss: Loss = "squared-hinge"
    """What training minimises. A regression always uses the squared error."""
    c: Positive | None = None
    """How closely to fit the training rows: a smaller value regularises more. None is chosen from the data."""
    epochs: Count | None = 20
    """The most passes over the data. None is 10, or 1 on large data."""
    tolerance: NonNegative = 0.02
    """Training stops once its steps move the scores by less than this, or less still where a label is rare."""

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return super().automatic(profile) | {
            "max_rows": _MOST_WEIGHTS // profile.outputs,
            "epochs": 1 if _is_large(profile) else 10,
        }


@listing_settings
@dataclass(frozen=True, kw_only=True)
class BagOfWords(LinearRecipe):
    """A linear model of a text's n-grams: by default, an SVM over the TF-IDF of its words and word pairs.

    It is the recipe of the presets quick, bow and chars.

    Examples
    --------
    >>> recipe = shallows.BagOfWords(ngrams=3, chars=(2, 5))
    >>> shallows.train("tickets.csv", model=recipe).predict("Where is my parcel?")
    'delivery'
    """

    weighting: Literal["counts", "presence", "tfidf", "rarity"] | None = "tfidf"
    """The value of an n-gram that is in df of the n training texts.

    "counts" is its count in the text, and "presence" is 1. "tfidf" is (1 + ln count) · (1 + ln((1 + n) / (1 + df))).
    "rarity" is count · ln((1 + n) / df)^1.5, which predicts faster. None is rarity on large data, and else TF-IDF.
    """
    normalise: bool = True
    """Whether to divide a text's values by their Euclidean length; for "rarity", by n-grams / √(distinct n-grams)."""

    def automatic(self, profile: Profile) -> dict[str, Any]:
        weighting = self.weighting or ("rarity" if _is_large(profile) else "tfidf")
        c = (1.0 if profile.rows < 20_000 else 0.5) * (20 if self.loss == "log" else 1)
        c *= 0.016 if weighting == "rarity" else 1  # Its vectors are about eleven long.
        return super().automatic(profile) | {"weighting": weighting, "c": c if self.normalise else c / 10}


@listing_settings
@dataclass(frozen=True, kw_only=True)
class NBSVM(LinearRecipe):
    """An SVM over naive Bayes log-count ratios, mixed with naive Bayes itself (Wang & Manning 2012).

    It is the recipe of the presets nbsvm and nbsvm-chars.

    Examples
    --------
    >>> shallows.train("tickets.csv", model=shallows.NBSVM(beta=0.5)).predict("Where is my parcel?")
    'delivery'
    """

    alpha: Positive = 1.0
    """The number added to each of naive Bayes' counts, to smooth them."""
    beta: Share = 0.25
    """The SVM's share of the mix."""

    tasks = frozenset({"single-label", "multi-label"})

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return super().automatic(profile) | {"c": 1.0}


@listing_settings
@dataclass(frozen=True, kw_only=True)
class FastText(BagRecipe):
    """The mean of a narrow trained vector for each n-gram, under a linear layer (Joulin et al. 2016).

    It is the recipe of the preset fasttext. For fastText's own files and functions, see `shallows.fasttext`.

    Examples
    --------
    >>> shallows.train("tickets.csv", model=shallows.FastText(dim=8)).predict("Where is my parcel?")
    'delivery'
    """

    dim: Annotated[int, Between(1, 4096)] | None = None
    """The width of the vectors. None is 16, or 64 with over 16 labels."""
    epochs: Count | None = None
    """Passes over the data. None is from 5 for large data to 100 for small."""
    learning_rate: NonNegative | None = None
    """The first rate of gradient descent, which then falls to zero. None is 0.5 for a classifier under log loss."""
    loss: Loss = "log"
    """What training minimises. A regression always uses the squared error."""
    l2: NonNegative = 0.0
    """The weight decay of the linear layer."""
    vectors: str | None = None
    """Pretrained word vectors to start from: a file, a folder or a name. Their width replaces `dim`."""
    hogwild: bool = False
    """Whether to train on all threads without locks. Results then vary from run to run."""
    fold_head: bool = True
    """Whether to multiply the linear layer into the vectors, where that makes them narrower. Turn it off to get
    `dim`-wide vectors from `embed`.
    """

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return super().automatic(profile) | {
            "dim": 16 if profile.outputs <= 16 else 64,
            "epochs": min(max(round(250_000 / profile.rows), 5 if profile.outputs <= 16 else 15), 100),
            "learning_rate": 0.03 if profile.task == "regression" else 0.5 if self.loss == "log" else 0.1,
        }


@listing_settings
@dataclass(frozen=True, kw_only=True)
class Fused(Recipe):
    """Three models blended into one fast table: an SVM, an NBSVM and naive Bayes.

    The SVM reads word n-grams, subwords and pretrained word vectors. A word's subwords and vector are folded into its
    row after training, so they cost nothing in prediction. It is the recipe of the preset fused.

    Examples
    --------
    >>> recipe = shallows.Fused(vectors=None)  # The default vectors are downloaded on first use.
    >>> shallows.train("tickets.csv", model=recipe).predict("Where is my parcel?")
    'delivery'
    """

    ngrams: Length = 2
    """The most words in an n-gram: 1 reads single words, and 2 adds pairs of neighbours."""
    subwords: tuple[Length, Length] | None = (3, 4)
    """The shortest and longest character n-grams within words. They also stand in for unknown words."""
    vectors: str | None = DEFAULT_VECTORS
    """Pretrained word vectors: a file, a folder or a Hugging Face name. "default" is English, and None uses none."""
    counting: Literal["count", "presence"] | None = None
    """Whether an n-gram counts each time it occurs in a text, or once. None is "presence" for long texts."""
    subword_weight: NonNegative | None = None
    """How much subwords weigh, where n-grams weigh 1. None is 1, or 0 for many long texts."""
    vector_weight: NonNegative | None = None
    """How much pretrained vectors weigh, where n-grams weigh 1. None is 1.5, or 0 for the default vectors on many long
    texts.
    """
    ratio_weight: NonNegative = 1.0
    """How much naive Bayes' ratios weigh. 0 leaves the SVM alone."""
    c: Positive | None = None
    """How closely to fit the training rows: a smaller value regularises more. None is 0.18, or 0.25 in a regression."""
    epochs: Annotated[int, Between(2)] | None = None
    """Passes over the data. None is from 2 for large data to 6 for small."""
    min_count: Count | None = None
    """How many training texts must have an n-gram for the model to keep it. None is 1, or 2 on large data."""
    max_rows: Count | None = None
    """The most n-grams that the model keeps, commonest first. None keeps the table near 20 MB."""
    extra_words: Natural | None = None
    """How many common pretrained words to keep beside those of the training texts. None is up to 50,000."""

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
        space |= {"subword_weight": Span(0.5, 2.5), "subwords": Choice(((3, 4), (3, 5)))}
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


_QUICK = BagOfWords(weighting=None, epochs=None, tolerance=0.05)
_NB_CHARS = NBSVM(ngrams=0, chars=(2, 5), c=0.03, beta=0.5)

PRESETS = (
    Preset("majority", Majority(), "The commonest label, whatever the text", cost=0),
    Preset("quick", _QUICK, "The default: word n-grams, briefly", cost=0.5, joins="named"),
    Preset("fused", Fused(), "Words, subwords, vectors and naive Bayes in one table", _fused_space, 6, "first"),
    Preset("bow", BagOfWords(), "TF-IDF word n-grams and a linear SVM", _bow_space),
    Preset("nbsvm", NBSVM(), "An SVM over naive Bayes ratios", _nbsvm_space, cost=1.5),
    Preset("chars", BagOfWords(ngrams=0, chars=(2, 5)), "TF-IDF character n-grams", _chars_space, cost=8),
    Preset("nbsvm-chars", _NB_CHARS, "NBSVM over character n-grams", _nb_chars_space, cost=11),
    Preset("fasttext", FastText(), "Narrow trained rows, averaged", _fasttext_space, cost=3),
)
