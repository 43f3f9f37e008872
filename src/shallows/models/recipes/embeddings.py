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
)
from shallows.text.vectors import DEFAULT_VECTORS

Rate = Annotated[float, Between(0, 0.95)]
Size = Annotated[int, Between(1, 1_000_000_000)]
Hidden = Annotated[int, Between(0, 16_384)]
# signed: [u∘v; u; v; u − v], as in Shen et al. absolute: the same with |u − v|. symmetric: [u∘v; |u − v|].

_MOST_TUNED_TOKENS = 250_000  # Tuning the table costs several times more, which only small data makes affordable.
_USUAL_PAIRINGS = {"ranking": "signed", "regression": "symmetric"}


def _is_small(profile: Profile) -> bool:
    return profile.rows * profile.mean_tokens <= _MOST_TUNED_TOKENS


@dataclass(frozen=True, kw_only=True)
class EmbeddingRecipe(Recipe):
    """Pooled rows under a head with `hidden` ReLU units (0: linear), trained by minibatch Adam.

    `table` keeps the pretrained rows "fixed", has them "tuned", keeps them under a learned ReLU layer
    ("projected"), or ignores them ("random"). docs/models.md describes every setting.
    """

    vectors: str | None = DEFAULT_VECTORS
    table: Literal["fixed", "tuned", "projected", "random"] | None = None
    dim: Annotated[int, Between(1, 4096)] | None = None
    ngrams: Length = 1
    min_count: Count | None = None
    max_rows: Count = 100_000
    extra_words: Natural = 50_000
    max_tokens: Size | None = None
    quantise: bool = True
    pairing: Pairing | None = None
    hidden: Hidden = 0
    dropout: Rate = 0.0
    token_dropout: Rate = 0.0
    loss: Loss = "log"
    l2: NonNegative = 0.0
    learning_rate: NonNegative | None = None
    table_rate: NonNegative = 1.0
    batch_size: Count | None = None
    epochs: Count | None = None
    patience: Natural = 3
    validate_every: Count = 1
    standardise: bool = True
    average: bool = True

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


@dataclass(frozen=True, kw_only=True)
class SWEM(EmbeddingRecipe):
    """Simple word-embedding models (Shen et al. 2018): the mean, the maximum, both, or the maximum of window means.

    `fold_head` multiplies a linear head over a mean into the table, which leaves a small model and no text vector.
    """

    pooling: Literal["aver", "max", "concat", "hier"] = "concat"
    window: Size = 5
    hidden: Hidden = 100
    dropout: Rate = 0.2
    fold_head: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pooling == "hier" and self.ngrams > 1:
            raise SettingError("SWEM: hier pooling slides over words, so it needs ngrams=1. Widen window instead.")


@dataclass(frozen=True, kw_only=True)
class TTBB(EmbeddingRecipe):
    """A mean weighted by smoothing / (smoothing + word probability), less the texts' common component.

    With `update="none"` it is SIF (Arora et al. 2017). Otherwise the smoothing trains, and the component follows
    its "gradient", or is recomputed every `period` epochs ("lazy") or batch ("exact") (Ehrenberg & Iter 2017).
    `counts` names a file of words and their counts, to use instead of the training texts' own.
    """

    update: Literal["none", "gradient", "lazy", "exact"] = "none"
    period: Count = 1
    smoothing: Positive = 1e-3
    counts: str | None = None
    centre: bool = False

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
