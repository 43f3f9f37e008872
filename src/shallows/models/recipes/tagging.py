"""The recipe of a tagger."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from shallows.base.annotations import Between
from shallows.base.errors import SettingError
from shallows.base.tasks import Profile
from shallows.models.recipes.base import (
    Choice,
    Count,
    Natural,
    NonNegative,
    Preset,
    Recipe,
    Space,
    Span,
    listing_settings,
)
from shallows.text.vectors import DEFAULT_VECTORS


@listing_settings
@dataclass(frozen=True, kw_only=True)
class CRF(Recipe):
    """A tagger: a linear-chain conditional random field over the words around each token, alone and in pairs.

    It is the recipe of the presets crf and crf-vectors.

    Examples
    --------
    >>> sentences, tags = [["Ann", "flew", "to", "Oslo"]] * 5, [["B-PER", "O", "O", "B-LOC"]] * 5
    >>> shallows.Tagger(shallows.CRF(window=3)).fit(sentences, tags).predict(["Eve flew to Kyiv"])
    [['B-PER', 'O', 'O', 'B-LOC']]
    """

    window: Annotated[int, Between(1, 17)] = 5
    """How many words are read for each token, with that token in the middle. It must be odd."""
    affixes: bool = True
    """Whether to read the words' prefixes and suffixes too."""
    shapes: bool = True
    """Whether to read their patterns of capitals, digits and symbols too."""
    min_count: Count = 2
    """How often a feature must occur in training for the model to keep it."""
    vectors: str | None = None
    """Pretrained word vectors to read too: a file, a folder, a Hugging Face name or "default". They stay fixed."""
    dim: Count = 100
    """How many principal components of those vectors are kept."""
    extra_words: Natural = 50_000
    """How many common pretrained words to keep beside those of the training sentences."""
    epochs: Count | None = None
    """Passes over the data. None is from 5 for large data to 30 for small."""
    learning_rate: NonNegative = 0.3
    """The size of the training steps."""
    dropout: Annotated[float, Between(0, 0.9)] = 0.1
    """The probability that a feature is hidden in a training step."""
    margin: Annotated[float, Between(0, 20)] = 2.0
    """How far ahead each wrong tag starts in training. It makes probabilities too confident, so use 0 where they
    matter.
    """
    patience: Natural = 3
    """Given development rows, training stops after this many epochs without gain, and keeps the best. 0 never stops."""

    class_weight: ClassVar[None] = None  # type: ignore[misc]
    tasks = frozenset({"tagging"})
    forms = frozenset({"tokens"})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window % 2 == 0:
            raise SettingError(f"CRF: window is {self.window}, but it is centred on a token. Use an odd number.")

    @property
    def reach(self) -> int:
        """The neighbours read on each side."""
        return self.window // 2

    def automatic(self, profile: Profile) -> dict[str, Any]:
        return {"epochs": min(max(round(50_000 / profile.rows), 5), 30)}


def _space(profile: Profile) -> Space:
    epochs = CRF().automatic(profile)["epochs"]
    return {
        "learning_rate": Span(0.05, 0.6),
        "epochs": Span(epochs // 2, epochs * 3),
        "dropout": Choice((0.0, 0.1, 0.2, 0.4)),
        "margin": Span(0.5, 8.0),
        "window": Choice((3, 5, 7)),
    }


PRESETS = (
    Preset("crf", CRF(), "A CRF over nearby words, affixes and shapes", _space, cost=10),
    Preset("crf-vectors", CRF(vectors=DEFAULT_VECTORS), "The same, with pretrained vectors", _space, cost=30),
)
