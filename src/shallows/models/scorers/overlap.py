"""The scorer of `overlap`: a linear model of how much two texts share, and of what they do and do not."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.base.parts import Part, require, require_shape
from shallows.base.ragged import Indices, Ragged
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.kernels.pairs import match_entries, pair_keys
from shallows.models.pooling.swem import weighted_sums
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.bag import Weighting
from shallows.text.features import Entries, Features
from shallows.text.inputs import Pairs, Texts
from shallows.text.vocabulary import Vocabulary, index_keys, look_up

MEASURES = 20
_UNITS = (Features(2), Features(4), Features(0, chars=(3, 3)))


class _Side(NamedTuple):
    texts: Texts
    entries: Entries
    shared: NDArray[np.bool_]

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each text of one value for each entry."""
        owners = np.repeat(np.arange(len(self.texts)), np.diff(self.entries.offsets))
        return np.bincount(owners, values, len(self.texts))

    def share(self) -> np.ndarray:
        counts = np.append(0, np.cumsum(self.shared))
        return np.diff(counts[self.entries.offsets]) / np.maximum(np.diff(self.entries.offsets), 1)


def _match(block: Pairs, features: Features, spelled: bool = False) -> tuple[_Side, _Side]:
    first, second = (features.entries(side, distinct=True, spelled=spelled) for side in (block.first, block.second))
    flags = np.empty(len(first.keys), np.bool_), np.empty(len(second.keys), np.bool_)
    match_entries(first.keys, first.offsets, second.keys, second.offsets, *flags)
    return _Side(block.first, first, flags[0]), _Side(block.second, second, flags[1])


def marked_entries(block: Pairs, ngrams: int) -> tuple[NDArray[np.uint64], Indices]:
    """Each pair's keys from `pair_keys`, and where they begin."""
    first, second = _match(block, Features(ngrams))
    keys = first.entries.keys, first.entries.offsets, second.entries.keys, second.entries.offsets
    return pair_keys(*keys, first.shared, second.shared)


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

    def of(self, block: Pairs) -> Float32:
        """For each side in turn, eight measures; then four of the pair."""
        sides, units = _match(block, Features(), spelled=True), [_match(block, unit) for unit in _UNITS]
        columns, weights, lengths = [], [], []
        for place, side in enumerate(sides):
            rarity = self.rarity[self.words.rows_of(side.entries.keys)]
            initials = side.texts.tokens(Features().tokeniser).token_bytes[side.entries.spans >> np.uint64(32)]
            numbers = (initials >= ord("0")) & (initials <= ord("9"))
            common, weight = side.total(rarity * side.shared), side.total(rarity)
            columns += [side.share(), *(unit[place].share() for unit in units), common / np.maximum(weight, 1e-9)]
            length = side.total(side.entries.counts) if self.counts_repeats else np.diff(side.entries.offsets)
            lengths.append(np.log1p(length))
            columns += [lengths[-1], np.log1p(np.abs(weight - common)), side.total(numbers & ~side.shared) > 0]
            weights.append(weight)
        cosine = common / np.maximum(np.sqrt(weights[0] * weights[1]), 1e-9)
        columns += [cosine, np.log1p(common), np.abs(lengths[0] - lengths[1]), side.total(numbers & side.shared) > 0]
        return np.stack(columns, axis=1).astype(np.float32)


def pair_features(measures: Float32, marked: Ragged, weight: float = 1.0) -> Ragged:
    """Rows of one table: the measures first, then the marked entries as a vector of length `weight`."""
    places = np.repeat(marked.offsets[:-1], MEASURES)
    return Ragged(
        np.insert(marked.ids + np.uint32(MEASURES), places, np.tile(np.arange(MEASURES), len(measures))),
        np.insert(np.float32(weight) * Weighting("presence", "root").weigh(marked), places, measures.ravel()),
        marked.offsets + MEASURES * np.arange(len(marked.offsets)),
    )


@dataclass(frozen=True, eq=False)
class PairOverlap(Scorer, kind="pair-overlap"):
    """The table has a row for each measure, then one for each key of a marked n-gram up to `ngrams` long."""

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
    def _index(self) -> NDArray[np.uint32]:
        return index_keys(self.keys)

    def score_block(self, block: Pairs) -> Scores:
        keys, offsets = marked_entries(block, self.ngrams)
        marked = look_up(self._index, keys, offsets)
        values = weighted_sums(self.table, pair_features(self.measures.of(block), marked)) + self.bias
        tokens = sum(np.diff(side.tokens(Features().tokeniser).offsets) for side in (block.first, block.second))
        return Scores(values, np.asarray(tokens) > 0)

    def embed_block(self, block: Pairs) -> Float32:
        return self.measures.of(block)

    def rescaled(self, scale: float, shift: Float32) -> "PairOverlap":
        return replace(self, table=np.float32(scale) * self.table, bias=np.float32(scale) * self.bias + shift)
