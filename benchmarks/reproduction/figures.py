"""Figures read from the cache, and what they say about a claim."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks.reproduction.cells import Result, cached, key_of
from benchmarks.reproduction.data import SOURCES, is_cross_validated
from benchmarks.reproduction.effort import Effort
from benchmarks.reproduction.experiments import Experiment

NOT_RUN = "not run"


@dataclass(frozen=True)
class Figure:
    """One model on one set: the runs that have ended, of those `planned`."""

    set: str
    runs: list[Result]
    planned: int

    @property
    def done(self) -> bool:
        return len(self.runs) == self.planned

    @property
    def mean(self) -> float:
        return fmean(run["accuracy"] for run in self.runs)

    @property
    def spread(self) -> float:
        return stdev(run["accuracy"] for run in self.runs) if len(self.runs) > 1 else 0.0

    @property
    def variance(self) -> float:
        """Of the mean. Folds test on different rows, so their spread already holds the test rows' share."""
        folded = is_cross_validated(self.set) and len(self.runs) > 1
        sampling = 0 if folded else self.mean * (100 - self.mean) / self.runs[0]["rows"][2]
        return sampling + self.spread**2 / len(self.runs)

    def development(self) -> float:
        """The mean development score of each run's best candidate."""
        return fmean(max(each["dev"] for each in run["candidates"]) for run in self.runs)

    @property
    def like_for_like(self) -> bool:
        needed = SOURCES[self.set].rows
        return needed is not None and all(run["available"] >= 0.99 * needed for run in self.runs)

    def __str__(self) -> str:
        if not self.runs:
            return NOT_RUN
        spread = f" ± {self.spread:.2f}" if len(self.runs) > 1 else ""
        return f"{self.mean:.2f}{spread}" + ("" if self.done else f", {len(self.runs)} of {self.planned} runs")


class Gap(NamedTuple):
    """A difference in points, and half its 95% interval."""

    size: float
    margin: float

    def verdict(self, low: float = 0.0, high: float = math.inf) -> str:
        """On the claim that the difference lies between `low` and `high`."""
        if low < self.size - self.margin and self.size + self.margin < high:
            return "holds"
        return "does not hold" if self.size + self.margin < low or high < self.size - self.margin else "unsettled"

    def __str__(self) -> str:
        return f"{self.size:+.2f} ± {self.margin:.2f}"


@dataclass(frozen=True)
class Cache:
    work: Path
    effort: Effort

    def result(self, *parts: object) -> Result | None:
        return cached(self.work, "reproduction", key_of(self.effort, *parts))

    def figure(self, experiment: Experiment, model: str, name: str) -> Figure:
        planned = experiment.repeats(model, name, self.effort)
        runs = (self.result(experiment.name, name, model, repeat) for repeat in range(planned))
        return Figure(name, [run for run in runs if run], planned)

    def gap(self, experiment: Experiment, name: str, model: str, other: str) -> Gap | None:
        first, second = self.figure(experiment, model, name), self.figure(experiment, other, name)
        if not (first.done and second.done):
            return None
        return Gap(first.mean - second.mean, 1.96 * math.sqrt(first.variance + second.variance))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, ["---"] * len(header), *rows))
