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
    listing_settings,
)
from shallows.models.recipes.embeddings import EmbeddingRecipe, Hidden, Pairing, Rate, pairing_space

Width = Annotated[int, Between(1, 4096)]

_USUAL_TOKENS = 512


@dataclass(frozen=True, kw_only=True)
class DeepRecipe(EmbeddingRecipe):
    """SWEM's table and head, with a trained encoder in place of its pooling. A tagger puts a CRF on top."""

    hidden: Hidden = 100
    """The ReLU units in the head's hidden layer. 0 makes the head linear."""
    dropout: Rate = 0.2
    """The dropout rate in the head."""
    token_dropout: Rate = 0.2
    """The dropout rate of the word vectors."""
    standardise: bool = False
    """Whether to centre and scale the head's inputs."""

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


@listing_settings
@dataclass(frozen=True, kw_only=True)
class CNN(DeepRecipe):
    """One convolution over word vectors, then a ReLU and the maximum over positions (Kim 2014).

    A small network, the head, turns that into scores. It is the recipe of the preset cnn, and needs the `torch` extra.
    """

    filters: Width = 128
    """The convolution's outputs at each position."""
    window: Length = 5
    """The words that each filter reads."""


@listing_settings
@dataclass(frozen=True, kw_only=True)
class LSTM(DeepRecipe):
    """One LSTM layer over word vectors.

    A small network, the head, turns its output into scores. It is the recipe of the preset lstm, and needs the `torch`
    extra.
    """

    units: Width = 128
    """The width of the LSTM's state."""
    pooling: Literal["last", "max"] = "last"
    """Whether the head reads the state after the "last" word, or each unit's "max" over the words."""
    bidirectional: bool | None = None
    """Whether a second LSTM reads the text backwards. None gives one only to a tagger."""

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return super().automatic(profile) | {"bidirectional": profile.form == "tokens"}


@dataclass(frozen=True, kw_only=True)
class EncoderRecipe(Recipe):
    """A model on a pretrained sentence encoder."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face name or a folder: a BERT, DistilBERT, ModernBERT, MPNet, RoBERTa or XLM-RoBERTa."""
    pooling: Literal["mean", "first", "max"] | None = None
    """How the tokens' vectors become the text's. None does as the encoder was trained to."""
    max_tokens: Annotated[int, Between(4, 100_000)] | None = None
    """How many of the encoder's tokens of a text are read. None is the encoder's own limit; in fine-tuning, up to 512.
    """
    prompt: str | None = None
    """Words to put before each text. None is the encoder's own prompt."""

    tasks = TEXT_TASKS | {"ranking"}

    def require_installed(self) -> None:
        require_extra("A transformer", "transformers")


@listing_settings
@dataclass(frozen=True, kw_only=True)
class Transformer(EncoderRecipe):
    """A pretrained sentence encoder that stays frozen, under a small trained network: the head.

    It is the recipe of the preset transformer, and needs the `torch` extra. `FineTuned` trains the encoder too.
    """

    pairing: Pairing | None = None
    """What the head reads of a pair's vectors, as in `SWEM`. None is "absolute", or "symmetric" in a regression."""
    hidden: Hidden = 0
    """The ReLU units in the head's hidden layer. 0 makes the head linear."""
    dropout: Rate = 0.0
    """The dropout rate in the head."""
    loss: Loss = "log"
    """What training minimises. A regression always uses the squared error."""
    l2: NonNegative = 0.001
    """The weight decay of the head."""
    learning_rate: NonNegative | None = None
    """Adam's rate. None is 0.003, or 0.002 with a hidden layer."""
    batch_size: Count | None = None
    """The rows in each training step. None is from 32 to 128, by the size of the data."""
    epochs: Count | None = None
    """Passes over the data. None is from 5 for large data to 60 for small."""
    patience: Natural = 4
    """Given development rows, training stops after this many epochs without gain, and keeps the best. 0 never stops."""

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


@listing_settings
@dataclass(frozen=True, kw_only=True)
class FineTuned(EncoderRecipe):
    """A pretrained sentence encoder that is trained whole, by AdamW, under a linear layer.

    It reads a pair as one input. It is the recipe of the preset finetuned, needs the `torch` extra, and takes minutes
    or hours on a CPU.
    """

    learning_rate: NonNegative | None = None
    """The encoder's highest rate. None is 0.0001 for an encoder that is 384 wide, and less for wider ones."""
    head_learning_rate: NonNegative = 0.003
    """The linear layer's highest rate."""
    weight_decay: NonNegative = 0.01
    """The weight decay of the encoder's matrices."""
    warmup: Share = 0.1
    """The share of the steps in which the rates rise. They then fall to zero."""
    label_smoothing: Rate = 0.05
    """The share of each target that is spread over all the labels, where a row has exactly one."""
    batch_size: Count | None = None
    """The rows in each training step. None is 32, or 16 under 2,000 rows."""
    epochs: Count | None = None
    """Passes over the data. None is from 2 for large data to 20 for small."""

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
