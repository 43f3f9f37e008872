"""The recipe of a tagger."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from shallows.base.annotations import Between
from shallows.base.errors import SettingError
from shallows.base.tasks import Profile
from shallows.models.recipes.base import Choice, Count, Natural, NonNegative, Preset, Recipe, Space, Span
from shallows.text.vectors import DEFAULT_VECTORS


@dataclass(frozen=True, kw_only=True)
class CRF(Recipe):
    """A linear-chain CRF over the `window` words centred on each token, alone and in pairs.

    `affixes` adds prefixes and suffixes, and `shapes` the pattern of capitals, digits and symbols. A feature
    seen `min_count` times gets a trained vector, one value for each tag. `vectors` adds fixed pretrained ones,
    reduced to `dim` principal components, for the training words and the `extra_words` commonest others.

    In training, each feature is hidden with probability `dropout`, and each wrong tag starts `margin` ahead.
    """

    window: Annotated[int, Between(1, 17)] = 5
    affixes: bool = True
    shapes: bool = True
    min_count: Count = 2
    vectors: str | None = None
    dim: Count = 100
    extra_words: Natural = 50_000
    epochs: Count | None = None
    learning_rate: NonNegative = 0.3
    dropout: Annotated[float, Between(0, 0.9)] = 0.1
    margin: Annotated[float, Between(0, 20)] = 2.0
    patience: Natural = 3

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
