"""Recipes for the deep models that the shallow ones are measured against. They need the `torch` extra."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from shallows.base.pytorch import require_extra
from shallows.base.tasks import TASKS, Profile
from shallows.models.recipes.base import (
    TEXT_TASKS,
    Between,
    Choice,
    Count,
    Length,
    Loss,
    Natural,
    NonNegative,
    Preset,
    Recipe,
    Share,
    Space,
    Span,
)
from shallows.models.recipes.embeddings import EmbeddingRecipe, Hidden, Pairing, Rate, pairing_space

Width = Annotated[int, Between(1, 4096)]

_USUAL_TOKENS = 512


@dataclass(frozen=True, kw_only=True)
class DeepRecipe(EmbeddingRecipe):
    """SWEM's table and head, with a trained encoder in place of its pooling. A tagger puts a CRF on top."""

    hidden: Hidden = 100
    dropout: Rate = 0.2
    token_dropout: Rate = 0.2
    standardise: bool = False

    ngrams: ClassVar[int] = 1  # type: ignore[misc]  # No setting: it reads words in order.
    tasks = frozenset(TASKS)
    forms = frozenset({"text", "pair", "tokens"})

    def require_installed(self) -> None:
        require_extra(f"The {type(self).__name__}")

    def usual_table(self, profile: Profile) -> str:
        return "tuned"

    def automatic(self, profile: Profile) -> dict[str, Any]:
        batch_size = self.batch_size or (32 if profile.rows < 20_000 else 64)
        return super().automatic(profile) | {
            "max_tokens": None if profile.form == "tokens" else _USUAL_TOKENS,
            "learning_rate": 0.002,
            "batch_size": batch_size,
            "epochs": min(max(round(1000 * batch_size / profile.rows), 3), 30),
        }


@dataclass(frozen=True, kw_only=True)
class CNN(DeepRecipe):
    """One layer of `filters`, each `window` words wide, then a ReLU and the maximum over positions (Kim 2014)."""

    filters: Width = 128
    window: Length = 5


@dataclass(frozen=True, kw_only=True)
class LSTM(DeepRecipe):
    """One layer of `units`, read by its state after the last word or by each unit's maximum.

    `bidirectional` adds a second layer that reads backwards; by default only a tagger has one.
    """

    units: Width = 128
    pooling: Literal["last", "max"] = "last"
    bidirectional: bool | None = None

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return super().automatic(profile) | {"bidirectional": profile.form == "tokens"}


@dataclass(frozen=True, kw_only=True)
class EncoderRecipe(Recipe):
    """A model on a pretrained `encoder`, from the Hugging Face hub or a folder.

    A text's vector pools the first `max_tokens` pieces of `prompt` and the text. Those three settings, left as None,
    are the encoder's own.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    pooling: Literal["mean", "first", "max"] | None = None
    max_tokens: Annotated[int, Between(4, 100_000)] | None = None
    prompt: str | None = None

    tasks = TEXT_TASKS | {"ranking"}

    def require_installed(self) -> None:
        require_extra("A transformer", "transformers")


@dataclass(frozen=True, kw_only=True)
class Transformer(EncoderRecipe):
    """A frozen sentence encoder under a head, which is linear unless `hidden`.

    The pooled vector passes through any dense layers of the encoder, and gets unit length.
    """

    pairing: Pairing | None = None
    hidden: Hidden = 0
    dropout: Rate = 0.0
    loss: Loss = "log"
    l2: NonNegative = 0.001
    learning_rate: NonNegative | None = None
    batch_size: Count | None = None
    epochs: Count | None = None
    patience: Natural = 4

    epochs_from_validation = True

    @property
    def head(self) -> EmbeddingRecipe:
        """The settings of its head, which trains as it would over a fixed table."""
        own = "encoder", "pooling", "max_tokens", "prompt"
        return EmbeddingRecipe(table="fixed", **{k: v for k, v in self.settings().items() if k not in own})

    def automatic(self, profile: Profile) -> dict[str, Any]:
        chosen = self.head.automatic(profile)
        # A linear head cannot see how far apart two vectors are from their signed difference.
        pairing = "absolute" if chosen["pairing"] == "signed" else chosen["pairing"]
        return {name: chosen[name] for name in ("learning_rate", "batch_size", "epochs")} | {"pairing": pairing}


@dataclass(frozen=True, kw_only=True)
class FineTuned(EncoderRecipe):
    """The whole encoder, trained by AdamW under a linear head. It reads a pair as one input.

    The rates rise for the first `warmup` share of the steps, and then fall to zero. The encoder's `learning_rate`, left
    as None, is 0.0001 for one 384 wide and less for wider ones. `max_tokens` is at most 512 unless it is given.
    `label_smoothing` applies where a row has exactly one label.
    """

    learning_rate: NonNegative | None = None
    head_learning_rate: NonNegative = 0.003
    weight_decay: NonNegative = 0.01
    warmup: Share = 0.1
    label_smoothing: Rate = 0.05
    batch_size: Count | None = None
    epochs: Count | None = None

    costly = True

    def automatic(self, profile: Profile) -> dict[str, Any]:
        batch_size = self.batch_size or (16 if profile.rows < 2000 else 32)
        steps = 1000 if profile.outputs > 16 else 500
        fewest = 3 if profile.rows < 30_000 else 2
        return {"batch_size": batch_size, "epochs": min(max(round(steps * batch_size / profile.rows), fewest), 20)}


DEEP_RECIPES = DeepRecipe, EncoderRecipe


def _deep_space(profile: Profile) -> Space:
    training = {"table": Choice(("tuned", "fixed")), "dropout": Choice((0.2, 0.5))}
    return {**training, "learning_rate": Span(5e-4, 5e-3), **pairing_space(profile)}


def _cnn_space(profile: Profile) -> Space:
    return {**_deep_space(profile), "window": Choice((3, 5))}


def _lstm_space(profile: Profile) -> Space:
    reading = {} if profile.form == "tokens" else {"pooling": Choice(("last", "max"))}
    return {**_deep_space(profile), **reading}


def _transformer_space(profile: Profile) -> Space:
    pairing = {"pairing": Choice(("absolute", "symmetric"))} if profile.form == "pair" else {}
    return {"l2": Span(1e-5, 0.3), "learning_rate": Span(5e-4, 1e-2), **pairing}


PRESETS = (
    Preset("cnn", CNN(), "A convolution over word vectors", _cnn_space, 200, "named"),
    Preset("lstm", LSTM(), "An LSTM over word vectors", _lstm_space, 250, "named"),
    Preset("transformer", Transformer(), "A frozen sentence encoder, linear head", _transformer_space, 300, "named"),
    Preset("finetuned", FineTuned(), "A sentence encoder, trained whole", cost=3000, joins="named"),
)
