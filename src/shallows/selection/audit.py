"""What is wrong with the data: shared texts, contradictory labels, and labels that look mistaken."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shallows.base import wording
from shallows.data.examples import Examples, Outcome, Targets
from shallows.models.metrics.labels import padded
from shallows.models.metrics.metric import ratio
from shallows.models.model import Model
from shallows.selection.alignment import spelled
from shallows.selection.copies import seen_rows, text_hashes, with_whole_queries
from shallows.selection.leakage import leakage_warnings
from shallows.selection.variants import variant_rows
from shallows.text.inputs import Inputs

_MOST_LISTED = 30
_MANY_VARIANTS = 0.1  # Of the test rows.
_SURE = 0.9  # Of one label among several that a row may have.
_OUTLYING = 3  # Root mean square errors.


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


@dataclass(frozen=True, eq=False)
class Suspects:
    """Rows whose label a model that never saw them contradicts, surest first. Numbers have no `confidence`."""

    rows: Examples
    suggested: Targets
    confidence: np.ndarray | None


def audit(
    train: Examples,
    others: Mapping[str, Examples],
    threads: int = 1,
    unlabelled: Inputs | None = None,
    teachers: Sequence[Model] = (),
) -> Audit:
    """`others` are the held-out splits by name, in the order of their use, and aligned to the training labels."""
    splits = {"training": train, **others}
    hashes = {name: text_hashes(split.inputs, threads) for name, split in splits.items()}
    distinct, counts = np.unique(np.concatenate(list(hashes.values())), return_counts=True)
    repeated = distinct[counts > 1][np.argsort(-counts[counts > 1], kind="stable")]
    labelled: set[tuple[int, str]] = set()
    for name, split in splits.items():
        rows = np.flatnonzero(np.isin(hashes[name], repeated))
        labelled.update(zip(hashes[name][rows].tolist(), spelled(split.targets.take(rows)), strict=True))
    label_counts = Counter(text for text, _ in labelled)
    conflicts = repeated[[label_counts[text] > 1 for text in repeated.tolist()]]
    warnings: list[str | None] = list(train.intake.advice if train.intake else ())
    seen, copied = [train.inputs] if unlabelled is None else [train.inputs, unlabelled], {}
    for name, split in others.items():
        copied[name] = seen_rows(split, seen, teachers, threads)
        if name == "test":
            variants = with_whole_queries(variant_rows(split.inputs, seen, threads), split) & ~copied[name]
            copied[name] = copied[name] | variants
            warnings.append(_augmented(variants, train.groups is not None))
        seen.append(split.inputs)
    leaked = np.concatenate([hashes[name][rows] for name, rows in copied.items()])
    shared = np.concatenate([repeated[np.isin(repeated, leaked)], leaked[~np.isin(leaked, repeated)]])
    warnings += leakage_warnings(train)
    for name, split in others.items():
        warnings.append(_unseen(name, split.targets, len(train.targets.labels)))
    listed = (_repeats(texts[:_MOST_LISTED], splits, hashes) for texts in (shared, conflicts))
    return Audit(copied, len(conflicts), next(listed), next(listed), tuple(filter(None, warnings)))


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


def find_suspects(held: Examples, outcome: Outcome, most: int) -> Suspects:
    """`outcome` is out of fold. Each label, tag or number that it doubts is replaced in `suggested`."""
    targets = held.targets
    doubt, suggested = _doubts(targets, outcome)
    if targets.offsets is not None:
        by_token, doubt = doubt, np.zeros(len(held))
        np.maximum.at(doubt, np.repeat(np.arange(len(held)), np.diff(targets.offsets)), by_token)
    rows = np.argsort(-doubt, kind="stable")[: min(int(np.count_nonzero(doubt)), most)]
    confidence = None if outcome.probabilities is None else doubt[rows]
    return Suspects(held.take(rows), replace(targets, values=suggested).take(rows), confidence)


def _doubts(targets: Targets, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """How much each value is doubted, zero for not at all, and the values with those corrected."""
    given, answers = targets.values, outcome.values
    if outcome.probabilities is None:
        errors = np.abs(given - answers)
        return errors * (errors > _OUTLYING * np.sqrt(np.mean(errors**2))), answers
    probabilities = padded(outcome.probabilities, len(targets.labels))
    if given.ndim == 2:
        against = np.where(given, 1 - probabilities, probabilities)
        # Most labels are improbable for most rows, so a given label needs a better one in its place to be doubted.
        added = ~given & (against >= _SURE)
        doubted = added | (given & (against >= _SURE) & added.any(axis=1, keepdims=True))
        return (against * added).max(axis=1), given ^ doubted
    # The model must be as sure as it usually is of rows that do have that label (Northcutt et al. 2021).
    places = np.arange(len(given))
    usual = ratio(np.bincount(given, probabilities[places, given], len(targets.labels)), targets.counts())
    confidence = probabilities[places, answers]
    doubted = (answers != given) & (confidence >= np.maximum(usual[answers], 0.5))
    return confidence * doubted, np.where(doubted, answers, given)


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
