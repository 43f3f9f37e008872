"""Whether a text is like those that a model was trained on. A probability only compares the labels with each other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part
from shallows.models.key_filter import KeyFilter
from shallows.models.scorer import Float32
from shallows.text.features import Entries, Features
from shallows.text.inputs import Inputs

WORDS_AND_PAIRS = Features(ngrams=2)
# Known entries that every text starts with, so that two known words in a new order pass.
ALLOWANCE = core.SCOPE_ALLOWANCE


@dataclass(frozen=True, eq=False)
class Scope(Part, kind="scope"):
    """A text is unfamiliar where its `familiarity` is below `least`. `entries` are training's words and word pairs."""

    entries: KeyFilter
    least: float

    def unfamiliar(self, block: Inputs, scores: Float32) -> NDArray[np.bool_]:
        return familiarity(known_shares(self.entries, block), scores) < self.least


def entries_of(block: Inputs) -> Entries:
    return WORDS_AND_PAIRS.entries(block.joined(), distinct=False)


def known_shares(known: KeyFilter, block: Inputs) -> Float32:
    entries = entries_of(block)
    found, lengths = known.counts(entries.keys, entries.offsets), np.diff(entries.offsets)
    return ((found + ALLOWANCE) / (lengths + ALLOWANCE)).astype(np.float32)


def familiarity(shares: Float32, scores: Float32) -> Float32:
    """(The share of a text's entries that training had)² · (its best score less the mean)^(1 - 2 / labels).

    Among many labels, a text that stands out for none is likely to belong to none. Between two it is only a close
    call, so there the words alone count. Scores go by their mean, since adding to them all changes no answer.
    """
    return core.familiarities(np.ascontiguousarray(shares, np.float32), np.ascontiguousarray(scores, np.float32))
