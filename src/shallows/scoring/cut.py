"""The line between the top share of each group's records and the rest, found exactly and in bounded memory."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.base.arrow import Flags
from shallows.base.ragged import Indices
from shallows.models.decision import Float64

Ranks = NDArray[np.uint64]
_MOST_COUNTS = 1 << 22


class Block(NamedTuple):
    """Some records of one file. Record i has values[i], and belongs to groups[places[i]]."""

    values: Float64
    groups: list[str]
    places: Indices


Reader = Callable[[], Iterable[Block]]  # One file's blocks, from the start.


class Cut(NamedTuple):
    """One file's part: in each group the records above its rank stay, and the first `ties` at that rank."""

    ranks: dict[str, int]
    ties: Counter[str]

    def choose(self, block: Block) -> tuple[Flags, "Cut"]:
        """Which of the file's next records stay, and the cut for those after them."""
        ranks, line = _ranks(block.values), self._line(block)
        kept, ties = ranks > line, self.ties.copy()
        for row in np.flatnonzero(ranks == line).tolist() if ties else ():
            if ties[group := block.groups[block.places[row]]]:
                kept[row] = True
                ties[group] -= 1
        return kept, Cut(self.ranks, +ties)

    def count_ties(self, block: Block) -> Counter[str]:
        tied = np.bincount(block.places[_ranks(block.values) == self._line(block)])
        return Counter({block.groups[place]: int(tied[place]) for place in np.flatnonzero(tied)})

    def _line(self, block: Block) -> Ranks:
        return np.array([self.ranks[group] for group in block.groups], np.uint64)[block.places]


def find_cuts(files: list[Reader], share: float) -> list[Cut]:
    """Keep `share` of each group's records, rounded. Of equal values the earlier stay, and a null ranks last."""
    sizes = Counter[str]()
    for block in (block for read in files for block in read()):
        sizes.update(dict(zip(block.groups, np.bincount(block.places, minlength=len(block.groups)), strict=True)))
    numbers = {group: number for number, group in enumerate(sizes)}
    wanted = (share * np.array(list(sizes.values())) + 0.5).astype(np.int64)
    ranks, ties = _select(files, numbers, wanted)
    lines, left = dict(zip(sizes, ranks.tolist(), strict=True)), Counter(dict(zip(sizes, ties.tolist(), strict=True)))
    cuts = []
    for read in files:
        tied = Counter[str]()
        for block in read():
            tied.update(Cut(lines, left).count_ties(block))
        cuts.append(Cut(lines, tied & left))
        left.subtract(cuts[-1].ties)
    return cuts


def _select(files: list[Reader], numbers: dict[str, int], wanted: Indices) -> tuple[Ranks, Indices]:
    """For each group, the rank of its `wanted`th highest record, and how many at that rank are among those wanted."""
    bits = next((bits for bits in (16, 8, 4) if len(numbers) << bits <= _MOST_COUNTS), 2)
    found, groups, highest = np.zeros(len(numbers), np.uint64), np.arange(len(numbers)), (1 << bits) - 1
    for shift in range(64 - bits, -1, -bits):  # Each pass settles one digit of the ranks.
        counts = np.zeros((len(numbers), 1 << bits), np.int64)  # From the highest digit down.
        for block in (block for read in files for block in read()):
            own = np.array([numbers[group] for group in block.groups], np.int64)[block.places]
            digits = (_ranks(block.values) ^ found[own]) >> np.uint64(shift)
            undecided = digits <= highest
            np.add.at(counts, (own[undecided], highest - digits[undecided].astype(np.int64)), 1)
        totals = counts.cumsum(axis=1)
        places = (totals < wanted[:, None]).sum(axis=1)
        found |= (highest - places).astype(np.uint64) << np.uint64(shift)
        wanted = wanted - (totals - counts)[groups, places]
    return found, wanted


def _ranks(values: Float64) -> Ranks:
    """Integers in the order of the values, with NaN lowest."""
    bits = (values + 0.0).view(np.uint64)  # Adding zero makes -0.0 equal 0.0.
    return np.where(np.isnan(values), np.uint64(0), np.where(values < 0, ~bits, bits | np.uint64(1 << 63)))
