"""Which entries a model reads from a text."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.base.parts import Part, require
from shallows.base.ragged import Indices
from shallows.kernels.entries import entry_keys
from shallows.kernels.machinery.arena import HEAP
from shallows.text.inputs import Texts
from shallows.text.tokeniser import Tokeniser

LONGEST_NGRAM = 16


class Entries(NamedTuple):
    keys: NDArray[np.uint64]
    counts: NDArray[np.float32]
    spans: NDArray[np.uint64]
    offsets: Indices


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

    @cached_property
    def lengths(self) -> Indices:
        return np.array([self.ngrams, *(self.chars or (0, 0)), *(self.subwords or (0, 0))], np.int64)

    def entries(self, block: Texts, *, distinct: bool, spelled: bool = False) -> Entries:
        return Entries(*entry_keys(*block.tokens(self.tokeniser), self.lengths, distinct, spelled, HEAP))

    def spell(self, text: Texts) -> dict[int, str]:
        """The string of each key in a short text."""
        entries, token_bytes = (
            self.entries(text, distinct=True, spelled=True),
            text.tokens(self.tokeniser).token_bytes,
        )
        return {
            key: token_bytes[span >> 32 : span & 0xFFFFFFFF].tobytes().decode(errors="replace")
            for key, span in zip(entries.keys.tolist(), entries.spans.tolist(), strict=True)
        }
