"""What a model learned, and why it erred: telling features and explained mistakes."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shallows.data.examples import Examples, Outcome
from shallows.data.positive import positive_place
from shallows.models.explanation import explain, label_direction, readable
from shallows.models.metrics.labels import correct, padded
from shallows.models.model import Model
from shallows.models.scorers.bag import Bag
from shallows.models.scorers.fields import main_scorer
from shallows.selection.audit import described
from shallows.selection.cells import SHOWN_DIGITS, spelled
from shallows.selection.results import Comparison, Entry
from shallows.text.corpus import learn_corpus

_SAMPLED_BYTES = 1 << 20
_MOST_EFFECTS = 3_000_000
_FEATURES_SHOWN = 10
_MISTAKES_SHOWN = 8
_PARTS_SHOWN = 5
_EXPLAINING_SECONDS = 0.3


class Mistake(NamedTuple):
    """`towards` are the parts that spoke for the wrong answer, and `away` those that spoke against it."""

    text: str
    source_row: int
    label: str
    prediction: str
    confidence: float | None
    towards: tuple[tuple[str, float], ...] = ()
    away: tuple[tuple[str, float], ...] = ()
    method: str | None = None


def telling_features(comparison: Comparison, saved: Entry) -> tuple[str, dict[str, list[str]]] | None:
    """A linear model of words, the saved one if it is such, and the features that speak most for each label.

    A weight counts by the cube root of how often its feature occurs, or the lists would be all rarities.
    """
    scorers = [(entry.name, main_scorer(entry.model.scorer)) for entry in (saved, *comparison.entries) if entry.model]
    bags = [(name, bag) for name, bag in scorers if isinstance(bag, Bag) and bag.vocabulary.features.ngrams]
    if not bags:
        return None
    (name, bag), train = bags[0], comparison.train
    texts, targets = train.inputs.joined(), train.targets
    sample = texts.take(np.arange(0, len(texts), int(texts.offsets[-1] - texts.offsets[0]) // _SAMPLED_BYTES + 1))
    seen = learn_corpus(sample, bag.vocabulary.features, distinct=True)  # A model keeps no spellings.
    rows = bag.vocabulary.rows_of(seen.vocabulary.keys)
    counts = seen.frequencies.astype(np.int64) * (rows >= 0)
    names = list(map(str, targets.labels)) or ["higher", "lower"]
    common = np.argsort(-counts, kind="stable")[: min(int(np.count_nonzero(counts)), _MOST_EFFECTS // len(names))]
    directions = [label_direction(place, bag.outputs, targets.exclusive) for place in range(len(targets.labels))]
    columns = np.stack(directions, axis=1) if directions else np.array([[1, -1]], np.float32)
    effects = bag.row_effects(rows[common], columns)
    strengths = effects.sum(axis=1).T * np.cbrt(counts[common], dtype=np.float32)
    shown = min(_FEATURES_SHOWN, len(common))
    strongest = np.argpartition(-strengths, np.arange(shown), axis=1)[:, :shown]
    spellings = np.array(seen.vocabulary.spell(common[strongest.ravel()]), object).reshape(strongest.shape)
    helps = np.take_along_axis(strengths, strongest, axis=1) > 0
    return name, {
        label: [readable(feature) for feature in features[kept]]
        for label, features, kept in zip(names, spellings, helps, strict=True)
    }


def worst_mistakes(test: Examples, model: Model, outcome: Outcome) -> list[Mistake]:
    """The surest wrong answers, each explained while time lasts."""
    if test.targets.task == "ranking":
        outcome = _first_places(test, outcome)
    severity = _severity(test, outcome)
    rows = np.argsort(-severity, kind="stable")[: min(int(np.count_nonzero(severity)), _MISTAKES_SHOWN)]
    wrong, answers = test.take(rows), replace(test.targets, values=outcome.values).take(rows)
    confidences = severity[rows].tolist() if test.targets.exclusive else [None] * len(rows)
    mistakes = list(map(Mistake, *described(wrong), spelled(answers, SHOWN_DIGITS), confidences))
    if model.task == "tagging":
        return mistakes
    deadline = time.perf_counter() + _EXPLAINING_SECONDS
    for place, row in enumerate(rows):
        if time.perf_counter() < deadline:
            mistakes[place] = _explained(mistakes[place], model, test, outcome, row)
    return mistakes


def _first_places(test: Examples, outcome: Outcome) -> Outcome:
    """A ranking errs where a query has a right answer, and another candidate comes first. It calls that one right."""
    assert outcome.probabilities is not None and test.groups is not None
    positive, values = positive_place(test.targets), test.targets.values.copy()
    order = np.lexsort((-outcome.probabilities[:, positive], test.groups))
    queries, firsts = np.unique(test.groups[order], return_index=True)
    values[order[firsts[np.isin(queries, test.groups[values == positive])]]] = positive
    return outcome._replace(values=values)


def _severity(test: Examples, outcome: Outcome) -> np.ndarray:
    """How bad each row's answer is, and zero if it is right."""
    targets = test.targets
    if targets.offsets is not None:
        errors = np.append(0, np.cumsum(targets.values != outcome.values))
        return np.diff(errors[targets.offsets]) / (np.diff(targets.offsets) + 5)
    if outcome.probabilities is None:
        return np.abs(targets.values - outcome.values)  # type: ignore[no-any-return]
    if targets.values.ndim == 2:
        added = padded(outcome.values, len(targets.labels)) & ~targets.values
        return (padded(outcome.probabilities, len(targets.labels)) * added).max(axis=1)  # type: ignore[no-any-return]
    confidence = outcome.probabilities[np.arange(len(test)), outcome.values]
    return confidence * ~correct(test, outcome)  # type: ignore[no-any-return]


def _explained(mistake: Mistake, model: Model, test: Examples, outcome: Outcome, row: int) -> Mistake:
    given, answer, labels = test.targets.values[row], outcome.values[row], model.labels
    label, rival, sign = None, None, 1
    if test.targets.exclusive:
        label, rival = labels[answer], labels[given] if given < len(labels) else None
    elif outcome.probabilities is not None:
        label = labels[int((outcome.probabilities[row] * (answer & ~given[: len(labels)])).argmax())]
    elif answer < given:
        sign = -1
    why = explain(model.scorer, model.decision, test.targets.exclusive, test.inputs.slice(row, row + 1), label, rival)
    towards, away = (tuple([part for part in why.parts if side * part[1] > 0][:_PARTS_SHOWN]) for side in (sign, -sign))
    return mistake._replace(towards=towards, away=away, method=why.method)
