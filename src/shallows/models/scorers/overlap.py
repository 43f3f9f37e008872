"""The scorer of `overlap`: a linear model of how much two texts share, and of what they do and do not."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, require, require_shape
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.models.scorer import Float32, Scorer
from shallows.text.features import Features
from shallows.text.inputs import Pairs
from shallows.text.vocabulary import Vocabulary, index_keys

MEASURES = core.OVERLAP_MEASURES


@dataclass(frozen=True, eq=False)
class OverlapMeasures(Part, kind="overlap-measures"):
    """`rarity` is the IDF of each of the common `words`, and last of any other word, which is 1.

    A text's length counts its repeats only in models of the first release, whose scores grow with them.
    """

    words: Vocabulary
    rarity: Float32
    counts_repeats: bool = True

    def __post_init__(self) -> None:
        require_shape("rarity", self.rarity, len(self.words) + 1)

    @property
    def for_core(self) -> tuple["core.Index", Float32, bool]:
        return self.words.index, self.rarity, self.counts_repeats

    def of(self, block: Pairs) -> Float32:
        """For each side in turn, eight measures; then four of the pair."""
        return core.measure_overlap(self.for_core, block.first.packed, block.second.packed)


@dataclass(frozen=True, eq=False)
class PairOverlap(Scorer, kind="pair-overlap"):
    """scores = Σ value · row + bias, over the pair's measures and its n-grams up to `ngrams` long.

    An n-gram's key is marked with which of the texts have it. The table has a row for each measure, then one for each
    of `keys`.
    """

    measures: OverlapMeasures
    ngrams: int
    keys: NDArray[np.uint64]
    table: Float32
    bias: Float32

    def __post_init__(self) -> None:
        Features(self.ngrams)
        require_shape("keys", self.keys, None)
        require_shape("bias", self.bias, None)
        require(len(self.bias), "an output")
        require_shape("table", self.table, MEASURES + len(self.keys), len(self.bias))

    @property
    def form(self) -> Form:
        return "pair"

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @computed_once
    def compiled(self) -> "core.Scorer":
        return core.pair_overlap(self.measures.for_core, self.ngrams, index_keys(self.keys), self.table, self.bias)

    def embed_block(self, block: Pairs) -> Float32:
        return self.measures.of(block)

    def rescaled(self, scale: float, shift: Float32) -> "PairOverlap":
        return replace(self, table=np.float32(scale) * self.table, bias=np.float32(scale) * self.bias + shift)
