"""The scorer that ignores its input."""

from dataclasses import dataclass, replace

import numpy as np

from shallows import core
from shallows.base.parts import require_shape
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.models.scorer import Float32, Scorer
from shallows.text.inputs import Inputs


@dataclass(frozen=True, eq=False)
class Constant(Scorer, kind="constant"):
    """The same `scores` for every input. `reads` is the form of input that it accepts."""

    scores: Float32
    reads: Form = "text"

    def __post_init__(self) -> None:
        require_shape("scores", self.scores, None)

    @property
    def form(self) -> Form:
        return self.reads

    @property
    def outputs(self) -> int:
        return len(self.scores)

    @computed_once
    def compiled(self) -> "core.Scorer":
        return core.blend((), self.scores)

    def contributions(self, block: Inputs, direction: Float32) -> tuple[dict[str, float], float]:
        return {}, float(self.scores @ direction)

    def rescaled(self, scale: float, shift: Float32) -> "Constant":
        return replace(self, scores=np.float32(scale) * self.scores + shift)
