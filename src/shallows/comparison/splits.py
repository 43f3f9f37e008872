"""Seeded, stratified splits in which duplicates and groups stay together."""

import math
from dataclasses import dataclass

import numpy as np

from shallows.base.errors import DataError, SettingError
from shallows.base.ragged import Indices
from shallows.data.examples import Examples, Targets
from shallows.text.inputs import Texts
from shallows.text.tokeniser import Tokeniser

_PARTS = 5
_ENOUGH_HELD_OUT = 5000  # Rows; accuracy on them is good to about half a point.
_MOST_HELD_OUT = 20_000
_MOST_TEST_ROWS = 100_000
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


def duplicate_codes(examples: Examples) -> Indices:
    """Equal numbers for inputs that tokenise alike."""
    prints = np.concatenate([fingerprints(block) for block in examples.inputs.joined().blocks()])
    return np.unique(prints, return_inverse=True)[1]


def fingerprints(block: Texts) -> np.ndarray:
    """A polynomial hash of each text's tokens."""
    _, _, hashes, offsets = block.tokens(Tokeniser())
    lengths = np.diff(offsets)
    powers = np.cumprod(np.full(lengths.max(initial=0), 0x9E3779B97F4A7C15, np.uint64))
    terms = hashes * powers[np.arange(len(hashes)) - np.repeat(offsets[:-1], lengths)]
    return np.diff(np.append(np.uint64(0), np.cumsum(terms))[offsets])


def assign_parts(examples: Examples, parts: int, seed: int) -> Indices:
    """A part for each row. The only rows of their label get none, so that every model can learn it."""
    units, by_row = _units(examples), _strata(examples.targets)
    strata, width = by_row[np.unique(units, return_index=True)[1]], by_row.max(initial=0) + 1
    holders = np.bincount(np.unique(units * width + by_row) % width)  # A group can hold rows of many strata.
    random = np.random.default_rng(seed % (1 << 64))
    order = np.lexsort((random.random(len(strata)), strata))
    order = order[holders[strata[order]] > 1]
    assigned = np.full(len(strata), _NEVER_HELD_OUT, np.int64)
    assigned[order] = np.arange(len(order)) % parts
    return assigned[units]


def split_off_test(examples: Examples, seed: int) -> tuple[Examples, Examples]:
    fold = _fold(examples, assign_parts(examples, max(_PARTS, len(examples) // _MOST_TEST_ROWS), seed) == 0)
    return fold.train, fold.held


def plan_validation(examples: Examples, dev: Examples | None, folds: int | None, seed: int) -> Validation:
    """The development rows; or all of `folds` folds; or else as many fifths as give a steady score."""
    if dev is not None:
        if folds is not None:
            raise SettingError("--dev and --folds are two ways to validate. Give one of them.")
        dev = aligned_dev(dev, examples)
        return Validation((Fold(examples, dev),), dev, f"{len(dev):,} development rows")
    if folds is not None and folds < 2:
        raise SettingError(f"--folds is {folds}. Use two or more.")
    parts = folds or max(_PARTS, len(examples) // _MOST_HELD_OUT)
    used = folds or min(math.ceil(_ENOUGH_HELD_OUT * parts / len(examples)), parts)
    assigned = assign_parts(examples, parts, seed + 1)
    masks = [assigned == part for part in range(min(used, max(int(assigned.max()), 0) + 1))]
    made = tuple(_fold(examples, mask) for mask in masks)
    held = examples.take(np.concatenate([np.flatnonzero(mask) for mask in masks]))
    kind = (
        "a holdout" if len(made) == 1 else f"{parts} folds" if len(made) == parts else f"{len(made)} of {parts} folds"
    )
    return Validation(made, held, f"{kind}, {len(held):,} rows")


def aligned_dev(dev: Examples, examples: Examples) -> Examples:
    """Development rows on which every model would score zero would make each choice blindly."""
    labels = examples.targets.labels
    dev = dev.aligned(labels)
    if labels and not dev.targets.counts()[: len(labels)].any():
        raise DataError(
            f"{dev.source}: no development row has a training label, such as {labels[0]!r}. Spell the labels alike."
        )
    return dev


def _fold(examples: Examples, held: np.ndarray) -> Fold:
    if held.all() or not held.any():
        raise DataError(
            f"{examples.source}: too few distinct texts or groups to hold any out ({len(examples):,} rows). "
            "Give each label several examples, or use `shallows train` without an ensemble or --precision."
        )
    if examples.weights is not None and not examples.weights[~held].any():
        raise DataError(f"{examples.source}: too few rows weigh more than zero to hold any out. Check the weights.")
    return Fold(examples.take(np.flatnonzero(~held)), examples.take(np.flatnonzero(held)))


def _units(examples: Examples) -> Indices:
    """Consecutive numbers for the sets of rows linked by equal texts or a shared group."""
    codes = duplicate_codes(examples)
    if examples.groups is None:
        return codes
    from scipy.sparse import coo_array, csgraph

    groups = examples.groups + len(codes)
    links = coo_array((np.ones(len(codes)), (codes, groups)), (groups.max() + 1,) * 2)
    return np.unique(csgraph.connected_components(links, directed=False)[1][codes], return_inverse=True)[1]


def _strata(targets: Targets) -> Indices:
    if targets.task == "single-label":
        return targets.values
    if targets.task == "multi-label":  # By each row's rarest label.
        return targets.values[:, np.argsort(targets.counts(), kind="stable")].argmax(axis=1)
    if targets.task == "regression":
        bands = min(10, len(targets.values) // 20 + 1)
        return np.argsort(np.argsort(targets.values, kind="stable")) * bands // len(targets.values)
    return np.zeros(len(targets.values) if targets.offsets is None else len(targets.offsets) - 1, np.int64)
