"""The tables of a scorer that can lose rows, and how important each row is to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.base.arrow import numbers
from shallows.base.parts import Part, map_parts, parts_in
from shallows.base.ragged import Indices
from shallows.base.tasks import Form
from shallows.models.pooling.sif import Sif
from shallows.models.pooling.swem import Mean
from shallows.models.scorer import Float32, Scorer
from shallows.models.scorers.bag import Bag, Weighting
from shallows.models.scorers.blend import Blend, Cascade
from shallows.models.scorers.emissions import WindowEmissions
from shallows.models.scorers.encoder import Encoder
from shallows.models.scorers.tables import FloatRows
from shallows.text.inputs import Texts
from shallows.text.tokeniser import Tokeniser
from shallows.text.vocabulary import Vocabulary

Float64 = NDArray[np.float64]
_KEY_BYTES = 8
_USUAL_ENTRIES = 50  # In a text, where the model does not tell.
_MADE_UP_TEXTS = 1000
_DEFERRED_INFLUENCE = 0.3  # Of a cascade's slow members, which see few of the texts.
# A row's importance grows more slowly than its frequency: where a rare entry occurs, it is often what decides.
_FREQUENCY_POWER = 0.7


class Usage:
    """The share of training texts that hold an entry. A model keeps no counts, but TF-IDF's sizes imply them."""

    def __init__(self, parts: list[Part], form: Form) -> None:
        self.form = form
        self._known = [
            (bag.vocabulary, np.exp(1 - np.where(sizes > 0, sizes, sizes.max()), dtype=np.float64))
            for bag in parts
            if isinstance(bag, Bag)
            for weighting, sizes in zip(bag.weightings, bag.sizes, strict=True)
            if weighting == Weighting("log", "unit") and sizes.max(initial=0) > 1
        ]

    def of(self, vocabulary: Vocabulary) -> Float64:
        for known, chances in self._known:
            if replace(known.features, ngrams=0) == replace(vocabulary.features, ngrams=0):
                rows = known.rows_of(vocabulary.keys)
                return np.where(rows >= 0, chances[rows], chances.min() / 2)
        return _USUAL_ENTRIES * _by_first_appearance(len(vocabulary))


class PrunableTable(ABC):
    """`importance` is each row's share of what the table does. A row needs `other_bytes` beside its values.

    Coarse codes harm it `fragility` times as much as they would harm a sum of its rows.
    """

    width: int
    other_bytes: int = _KEY_BYTES
    fragility: float = 1.0
    importance: Float64

    @cached_property
    def ranking(self) -> Indices:
        return np.argsort(-self.importance, kind="stable")

    @abstractmethod
    def pruned(self, part: Any, rows: Indices) -> tuple[Part, Float32]:
        """Its `part` with these rows alone and no spellings, and the matrix of them."""

    def made_up_texts(self) -> list[str]:
        """Texts for `reading_keys` on which to measure how far shrinking shifts the scores; none, if it does not."""
        return []


class BagTable(PrunableTable):
    def __init__(self, bag: Bag, usage: Usage) -> None:
        self._bag = bag
        self.width, self.other_bytes = bag.table.shape[1], _KEY_BYTES + (len(bag.sizes) if bag.sizes.size else 0)
        self._chances, self._reads_texts = usage.of(bag.vocabulary), usage.form != "tokens"
        panels = bag.table.reshape(len(bag.table), len(bag.weightings), bag.width)
        effects = (panels @ bag.head if len(bag.head) else panels) / self._divisors(slice(None))[:, None]
        self.importance = _importance(self._chances, effects.reshape(len(panels), -1))

    def pruned(self, part: Bag, rows: Indices) -> tuple[Part, Float32]:
        bag = self._bag
        # Lost rows no longer add to a text's size, which inflates its scores; nor to its sum, which undoes half.
        # A tagger's bag reads one word at a time, so loses all of a text or nothing.
        fall = self._divisors(rows) / self._divisors(slice(None))
        table = bag.table[rows] * np.repeat(np.sqrt(fall), bag.width) if self._reads_texts else bag.table[rows]
        sizes = np.ascontiguousarray(bag.sizes[:, rows]) if bag.sizes.size else bag.sizes
        return replace(bag, vocabulary=_unspelled(bag.vocabulary, rows), table=table, sizes=sizes), table

    def _divisors(self, rows: Indices | slice) -> Float32:
        """What each panel's sum is divided by for a usual text, counting these rows alone."""
        divisors = []
        for weighting, sizes in zip(self._bag.weightings, self._bag.sizes, strict=True):
            parts = self._chances * (sizes ** (2 if weighting.scaling == "unit" else 1) if len(sizes) else 1)
            divisors.append((parts[rows].sum() or 1) ** {"none": 0, "mean": 1}.get(weighting.scaling, 0.5))
        return np.array(divisors, np.float32)


