"""Seeded, stratified splits in which groups, or else copies, stay together; or, for rows with times, splits by time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shallows import core
from shallows.base.errors import DataError, SettingError
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.data.examples import Examples, Targets
from shallows.selection.copies import seen_rows, strata, units_of, with_units, with_whole_queries

_PARTS = 5
_ENOUGH_HELD_OUT = 5000  # Rows; accuracy on them is good to about half a point.
_ENOUGH_OF_THE_RAREST = 1000
_MOST_HELD_OUT = 20_000
_MOST_TEST_ROWS = 100_000
_FEWEST_LEFT = 30  # Rows to validate on, once most have gone as copies.
_NEVER_HELD_OUT = -1


@dataclass(frozen=True, eq=False)
class Fold:
    train: Examples
    held: Examples


@dataclass(frozen=True, eq=False)
class Validation:
    """`held` is every fold's held-out rows, in the folds' order."""

    folds: tuple[Fold, ...]
    held: Examples
    description: str

    def first(self, count: int) -> "Validation":
        """With no more than so many of the folds."""
        if count >= len(self.folds):
            return self
        folds = self.folds[:count]
        held = self.held.take(np.arange(sum(len(fold.held) for fold in folds)))
        return Validation(folds, held, f"{_kind(count, count, timed=False)}, {len(held):,} rows")


def assign_parts(examples: Examples, parts: int, seed: int) -> Indices:
    """A part for each row, except those that always train: an oversized group, a label's only rows and hard rows."""
    together, by_row = units_of(examples) if examples.groups is None else examples.groups, strata(examples.targets)
    _, firsts, sets, sizes = np.unique(together, return_index=True, return_inverse=True, return_counts=True)
    classes, width = by_row[firsts], by_row.max(initial=0) + 1
    holders = np.bincount(np.unique(sets * width + by_row) % width)  # A group can hold rows of many classes.
    oversized = sizes > len(examples) / parts + np.quantile(sizes, 0.5, method="lower")
    random = np.random.default_rng(seed % (1 << 64))
    order = np.lexsort((random.random(len(sizes)), classes, -sizes))
    has_judge = np.bincount(sets, _may_judge(examples)) > 0
    order = order[((holders[classes] > 1) & ~oversized & has_judge)[order]]
    assigned = np.full(len(sizes), _NEVER_HELD_OUT, np.int64)
    used = min(parts, len(order))
    assigned[order] = random.permutation(used)[_deal(sizes[order], classes[order], used)]
    return assigned[sets]


def _deal(sizes: Indices, classes: Indices, parts: int) -> Indices:
    """Each set in turn goes to the part that has the least share of its class and of all rows."""
    of_class, of_all = sizes / np.bincount(classes, sizes)[classes], sizes / sizes.sum()
    return core.deal_sets((classes, of_class, of_all), np.zeros((classes.max(initial=0) + 1, parts)))


