"""A caller's own object as a teacher: a function, a fitted model, or a scikit-learn estimator still to be fitted."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import DataError, SettingError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log, track
from shallows.base.spelling import spelt_as
from shallows.base.tasks import Label
from shallows.data.examples import Examples, Targets
from shallows.data.soft_labels import probability_matrix, soft_targets
from shallows.models.model import Model
from shallows.models.scorer import Float32
from shallows.text.inputs import Inputs
from shallows.training.teaching.pseudo_labels import PseudoLabels, Teacher, from_probabilities, label_matrix, normalised

_TEXTS_IN_A_CALL = 1000


def callers_teacher(given: Any, unlabelled: Inputs) -> Teacher:
    if not (hasattr(given, "predict_proba") or callable(given)):
        raise SettingError(
            f"teacher is {given!r:.60}. Give an encoder's name, a function, or an object with predict_proba."
        )
    return _Refitted(given, unlabelled) if _awaits_fitting(given) else _Fixed(given, unlabelled)


def _awaits_fitting(given: Any) -> bool:
    if not (hasattr(given, "get_params") and hasattr(given, "fit")):
        return False
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(given)
    except NotFittedError:
        return True
    return False


class _Fixed(Teacher):
    """It is asked about each unlabelled row once, since its answers may cost money."""

    caveat = (
        "The teacher came ready-made. If it learnt from these labelled rows, scores on them flatter it and its "
        "student: judge on rows that it never saw, or pass an unfitted estimator, which is fitted anew for each fold."
    )

    def __init__(self, given: Any, unlabelled: Inputs) -> None:
        self._given, self.unlabelled = given, unlabelled
        self._answers: dict[tuple[Label, ...], PseudoLabels] = {}
        self.models = tuple(own for own in (given, getattr(given, "model_", None)) if isinstance(own, Model))

    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        labels = labelled.targets.labels
        if labels not in self._answers:
            self._answers[labels] = _pseudo_labels(self._given, self.unlabelled, labelled)
        return self._answers[labels]


class _Refitted(Teacher):
    def __init__(self, estimator: Any, unlabelled: Inputs) -> None:
        self._estimator, self.unlabelled = estimator, unlabelled

    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        from sklearn.base import clone

        targets = labelled.targets
        texts = labelled.inputs.joined().array.to_pylist()
        if not texts:
            raise SettingError("The teacher is an unfitted estimator, and no row has a label to fit it to.")
        truth = np.array(targets.labels)[targets.values] if targets.exclusive else targets.values.astype(np.int64)
        with clock.paused():
            fitted = clone(self._estimator).fit(texts, truth)
        return _pseudo_labels(fitted, self.unlabelled, labelled)


def _pseudo_labels(given: Any, unlabelled: Inputs, labelled: Examples) -> PseudoLabels:
    like = labelled.targets
    answers, is_answered, unknown = _ask(given, like, unlabelled)
    if not answers.any():
        said = listed(dict.fromkeys(unknown), 3) or "nothing"
        raise DataError(f"The teacher answered {said}, and never one of {listed(like.labels)}. Spell them alike.")
    if unknown:
        some = listed(dict.fromkeys(unknown), 3)
        log.warning(f"Left out {counted(len(unknown), 'answer')} of the teacher that no label matches: {some}.")

    def answer(inputs: Inputs) -> Float32:
        return _ask(given, like, inputs).probabilities

    if like.exclusive:
        return from_probabilities(answers, labelled, answer)
    rows = np.flatnonzero(is_answered)
    return PseudoLabels(rows, replace(like, values=answers[rows] >= 0.5, soft=answers[rows]), answer)


class _Answers(NamedTuple):
    """A row that gets no answer, or only an `unknown` one, has zeros."""

    probabilities: Float32
    is_answered: np.ndarray
    unknown: list[Label]


def _ask(given: Any, like: Targets, inputs: Inputs) -> _Answers:
    ask: Callable[[Any], Any] = getattr(given, "predict_proba", given)
    columns = list(getattr(given, "classes_", given.labels if isinstance(given, Model) else like.labels))
    if not like.exclusive and columns == list(range(len(like.labels))):  # It was fitted to a matrix of 0 and 1.
        columns = list(like.labels)
    answers = _Answers(np.zeros((len(inputs), len(like.labels)), np.float32), np.zeros(len(inputs), np.bool_), [])
    with clock.paused(), track("The teacher answers", len(inputs)) as update:
        for start in range(0, len(inputs), _TEXTS_IN_A_CALL):
            stop = min(start + _TEXTS_IN_A_CALL, len(inputs))
            batch = inputs.slice(start, stop)
            given_rows = ask(batch if isinstance(given, Model) else batch.joined().array.to_pylist())
            rows = _as_rows(given_rows, columns, like)
            if len(rows) != len(batch):
                raise DataError(f"The teacher gave {len(rows):,} answers for {len(batch):,} texts. Give one each.")
            answers.probabilities[start:stop], answers.is_answered[start:stop], unknown = _as_answers(rows, like)
            answers.unknown.extend(unknown)
            update(stop, "")
    return answers


def _as_answers(rows: list[Any], like: Targets) -> _Answers:
    labels = like.labels
    meant: Callable[[Any], Any] = cache(spelt_as(labels))

    def respelt(row: Any) -> Any:
        if isinstance(row, Mapping):
            return {meant(label): probability for label, probability in row.items()}
        return meant(row) if isinstance(row, str | Real) else row

    try:
        # The first row names every label, so that a teacher which uses only one still gives a matrix.
        named, matrix = probability_matrix([dict.fromkeys(labels, 0), *map(respelt, rows)])
        targets = soft_targets(named, matrix[1:], like.task).aligned(labels)
    except DataError as error:
        raise DataError(f"The teacher's answers: {error}") from error
    answers = label_matrix(targets)
    if not like.exclusive:
        unknown = [targets.labels[len(labels) + at] for at in np.nonzero(targets.values[:, len(labels) :])[1]]
        return _Answers(answers[:, : len(labels)], np.array([row is not None for row in rows]), unknown)
    likeliest = answers.argmax(axis=1)
    known = likeliest < len(labels)
    probabilities = normalised(answers[:, : len(labels)] * known[:, None])
    return _Answers(probabilities, probabilities.sum(axis=1) > 0, [targets.labels[at] for at in likeliest[~known]])


def _as_rows(answers: Any, columns: list[Any], like: Targets) -> list[Any]:
    """Labels, or mappings from label to probability."""
    if isinstance(answers, str | Mapping) or not hasattr(answers, "__iter__"):
        raise DataError(f"The teacher answered a list of texts with {answers!r:.40}. It must give a list of answers.")
    columns = list(getattr(answers, "columns", columns))
    is_matrix = len(getattr(answers, "shape", ())) == 2
    rows = list(np.asarray(answers) if is_matrix else answers)
    if not (like.exclusive or is_matrix):
        label_types = (str, *{type(label) for label in like.labels})
        lists = [row for row in rows if isinstance(row, list | tuple | set)]
        if all(isinstance(item, label_types) for row in lists for item in row):
            rows = [dict.fromkeys(row, 1) if isinstance(row, list | tuple | set) else row for row in rows]
    if not any(np.ndim(row) for row in rows[:1]):
        return rows
    if len(rows[0]) != len(columns):
        raise DataError(
            f"The teacher gave {len(rows[0])} probabilities for each text. Give those of {listed(columns)}."
        )
    return [dict(zip(columns, row, strict=True)) for row in rows]
