"""What is wrong with the data: texts that its splits share, and texts with contradictory labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shallows.base import wording
from shallows.data.examples import Examples, Targets
from shallows.models.model import Model
from shallows.selection.cells import spelled
from shallows.selection.copies import seen_rows, text_hashes, with_whole_queries
from shallows.selection.leakage import leakage_warnings
from shallows.selection.splits import split_advice
from shallows.selection.variants import variant_rows
from shallows.text.inputs import Inputs

_MOST_LISTED = 30
_MANY_VARIANTS = 0.1  # Of the test rows.


class Repeat(NamedTuple):
    """Inputs that tokenise alike. `places` has their source rows, by split and label."""

    text: str
    places: dict[tuple[str, str], list[int]]


@dataclass(frozen=True)
class Audit:
    """`copied` marks the rows of each other split that resemble what the models saw before they were scored on it.

    `conflicting` counts the texts with several labels. `shared` and `conflicts` list the most repeated of each.
    """

    copied: dict[str, np.ndarray]
    conflicting: int
    shared: list[Repeat]
    conflicts: list[Repeat]
    warnings: tuple[str, ...]

    @property
    def overlap(self) -> dict[str, int]:
        return {name: int(rows.sum()) for name, rows in self.copied.items()}


def audit(
    train: Examples,
    others: Mapping[str, Examples],
    threads: int = 1,
    unlabelled: Inputs | None = None,
    teachers: Sequence[Model] = (),
) -> Audit:
    """`others` are the held-out splits by name, in the order of their use, and aligned to the training labels."""
    seen = [train.inputs] if unlabelled is None else [train.inputs, unlabelled]
    warnings: list[str | None] = [*split_advice(train)]
    copied = {}
    for name, split in others.items():
        copied[name] = seen_rows(split, seen, teachers, threads)
        if name == "test":
            variants = with_whole_queries(variant_rows(split.inputs, seen, threads), split) & ~copied[name]
            copied[name] = copied[name] | variants
            warnings.append(_augmented(variants, train.groups is not None))
        seen.append(split.inputs)
    warnings += leakage_warnings(train)
    warnings += [_unseen(name, split.targets, len(train.targets.labels)) for name, split in others.items()]

    splits = {"training": train, **others}
    hashes = {name: text_hashes(split.inputs, threads) for name, split in splits.items()}
    distinct, counts = np.unique(np.concatenate(list(hashes.values())), return_counts=True)
    repeated = distinct[counts > 1][np.argsort(-counts[counts > 1], kind="stable")]
    conflicts = _conflicts(repeated, splits, hashes)
    leaked = np.concatenate([hashes[name][rows] for name, rows in copied.items()])
    shared = np.concatenate([repeated[np.isin(repeated, leaked)], leaked[~np.isin(leaked, repeated)]])
    return Audit(
        copied=copied,
        conflicting=len(conflicts),
        shared=_repeats(shared[:_MOST_LISTED], splits, hashes),
        conflicts=_repeats(conflicts[:_MOST_LISTED], splits, hashes),
        warnings=tuple(filter(None, warnings)),
    )


def _conflicts(repeated: np.ndarray, splits: Mapping[str, Examples], hashes: Mapping[str, np.ndarray]) -> np.ndarray:
    """Those of the `repeated` hashes whose texts have several labels."""
    labelled: set[tuple[int, str]] = set()
    for name, split in splits.items():
        rows = np.flatnonzero(np.isin(hashes[name], repeated))
        labelled.update(zip(hashes[name][rows].tolist(), spelled(split.targets.take(rows)), strict=True))
    label_counts = Counter(text for text, _ in labelled)
    return repeated[[label_counts[text] > 1 for text in repeated.tolist()]]


def _repeats(wanted: np.ndarray, splits: Mapping[str, Examples], hashes: Mapping[str, np.ndarray]) -> list[Repeat]:
    found: dict[int, Repeat] = {}
    for name, split in splits.items():
        rows = np.flatnonzero(np.isin(hashes[name], wanted))
        for key, text, row, label in zip(hashes[name][rows].tolist(), *described(split.take(rows)), strict=True):
            found.setdefault(key, Repeat(text, {})).places.setdefault((name, label), []).append(row)
    return [found[key] for key in wanted.tolist()]


def described(examples: Examples) -> tuple[list[str], list[int], list[str]]:
    """The text, source row and label of each row of a file's examples."""
    assert examples.source_rows is not None
    return examples.inputs.shown().array.to_pylist(), examples.source_rows.tolist(), spelled(examples.targets)


def _augmented(variants: np.ndarray, has_groups: bool) -> str | None:
    if not variants.any() or variants.mean() < _MANY_VARIANTS:
        return None
    advice = "" if has_groups else " If texts were made from others, pass --group with the original's id."
    return (
        f"Most texts have a close variant, as augmented or templated texts do, and {variants.sum():,} of the "
        f"{len(variants):,} test rows may be variants of a text that the models saw. That can flatter dev and test, so "
        f"read the score on new rows.{advice}"
    )


def _unseen(name: str, targets: Targets, known: int) -> str | None:
    if len(targets.labels) == known:
        return None
    counts = zip(targets.labels[known:], targets.counts()[known:], strict=True)
    listed = [f"{label!r} ({count:,.0f})" for label, count in counts]
    return f"These {name} labels are not in training, so they count as errors: {wording.first_few(listed, 10)}."