class EncoderTable(PrunableTable):
    def __init__(self, encoder: Encoder, usage: Usage) -> None:
        self._vectors, self.width = encoder.vectors(), encoder.dim
        self.other_bytes = _KEY_BYTES + (4 if isinstance(encoder.pooling, Sif) else 0)
        self.fragility = 1.0 if isinstance(encoder.pooling, Mean | Sif) else 3.0  # Errors in a maximum never cancel.
        weights = encoder.pooling.weigh(np.arange(len(self._vectors), dtype=np.uint32))
        self._vocabulary, self._chances = encoder.vocabulary, usage.of(encoder.vocabulary)
        self.importance = _importance(self._chances, self._vectors * weights[:, None])

    def made_up_texts(self) -> list[str]:
        """Words drawn by their frequency. Rare words lie apart from common ones, so losing them moves every text."""
        total, random = self._chances.sum(), np.random.default_rng(0)
        rows = random.choice(len(self._chances), _MADE_UP_TEXTS * int(np.ceil(total)), p=self._chances / total)
        words = list(map(str, self._vocabulary.keys[rows].tolist()))
        return [" ".join(words[text::_MADE_UP_TEXTS]) for text in range(_MADE_UP_TEXTS)]

    def pruned(self, part: Encoder, rows: Indices) -> tuple[Part, Float32]:
        pooling, matrix = part.pooling, self._vectors[rows]
        if isinstance(pooling, Sif):
            pooling = replace(pooling, probabilities=pooling.probabilities[rows])
        vocabulary = _unspelled(part.vocabulary, rows)
        return replace(part, vocabulary=vocabulary, sections=(FloatRows(matrix),), pooling=pooling), matrix


class TaggerTable(PrunableTable):
    """The rows of features. Those before them, which read the word vectors, always stay, and in fine codes."""

    fragility = 100.0

    def __init__(self, emissions: WindowEmissions, usage: Usage) -> None:
        self._first, self.width = len(emissions.table) - len(emissions.keys), emissions.outputs
        self.importance = _importance(_by_first_appearance(len(emissions.keys)), emissions.table[self._first :])

    def pruned(self, part: WindowEmissions, rows: Indices) -> tuple[Part, Float32]:
        table = part.table[np.append(np.arange(self._first), self._first + rows)]
        return replace(part, keys=part.keys[rows], table=table), table


_TABLES: dict[type, Callable[[Any, Usage], PrunableTable]] = {
    Bag: BagTable,
    Encoder: EncoderTable,
    WindowEmissions: TaggerTable,
}


def tables_of(scorer: Scorer) -> list[PrunableTable]:
    """In the order that `with_tables` meets them. A blend's matter as much as their members do."""
    found = [(part, influence) for member, influence in _members(scorer) for part in _parts_with_tables(member)]
    usage, tables = Usage([part for part, _ in found], scorer.form), []
    for part, influence in found:
        tables.append(table := _TABLES[type(part)](part, usage))
        table.importance *= influence**2
    return tables


def _parts_with_tables(scorer: Scorer) -> list[Part]:
    return [part for part in parts_in(scorer) if type(part) in _TABLES]


def _members(scorer: Scorer) -> list[tuple[Scorer, float]]:
    """A blend's weights sum to about one. Folded bags have absorbed theirs, so their panels share what is left."""
    if isinstance(scorer, Cascade):
        return [
            (scorer.table, 1.0),
            *((member, _DEFERRED_INFLUENCE * influence) for member, influence in _members(scorer.others)),
        ]
    if not isinstance(scorer, Blend):
        return [(scorer, 1.0)]
    weights = np.abs(scorer.weights)
    panels = np.array([len(member.weightings) if isinstance(member, Bag) else 0 for member in scorer.members])
    panels[weights != 1] = 0
    left = max(1 - weights[panels == 0].sum(), 0.25)
    return list(zip(scorer.members, np.where(panels, left * panels / max(panels.sum(), 1), weights), strict=True))


def with_tables(value: Any, change: Callable[[Part], Part]) -> Any:
    """`value` with `change` applied to each part that holds a table."""
    return map_parts(value, lambda part: change(part) if type(part) in _TABLES else part)


def reading_keys(scorer: Scorer) -> Scorer:
    """The scorer of texts in which each word is written as its key, since a model knows no spellings."""

    def renamed(part: Part) -> Part:
        if not isinstance(part, Vocabulary):
            return part
        names = Texts(numbers(part.keys).cast(pa.large_string()))
        return Vocabulary(part.features, np.concatenate([b.tokens(Tokeniser()).hashes for b in names.blocks()]))

    return map_parts(scorer, renamed)  # type: ignore[no-any-return]


def _importance(chances: Float64, effects: Float32) -> Float64:
    importance = chances**_FREQUENCY_POWER * np.einsum("rd,rd->r", effects, effects)
    return importance / (importance.sum() or np.float64(1))


def _by_first_appearance(rows: int) -> Float64:
    """Rows are numbered as training met them, so their shares fall by a power law, bar those of the first texts."""
    shares = (np.arange(rows) + rows / 200 + 1) ** -1.4
    return shares / shares.sum()


def _unspelled(vocabulary: Vocabulary, rows: Indices) -> Vocabulary:
    return Vocabulary(vocabulary.features, vocabulary.keys[rows])
