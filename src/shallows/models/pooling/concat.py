"""Several poolings side by side."""

from dataclasses import dataclass

import numpy as np

from shallows.base.parts import require
from shallows.base.ragged import Ragged
from shallows.models.pooling.base import Backward, Pooling
from shallows.models.scorer import Float32


@dataclass(frozen=True)
class Concat(Pooling, kind="concat-pooling"):
    members: tuple[Pooling, ...]

    def __post_init__(self) -> None:
        require(self.members and not any(member.parameters for member in self.members), "plain poolings to join")

    def width(self, dim: int) -> int:
        return sum(member.width(dim) for member in self.members)

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        parts = [member.pool(vectors, entries) for member in self.members]

        def backward(gradient: Float32, row_gradient: Float32) -> tuple[()]:
            for pooled, own_backward in parts:
                own_backward(gradient[:, : pooled.shape[1]], row_gradient)
                gradient = gradient[:, pooled.shape[1] :]
            return ()

        return np.concatenate([pooled for pooled, _ in parts], axis=1), backward
