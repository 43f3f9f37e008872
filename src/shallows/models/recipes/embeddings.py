"""Recipes for models that pool wide word vectors: SWEM and TTBB."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from shallows.base.errors import SettingError
from shallows.base.tasks import Pairing, Profile
from shallows.models.recipes.base import (
    TEXT_TASKS,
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
    Space,
    Span,
    listing_settings,
)
from shallows.text.vectors import DEFAULT_VECTORS

Rate = Annotated[float, Between(0, 0.95)]
Size = Annotated[int, Between(1, 1_000_000_000)]
Hidden = Annotated[int, Between(0, 16_384)]

_MOST_TUNED_TOKENS = 250_000  # Tuning the table costs several times more, which only small data makes affordable.
_USUAL_PAIRINGS = {"ranking": "signed", "regression": "symmetric"}


def _is_small(profile: Profile) -> bool:
    return profile.rows * profile.mean_tokens <= _MOST_TUNED_TOKENS


@dataclass(frozen=True, kw_only=True)
class EmbeddingRecipe(Recipe):
    """A table of word vectors, pooled into one vector for each text, under a small network: the head."""

    vectors: str | None = DEFAULT_VECTORS
    """Pretrained word vectors: a file, a folder or a Hugging Face name. "default" is English, and None uses none."""
    table: Literal["fixed", "tuned", "projected", "random"] | None = None
    """Whether the pretrained vectors stay "fixed", are "tuned", stay fixed under a trained layer ("projected"), or are
    replaced by "random" ones that train. None chooses by the model and the size of the data.
    """
    dim: Annotated[int, Between(1, 4096)] | None = None
    """The width of random vectors or of a projection. None is 100 for the first, and 300 for the second."""
    ngrams: Length = 1
    """The most words in an n-gram that gets its own vector. More than 1 needs a table that trains."""
    min_count: Count | None = None
    """How many training texts must have a word or n-gram for it to get a vector. None is 1, or 2 where they are many.
    """
    max_rows: Count = 100_000
    """The most words and n-grams of the training texts that the model keeps, commonest first."""
    extra_words: Natural = 50_000
    """How many common pretrained words to keep beside those of the training texts."""
    max_tokens: Size | None = None
    """How many tokens of a text are read. None reads them all, except that a CNN or LSTM classifier reads 512."""
    quantise: bool = True
    """Whether to store each value of the vectors in one byte."""
    pairing: Pairing | None = None
    """What the head reads of a pair's vectors u and v. "signed" is [u∘v; u; v; u − v], "absolute" ends with |u − v|
    instead, and "symmetric" is [u∘v; |u − v|]. None takes them for ranking, classes and regression, in that order.
    """
    hidden: Hidden = 0
    """The ReLU units in the head's hidden layer. 0 makes the head linear."""
    dropout: Rate = 0.0
    """The dropout rate in the head."""
    token_dropout: Rate = 0.0
    """The dropout rate of the word vectors, before they are pooled."""
    loss: Loss = "log"
    """What training minimises. A regression always uses the squared error."""
    l2: NonNegative = 0.0
    """The weight decay of the head."""
    learning_rate: NonNegative | None = None
    """Adam's rate for the head. None is 0.002 or 0.003, by the model."""
    table_rate: NonNegative = 1.0
    """The word vectors' learning rate, as a multiple of the head's."""
    batch_size: Count | None = None
    """The rows in each training step. None is from 32 to 128, by the size of the data."""
    epochs: Count | None = None
    """Passes over the data. None gives small data more of them than large."""
    patience: Natural = 3
    """Given development rows, training stops after this many checks without gain, and keeps the best. 0 never stops."""
    validate_every: Count = 1
    """The epochs between those checks."""
    standardise: bool = True
    """Whether to centre and scale the head's inputs, so that one learning rate suits any vectors."""
    average: bool = True
    """Whether to keep a running average of the head's weights, in place of their last values."""

    tasks = TEXT_TASKS | {"ranking"}
    epochs_from_validation = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vectors is None and self.table in ("fixed", "projected"):
            raise SettingError(
                f"{type(self).__name__}: a {self.table} table needs pretrained vectors. Name some, or set table=random."
            )

    def resolved(self, profile: Profile) -> Self:
        """Settings without effect are cleared, so that a search sees two such recipes as one."""
        if self.vectors is None or self.table == "random":
            recipe = self.replace(vectors=None, table="tuned")
        else:
            recipe = self.replace(table=self.table or self.usual_table(profile))
            recipe = recipe if recipe.table == "projected" else recipe.replace(dim=None)
        recipe = recipe if profile.form == "pair" else recipe.replace(pairing=None)
        return Recipe.resolved(recipe, profile)  # type: ignore[return-value]

    def usual_table(self, profile: Profile) -> str:
        """N-grams have no pretrained rows, so a fixed table would drop them."""
        return "tuned" if self.ngrams > 1 or (profile.form == "text" and _is_small(profile)) else "fixed"

    def automatic(self, profile: Profile) -> dict[str, Any]:
        batch_size = self.batch_size or (32 if profile.rows < 2000 else 64 if profile.rows < 12_000 else 128)
        steps = 600 if self.table == "tuned" else 1000 if profile.form == "pair" else 1500
        steps *= 2 if profile.outputs > 16 else 1
        many_entries = self.ngrams > 1 and self.table == "tuned" and profile.rows >= 1000
        return {
            "dim": 100 if self.vectors is None else 300 if self.table == "projected" else None,
            "min_count": 2 if many_entries or profile.rows * profile.mean_tokens > 500_000 else 1,
            "pairing": _USUAL_PAIRINGS.get(profile.task, "absolute") if profile.form == "pair" else None,
            "learning_rate": 0.002 if self.hidden and self.vectors else 0.003,
            "batch_size": batch_size,
            "epochs": min(max(round(steps * batch_size / profile.rows), 3 if self.table == "tuned" else 5), 60),
        }


