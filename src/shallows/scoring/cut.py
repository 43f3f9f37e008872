"""The line between the top share of all records and the rest, found exactly and in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shallows.base.arrow import Flags
from shallows.data.places import Place
from shallows.models.decision import Float64

_BLOCK_BYTES = 1 << 22
_DIGIT_BITS = 16


@dataclass(frozen=True)
class Cut:
    """One file's part: its `scores` (raw doubles), of which those above `rank` stay, and the first `ties` at it."""

    scores: Place
    rank: int
    ties: int

    def choose(self, values: Float64, ties: int) -> tuple[Flags, int]:
        """Which of the file's next values stay, and how many of `ties` are then left."""
        ranks, rank = _ranks(values), np.uint64(self.rank)
        kept, tied = ranks > rank, np.flatnonzero(ranks == rank)[:ties]
        kept[tied] = True
        return kept, ties - len(tied)


def find_cuts(files: Sequence[Place], share: float) -> list[Cut]:
    """Keep `share` of the records, rounded. Of equal scores the earlier stay, and a null ranks last."""
    rank, wanted = 0, None
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):  # Each pass settles one digit of the cut's rank.
        counts = np.zeros(1 << _DIGIT_BITS, np.int64)
        for file in files:
            for ranks in _read_ranks(file):
                digits = (ranks ^ np.uint64(rank)) >> np.uint64(shift)
                counts += np.bincount(digits[digits < len(counts)].astype(np.int64), minlength=len(counts))
        wanted = int(share * counts.sum() + 0.5) if wanted is None else wanted
        digit = len(counts) - 1 - int(np.searchsorted(np.cumsum(counts[::-1]), wanted))
        rank, wanted = rank | digit << shift, wanted - int(counts[digit + 1 :].sum())
    cuts, left = [], wanted or 0
    for file in files:
        ties = min(left, sum(int((ranks == np.uint64(rank)).sum()) for ranks in _read_ranks(file)))
        cuts.append(Cut(file, rank, ties))
        left -= ties
    return cuts


def _read_ranks(place: Place) -> Iterator[NDArray[np.uint64]]:
    with place.open() as file:
        while block := file.read(_BLOCK_BYTES):
            yield _ranks(np.frombuffer(block, np.float64))


def _ranks(values: Float64) -> NDArray[np.uint64]:
    """Integers in the order of the values, with NaN lowest."""
    bits = (values + 0.0).view(np.uint64)  # Adding zero makes -0.0 equal 0.0.
    return np.where(np.isnan(values), np.uint64(0), np.where(values < 0, ~bits, bits | np.uint64(1 << 63)))
