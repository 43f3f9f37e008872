"""Which entries a model reads from a text."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, require
from shallows.base.ragged import Indices
from shallows.text.inputs import Texts
from shallows.text.tokeniser import Tokeniser

LONGEST_NGRAM = core.LONGEST_NGRAM
Lengths = tuple[int, int]
NO_LENGTHS = (0, 0)


class Entries(NamedTuple):
    """If they are spelled, each entry's extent is its start in `token_bytes` (the high half) and its end (the low)."""

    keys: NDArray[np.uint64]
    counts: NDArray[np.float32]
    offsets: Indices
    extents: NDArray[np.uint64]
    token_bytes: NDArray[np.uint8]

    def lines(self, chosen: Indices) -> NDArray[np.uint8]:
        """The spelling of some entries, each on a line of its own."""
        return core.spell_entries(self.extents.take(chosen), self.token_bytes)


@dataclass(frozen=True)
class Features(Part, kind="features"):
    """Word n-grams up to `ngrams` long, and character n-grams across words (`chars`) and within (`subwords`).

    A text gives its words in order, then its bigrams, and so on.
    """

    ngrams: int = 1
    chars: tuple[int, int] | None = None
    subwords: tuple[int, int] | None = None
    tokeniser: Tokeniser = field(default_factory=Tokeniser)

    def __post_init__(self) -> None:
        require(0 <= self.ngrams <= LONGEST_NGRAM, f"ngrams from 0 to {LONGEST_NGRAM}")
        for lengths in filter(None, (self.chars, self.subwords)):
            require(1 <= lengths[0] <= lengths[1] <= LONGEST_NGRAM, f"lengths from 1 to {LONGEST_NGRAM}, in order")

    @property
    def lengths(self) -> tuple[int, Lengths, Lengths]:
        return self.ngrams, self.chars or NO_LENGTHS, self.subwords or NO_LENGTHS

    def entries(self, block: Texts, *, distinct: bool, spelled: bool = False) -> Entries:
        """With `distinct`, a text's repeats are merged and counted."""
        return Entries(*core.entry_keys(block.packed, self.lengths, distinct, spelled))

    def spell(self, text: Texts) -> dict[int, str]:
        """The string of each key in a short text."""
        entries = self.entries(text, distinct=True, spelled=True)
        lines = entries.lines(np.arange(len(entries.keys))).tobytes().decode(errors="replace")
        return dict(zip(entries.keys.tolist(), lines.split("\n")[:-1], strict=True))
