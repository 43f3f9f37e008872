"""A set of hashes in a few bits each. It can be asked about a key, but cannot list its keys."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, require, require_shape
from shallows.base.ragged import Indices

Keys = NDArray[np.uint64]

_MOST_PROBES = 8  # More would cost time, and lower a rate of error that is already slight.
_FEWEST_BYTES = 64


@dataclass(frozen=True, eq=False)
class KeyFilter(Part, kind="key-filter"):
    """A Bloom filter: each key sets `probes` of the `bits`. It misses no key, and finds a few that it never had."""

    bits: NDArray[np.uint8]
    probes: int

    def __post_init__(self) -> None:
        require_shape("bits", self.bits, None)
        require(0 < len(self.bits) < 1 << 32 and 0 < self.probes <= _MOST_PROBES, "some bits, and a few probes")

    @staticmethod
    def of(keys: Keys, bits_per_key: float) -> "KeyFilter":
        bits = np.zeros(max(math.ceil(len(keys) * bits_per_key / 8), _FEWEST_BYTES), np.uint8)
        probes = min(max(int(bits_per_key * math.log(2)), 1), _MOST_PROBES)
        core.add_keys((bits, probes), keys)
        return KeyFilter(bits, probes)

    @property
    def for_core(self) -> tuple[NDArray[np.uint8], int]:
        return self.bits, self.probes

    def counts(self, keys: Keys, offsets: Indices) -> Indices:
        """For each list of keys, how many it has."""
        return core.count_found(self.for_core, (keys, offsets))

    def has(self, keys: Keys) -> NDArray[np.bool_]:
        return self.counts(keys, np.arange(len(keys) + 1)) > 0

    @property
    def false_rate(self) -> float:
        """The chance that it finds a key that it was never given."""
        return float(np.unpackbits(self.bits).mean() ** self.probes)