@listing_settings
@dataclass(frozen=True, kw_only=True)
class SWEM(EmbeddingRecipe):
    """Simple word-embedding models: a text is the mean or the maximum of its word vectors (Shen et al. 2018).

    A small network, the head, turns that vector into scores. It is the recipe of the presets linear-embedding,
    swem-concat, swem-aver, swem-max and swem-hier.

    Examples
    --------
    >>> recipe = shallows.SWEM(pooling="max", vectors=None)  # The default vectors are downloaded on first use.
    >>> shallows.train("tickets.csv", model=recipe).embed(["Where is my parcel?"]).shape
    (1, 100)
    """

    pooling: Literal["aver", "max", "concat", "hier"] = "concat"
    """The mean of the word vectors ("aver"), each dimension's maximum ("max"), both ("concat"), or the maximum of the
    means of each `window` of words ("hier").
    """
    window: Size = 5
    """The words in each window of "hier" pooling."""
    hidden: Hidden = 100
    """The ReLU units in the head's hidden layer. 0 makes the head linear."""
    dropout: Rate = 0.2
    """The dropout rate in the head."""
    fold_head: bool = False
    """Whether to multiply a linear head over a mean into the vectors. The model is then small, but `embed` gives
    scores.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pooling == "hier" and self.ngrams > 1:
            raise SettingError("SWEM: hier pooling slides over words, so it needs ngrams=1. Widen window instead.")


@listing_settings
@dataclass(frozen=True, kw_only=True)
class TTBB(EmbeddingRecipe):
    """The tough-to-beat baseline, or SIF: a mean of word vectors in which rare words weigh more (Arora et al. 2017).

    The common component, which is the direction that all texts share, is removed from that mean. A small network, the
    head, turns the rest into scores. It is the recipe of the presets ttbb, ttbb-tuned, ttbb-lazy and ttbb-exact.

    Examples
    --------
    >>> embedder = shallows.Embedder(shallows.TTBB(vectors="vectors.txt", smoothing=0.01))
    >>> embedder.fit_transform(["refund the invoice", "my parcel", "a new password"]).shape
    (3, 3)
    """

    update: Literal["none", "gradient", "lazy", "exact"] = "none"
    """How the common component follows training (Ehrenberg & Iter 2017): not at all ("none"), by its "gradient", or by
    being computed again every `period` epochs ("lazy") or every batch ("exact"). The last three train `smoothing` too.
    """
    period: Count = 1
    """The epochs between "lazy" updates."""
    smoothing: Positive = 1e-3
    """A word of probability p weighs smoothing / (smoothing + p)."""
    counts: str | None = None
    """A file with a word and its count on each line, from which p is taken. None counts the training texts."""
    centre: bool = False
    """Whether to subtract the mean text before the common component is found."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.table == "projected":
            raise SettingError("TTBB: the table cannot be projected. Use fixed, tuned or random.")


