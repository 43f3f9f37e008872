"""What a run has seen. Statistics add up over chunks, shards and separate jobs, in any order, to the same total."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shallows.base.ragged import Indices
from shallows.models.decision import Float64

_DIGITS = 3
_LEAST, _GREATEST = 1e-6, 1e15  # Sizes that are told apart.
_EXPONENTS = np.arange(-7, 16)
_SCALES = 10.0 ** (_DIGITS - 1 - _EXPONENTS)


@dataclass(frozen=True, eq=False)
class Histogram:
    """How many scores round down to each of `values`, which have three significant digits and ascend."""

    values: Float64
    counts: Indices

    @staticmethod
    def of(scores: Float64) -> "Histogram":
        scores = scores[~np.isnan(scores)].clip(-_GREATEST, _GREATEST)
        exponents = np.floor(np.log10(np.abs(scores).clip(_LEAST))).astype(np.intp)
        scales = _SCALES.take(exponents - _EXPONENTS[0])
        rounded = np.floor(scores * scales) / scales + 0.0  # Adding zero turns -0 into 0.
        return Histogram(*np.unique(rounded, return_counts=True))

    def __add__(self, other: "Histogram") -> "Histogram":
        values, places = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        return Histogram(values, np.bincount(places, np.concatenate([self.counts, other.counts])).astype(np.int64))

    @property
    def count(self) -> int:
        return int(self.counts.sum())

    def percentiles(self) -> list[float]:
        """From the 0th to the 100th. At least 100 - p percent of the scores reach the pth."""
        if not self.count:
            return []
        ranks = np.minimum(np.arange(101) * self.count // 100, self.count - 1)
        return [
            float(f"{value:.{_DIGITS}g}") for value in self.values[np.cumsum(self.counts).searchsorted(ranks, "right")]
        ]


@dataclass
class Statistics:
    """`dropped` counts a record under the first condition that it failed. `scores` has each new column of numbers.

    `escaped` counts the CSV cells that gained an apostrophe.
    Of the records `checked` for a flag, such as a model's abstaining, so many were `flagged`.
    """

    records: int = 0
    written: int = 0
    rejected: int = 0
    textless: int = 0
    unfinished_shards: int = 0
    escaped: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    scores: dict[str, Histogram] = field(default_factory=dict)
    checked: Counter[str] = field(default_factory=Counter)
    flagged: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Statistics") -> None:
        self.records += other.records
        self.written += other.written
        self.rejected += other.rejected
        self.textless += other.textless
        self.escaped += other.escaped
        self.dropped.update(other.dropped)
        self.checked.update(other.checked)
        self.flagged.update(other.flagged)
        for name, scores in other.scores.items():
            self.scores[name] = self.scores[name] + scores if name in self.scores else scores

    def to_json(self) -> dict[str, Any]:
        scores = {name: [own.values.tolist(), own.counts.tolist()] for name, own in self.scores.items()}
        return vars(self) | {"scores": scores}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Statistics":
        stats = Statistics()
        scores = {name: Histogram(*map(np.array, own)) for name, own in saved.get("scores", {}).items()}
        fields: dict[str, Any] = saved | {"scores": scores}
        stats.add(Statistics(**fields))
        return stats