def split_off_test(examples: Examples, seed: int, threads: int = 1) -> tuple[Examples, Examples]:
    examples, parts = with_units(examples, threads), max(_PARTS, len(examples) // _MOST_TEST_ROWS)
    ((trained, held),) = _masks(examples, parts, 1, seed)
    fold = _fold(examples, held, trained)
    if examples.times is None:
        return fold.train, fold.held
    train = replace(fold.train, targets=_without_absent_labels(fold.train.targets))
    labels = train.targets.labels
    if examples.targets.labels and len(labels) < (2 if train.targets.exclusive else 1):
        found = f"every label is {labels[0]!r}" if labels else "no row has a label"
        raise DataError(
            f"{examples.source}: before the latest rows, which --time holds out, {found}. "
            "Add earlier rows of another label, or leave out --time."
        )
    return train, fold.held.aligned(train.targets.labels)


def cross_validation(examples: Examples, parts: int, seed: int) -> Iterator[tuple[Examples, Examples]]:
    """Training and test rows, with each part held out in turn."""
    examples = with_units(examples)
    for trained, held in _masks(examples, parts, parts, seed):
        fold = _fold(examples, held, trained)
        yield fold.train, fold.held


def plan_validation(
    examples: Examples, dev: Examples | None, folds: int | None, seed: int, threads: int = 1, precise: bool = False
) -> Validation:
    """The development rows; or all of `folds` folds; or else as many fifths as give a steady score, or the latest.

    A `precise` model may set a threshold for each label, which takes enough rows of the rarest.
    """
    if dev is not None and folds is not None:
        raise SettingError("--dev and --folds are two ways to validate. Give one of them.")
    if dev is not None and (dev := aligned_dev(dev, examples, threads)) is not None:
        dev = with_units(dev, threads)
        return Validation((Fold(examples, dev),), dev, f"{len(dev):,} development rows")
    if folds is not None and folds < 2:
        raise SettingError(f"--folds is {folds}. Use two or more.")
    examples, timed = with_units(examples, threads), examples.times is not None
    parts = folds or max(_PARTS, len(examples) // _MOST_HELD_OUT)
    used = folds or (1 if timed else min(math.ceil(_rows_wanted(examples, precise) * parts / len(examples)), parts))
    masks = [(trained, _new(examples, trained, held)) for trained, held in _masks(examples, parts, used, seed + 1)]
    made = tuple(_fold(examples, held, trained) for trained, held in masks)
    held = examples.take(np.concatenate([np.flatnonzero(held) for _, held in masks]))
    return Validation(made, held, f"{_kind(len(made), parts, timed)}, {len(held):,} rows")


def split_advice(examples: Examples) -> list[str]:
    """The options that would split these rows better."""
    advice = list(examples.provenance.advice if examples.provenance else ())
    if examples.groups is None or examples.times is None:
        return advice
    latest = examples.times > np.quantile(examples.times, 1 - 1 / _PARTS, method="lower")
    is_new = ~np.isin(examples.groups[latest], examples.groups[~latest])
    if is_new.sum() < len(is_new) / 2:
        advice.append(
            f"Only {is_new.mean():.0%} of the latest rows are from a new group. With both --group and --time only "
            "those are held out, so the scores rest on few rows. If groups return in real use, give --time alone."
        )
    return advice


def _rows_wanted(examples: Examples, precise: bool) -> float:
    if not precise:
        return _ENOUGH_HELD_OUT
    rarest_share = max(int(examples.targets.counts().min()), 1) / len(examples)
    return min(max(_ENOUGH_OF_THE_RAREST / rarest_share, _ENOUGH_HELD_OUT), _PARTS * _MOST_HELD_OUT)


def aligned_dev(dev: Examples, examples: Examples, threads: int = 1) -> Examples | None:
    """The development rows that copy no training row, unless too few are left to choose anything on."""
    labels = examples.targets.labels
    dev = dev.aligned(labels)
    if labels and not dev.targets.counts()[: len(labels)].any():
        raise DataError(
            f"{dev.source}: no development row has a training label, such as {labels[0]!r}. Spell the labels alike."
        )
    copied = seen_rows(dev, [examples.inputs], threads=threads)
    if not copied.any():
        return dev
    count = f"{dev.source}: {copied.sum():,} of {len(dev):,} development rows copy or nearly copy a training row"
    if not _enough(~copied, len(dev)):
        log.warning(f"{count}, so it is not used. Whatever needs validation will hold out training rows.")
        return None
    log.info(f"{count}, and are left out.")
    return dev.take(np.flatnonzero(~copied))


def _masks(examples: Examples, parts: int, used: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Which rows train, and which are held out, for `used` of the parts. No row trains for an earlier one."""
    may_judge = _may_judge(examples)
    if examples.times is not None:
        periods = _periods(examples, parts + (used == parts))
        cuts = [(periods > period, periods == period) for period in range(min(used, periods.max()))]
        return [(trained, _of_new_groups(examples, trained, held & may_judge)) for trained, held in cuts]
    assigned = assign_parts(examples, parts, seed)
    return [(assigned != part, (assigned == part) & may_judge) for part in range(min(used, max(assigned.max(), 0) + 1))]


def _may_judge(examples: Examples) -> np.ndarray:
    return np.ones(len(examples), np.bool_) if examples.train_only is None else ~examples.train_only


def _periods(examples: Examples, parts: int) -> Indices:
    """Up to `parts` periods, numbered from the latest, as equal as they can be without dividing one time."""
    assert examples.times is not None
    moments, counts = np.unique(-examples.times[_may_judge(examples)], return_counts=True)
    if len(counts) < 2:
        raise DataError(f"{examples.source}: too few different times to hold out the latest rows. Check --time.")
    later = np.cumsum(counts)[:-1]
    cuts = {int(np.abs(later - counts.sum() * part / parts).argmin()) for part in range(1, parts)}
    return np.searchsorted(moments[sorted(cuts)], -examples.times)


def _of_new_groups(examples: Examples, trained: np.ndarray, held: np.ndarray) -> np.ndarray:
    """A group stays on one side of a cut by time, so its later rows go unused."""
    if examples.groups is None:
        return held
    new = held & ~np.isin(examples.groups, examples.groups[trained])
    if not new.any():
        raise DataError(
            f"{examples.source}: every group in the latest rows also has earlier rows, so none can be held out. "
            "Give --time alone to score on later rows, or --group alone to score on new groups."
        )
    return new


def _new(examples: Examples, trained: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The held rows that have no copy in training, if enough are left. A split by time or group divides copies."""
    units = units_of(examples)
    copied = np.isin(units, units[trained])
    new = held & ~with_whole_queries(held & copied, examples)
    if _enough(new, int(held.sum())):
        return new
    log.warning(f"{examples.source}: nearly all validation rows copy training rows, which flatters their scores.")
    return held


def _enough(left: np.ndarray, rows: int) -> bool:
    return bool(left.sum() >= min(_FEWEST_LEFT, rows / 2))


def _kind(made: int, parts: int, timed: bool) -> str:
    if timed:
        return "the latest training period" if made == 1 else f"the {made} latest training periods"
    return "a holdout" if made == 1 else f"{parts} folds" if made == parts else f"{made} of {parts} folds"


def _without_absent_labels(targets: Targets) -> Targets:
    """A label that only the latest rows have is new to the model, as it would be in production."""
    if not targets.labels or targets.soft is not None:  # A soft label is learnt without ever being the likeliest.
        return targets
    labels = tuple(label for label, count in zip(targets.labels, targets.counts(), strict=True) if count)
    values = targets.aligned(labels).values
    return replace(targets, labels=labels, values=values[:, : len(labels)].copy() if values.ndim == 2 else values)


def _fold(examples: Examples, held: np.ndarray, trained: np.ndarray) -> Fold:
    if not trained.any() or not held.any():
        raise DataError(
            f"{examples.source}: too few distinct texts or groups to hold any out ({len(examples):,} rows). "
            "Give each label several examples, or use `shallows train` without an ensemble or --precision."
        )
    if examples.weights is not None and not examples.weights[trained].any():
        raise DataError(f"{examples.source}: too few rows weigh more than zero to hold any out. Check the weights.")
    return Fold(examples.take(np.flatnonzero(trained)), examples.take(np.flatnonzero(held)))