def pairing_space(profile: Profile) -> Space:
    return {"pairing": Choice(("signed", "absolute", "symmetric"))} if profile.form == "pair" else {}


def _swem_space(profile: Profile) -> Space:
    return {
        **pairing_space(profile),
        # A projection costs ten fixed tables, and one such trial on much data would use up the budget.
        "table": Choice(("fixed", "tuned", "random", *(["projected"] if _is_small(profile) else []))),
        "dim": Choice((30, 100, 300)),
        "hidden": Choice((0, 100, 300)),
        "dropout": Choice((0.2, 0.5)),
        "learning_rate": Span(3e-4, 4e-3),
    }


def _hier_space(profile: Profile) -> Space:
    return {**_swem_space(profile), "window": Choice((2, 3, 5, 8))}


def _linear_space(profile: Profile) -> Space:
    losses = {} if profile.task == "regression" else {"loss": Choice(("log", "hinge"))}
    return {**pairing_space(profile), **losses, "learning_rate": Span(5e-4, 2e-2), "l2": Span(1e-5, 0.3)}


def _ttbb_space(profile: Profile) -> Space:
    return {**_linear_space(profile), "smoothing": Span(1e-4, 0.1)}


def _tuned_space(profile: Profile) -> Space:
    return {**_ttbb_space(profile), "table": Choice(("tuned", "random")), "dim": Choice((30, 100, 300))}


def _lazy_space(profile: Profile) -> Space:
    return {**_tuned_space(profile), "period": Choice((1, 2, 5))}


_LINEAR = SWEM(pooling="aver", table="fixed", hidden=0, dropout=0.0, fold_head=True)
_TUNED = TTBB(table="tuned", ngrams=2, update="gradient", table_rate=0.3)
_EXACT = _TUNED.replace(update="exact", batch_size=256)

PRESETS = (
    Preset("linear-embedding", _LINEAR, "A linear model of the mean word vector", _linear_space, 4),
    Preset("swem-concat", SWEM(), "The mean and maximum of word vectors", _swem_space, 10),
    Preset("swem-aver", SWEM(pooling="aver"), "The mean of word vectors", _swem_space, 8, "spare"),
    Preset("swem-max", SWEM(pooling="max"), "The maximum of word vectors", _swem_space, 8, "spare"),
    Preset("swem-hier", SWEM(pooling="hier"), "The maximum of windows' means", _hier_space, 9, "spare"),
    Preset("ttbb", TTBB(table="fixed"), "Rare words weigh more, less the common component", _ttbb_space, 5, "spare"),
    Preset("ttbb-tuned", _TUNED, "TTBB with its rows, weights and component trained", _tuned_space, 30, "spare"),
    Preset(
        "ttbb-lazy", _TUNED.replace(update="lazy"), "Tuned TTBB, component renewed by epoch", _lazy_space, 35, "spare"
    ),
    Preset("ttbb-exact", _EXACT, "Tuned TTBB, component renewed by batch", _tuned_space, 100, "spare"),
)
