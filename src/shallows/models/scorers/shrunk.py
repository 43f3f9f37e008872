"""A scorer whose large matrices are stored as one-byte codes, and decoded as it loads."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, rebuild, require, require_shape
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.models.scorer import Float32, Scorer, Scores

CODES = 256
LONGEST_PIECE = 8


@dataclass(frozen=True, eq=False)
class CodedMatrix(Part, kind="coded-matrix"):
    """A row is its pieces of `codebook` end to end, cut to `width`, times its and each column's scale, plus `centre`.

    Scales and the centre have one value where all rows, or all columns, share it.
    """

    width: int
    codes: NDArray[np.uint8]
    codebook: Float32
    row_scales: NDArray[np.float16]
    column_scales: Float32
    centre: Float32

    def __post_init__(self) -> None:
        require_shape("codebook", self.codebook, CODES, None)
        require(0 < self.codebook.shape[1] <= LONGEST_PIECE, f"pieces of 1 to {LONGEST_PIECE} values")
        require_shape("codes", self.codes, None, -(-self.width // self.codebook.shape[1]))
        require(self.row_scales.shape in ((1,), (len(self.codes),)), "one scale, or one for each row")
        for values in (self.column_scales, self.centre):
            require(values.shape in ((1,), (self.width,)), "one scale and centre, or one for each column")

    def decoded(self) -> Float32:
        rows, pieces = self.codes.shape
        values = self.codebook[self.codes].reshape(rows, pieces * self.codebook.shape[1])[:, : self.width]
        return np.ascontiguousarray(values * self.column_scales * self.row_scales[:, None] + self.centre)


@dataclass(frozen=True, eq=False)
class Shrunk(Scorer, kind="shrunk"):
    """`layout` is any scorer's description, as a model file has it, and names arrays in `plain` or `coded`.

    Decoding once leaves every kind of scorer its own kernels, at their full speed.
    """

    layout: str
    plain: dict[str, np.ndarray]
    coded: dict[str, CodedMatrix]

    def __post_init__(self) -> None:
        require(isinstance(self.scorer, Scorer), "the layout of a scorer")

    @computed_once
    def scorer(self) -> Scorer:
        decoded = {name: matrix.decoded() for name, matrix in self.coded.items()}
        return rebuild(json.loads(self.layout), self.plain | decoded)  # type: ignore[no-any-return]

    @property
    def form(self) -> Form:
        return self.scorer.form

    @property
    def outputs(self) -> int:
        return self.scorer.outputs

    @property
    def parameters(self) -> int:
        return self.scorer.parameters

    @property
    def compiled(self) -> "core.Scorer | None":
        return self.scorer.compiled

    def score_block(self, block: Any) -> Scores:
        return self.scorer.score_block(block)

    def embed_block(self, block: Any) -> Float32:
        return self.scorer.embed_block(block)

    def contributions(self, block: Any, direction: Float32) -> tuple[dict[str, float], float] | None:
        return self.scorer.contributions(block, direction)
