"""The scorer of `fused`, `bow`, `nbsvm`, `chars` and `fasttext`: a scaled sum of table rows."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from shallows import core
from shallows.base.parts import Part, require, require_shape
from shallows.base.ragged import NO_FLOATS, Ragged
from shallows.base.threads import computed_once
from shallows.models.scorer import Float32, Scorer
from shallows.models.scorers.head import product
from shallows.text.conversion import as_texts
from shallows.text.features import LONGEST_NGRAM
from shallows.text.inputs import Texts
from shallows.text.vocabulary import Vocabulary

Counting = Literal["count", "presence", "log"]
Scaling = Literal["none", "mean", "root", "unit", "variety"]


@dataclass(frozen=True)
class Weighting(Part, kind="weighting"):
    """An entry weighs its count, 1, or 1 + ln(count).

    With s = weight · the row's size, the text's sum is then divided by 1, Σs, √Σs or √Σs². The scaling "variety"
    divides by Σ weight / √(distinct entries): the root for a text without repeats, and no less with them.
    """

    counting: Counting
    scaling: Scaling

    def weigh(
        self,
        entries: Ragged,
        sizes: Float32 = NO_FLOATS,
        feature_weights: Float32 = NO_FLOATS,
        out: Float32 | None = None,
    ) -> Float32:
        out = np.empty_like(entries.values) if out is None else out
        core.weigh_entries(entries, (self.counting, self.scaling, sizes), feature_weights, out)
        return out


@dataclass(frozen=True, eq=False)
class Bag(Scorer, kind="bag"):
    """scores = (Σ over panels of that panel's weighted, scaled rows) · head + bias.

    The table has one panel of columns for each weighting: one for a trained model, several for a folded
    blend. `sizes` is (panels, rows), or (panels, 0) where all are 1. An empty `head` is the identity.
    With `subwords`, a word that has no row counts through the rows of its subwords of those lengths.
    """

    vocabulary: Vocabulary
    table: Float32
    weightings: tuple[Weighting, ...]
    bias: Float32
    sizes: Float32 = field(default_factory=lambda: np.empty((1, 0), np.float32))
    head: Float32 = field(default_factory=lambda: np.empty((0, 0), np.float32))
    subwords: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        rows, panels = len(self.vocabulary), len(self.weightings)
        require_shape("bias", self.bias, None)
        require(panels and len(self.bias), "a weighting and an output")
        require_shape("head", self.head, None, len(self.bias) if len(self.head) else None)
        require_shape("table", self.table, rows, panels * self.width)
        require_shape("sizes", self.sizes, panels, rows if self.sizes.size else 0)
        if self.subwords:
            require(1 <= self.subwords[0] <= self.subwords[1] <= LONGEST_NGRAM, "subword lengths in order")
        if self.stands_alone:
            require(panels == 1 and self.weightings[0].counting != "log", "one panel of counts or presence")

    @property
    def stands_alone(self) -> bool:
        """Whether its scores depend on just which rows it has, so that it cannot share a table with another."""
        return bool(self.subwords) or any(weighting.scaling == "variety" for weighting in self.weightings)

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @property
    def width(self) -> int:
        return len(self.head) or len(self.bias)

    @computed_once
    def _distinct(self) -> bool:
        """Whether repeats must be merged, which a plain sum of counts can skip."""
        return any(w.counting != "count" or w.scaling == "unit" for w in self.weightings)

    @computed_once
    def compiled(self) -> "core.Scorer":
        return self._compile(self.head, self.bias)

    @computed_once
    def _headless(self) -> "core.Scorer":
        return self._compile(self.head[:0], np.zeros(self.width, np.float32))

    def _compile(self, head: Float32, bias: Float32) -> "core.Scorer":
        panels = zip(self.weightings, self.sizes, strict=True)
        weightings = tuple((weighting.counting, weighting.scaling, sizes) for weighting, sizes in panels)
        return core.bag(self.vocabulary.for_core(self.subwords), self.table, weightings, head, bias)

    def _encode(self, block: Texts) -> Ragged:
        return Ragged(*core.text_rows(self.vocabulary.for_core(self.subwords), block.packed, self._distinct))

    def embed_block(self, block: Texts) -> Float32:
        pooled = np.empty((len(block), self.width), np.float32)
        core.score(self._headless, block.table, pooled, np.empty(len(block), np.bool_))
        return pooled

    def row_effects(self, rows: Any, direction: Float32) -> Float32:
        """What each of some rows adds to scores · direction in each panel, for a weight of one."""
        panels = self.table[rows].reshape(-1, len(self.weightings), self.width)
        return panels @ (self.head @ direction if len(self.head) else direction)

    def contributions(self, block: Texts, direction: Float32) -> tuple[dict[str, float], float]:
        entries = self._encode(block)
        weights = np.stack([w.weigh(entries, sizes) for w, sizes in zip(self.weightings, self.sizes, strict=True)], 1)
        effects = (weights * self.row_effects(entries.ids, direction)).sum(axis=1)
        parts: dict[str, float] = defaultdict(float)
        for name, effect in zip(self._entry_names(block), effects.tolist(), strict=True):
            parts[name] += effect
        return parts, float(self.bias @ direction)

    def _entry_names(self, text: Texts) -> list[str]:
        """The spelling of each of one text's entries, in the order of `_encode`. A subword goes by its word."""
        features = self.vocabulary.features
        spelling, keys = features.spell(text), features.entries(text, distinct=self._distinct).keys
        known = self.vocabulary.rows_of(keys) >= 0
        names = [spelling[key] for key in keys[known].tolist()]
        if self.subwords:
            is_word = np.isin(keys, text.tokens(features.tokeniser).hashes)
            unseen = [spelling[key] for key in keys[is_word & ~known].tolist()]
            names += np.repeat(np.array(unseen, object), self._encode(as_texts(unseen)).lengths).tolist()
        return names

    def rescaled(self, scale: float, shift: Float32) -> "Bag":
        factor = np.float32(scale)
        scaled = {"head": factor * self.head} if len(self.head) else {"table": factor * self.table}
        return replace(self, bias=factor * self.bias + shift, **scaled)  # type: ignore[arg-type]

    def folded(self) -> "Bag":
        """The same scores with the head multiplied into the table."""
        if not len(self.head):
            return self
        table = product(self.table.reshape(-1, self.width), self.head)
        table = table.reshape(len(self.table), len(self.weightings) * self.outputs)
        return Bag(self.vocabulary, table, self.weightings, self.bias, self.sizes, subwords=self.subwords)
