"""A caller's own object as a teacher: a function, a fitted model, or a scikit-learn estimator still to be fitted."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import DataError, SettingError
from shallows.base.phrases import listed
from shallows.base.progress import track
from shallows.base.tasks import Label
from shallows.data.examples import Examples
from shallows.data.soft_labels import probability_matrix, soft_targets
from shallows.models.model import Model
from shallows.models.scorer import Float32
from shallows.text.inputs import Inputs
from shallows.training.teaching.lessons import Lesson, Teacher, label_matrix, normalised

_TEXTS_IN_A_CALL = 1000


def callers_teacher(given: Any, pile: Inputs) -> Teacher:
    if not (hasattr(given, "predict_proba") or callable(given)):
        raise SettingError(
            f"teacher is {given!r:.60}. Give an encoder's name, a function, or an object with predict_proba."
        )
    return _Refitted(given, pile) if _awaits_fitting(given) else _Fixed(given, pile)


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

    def __init__(self, given: Any, pile: Inputs) -> None:
        self._given, self.pile = given, pile
        self._answers: dict[tuple[Label, ...], Float32] = {}

    def lesson(self, labelled: Examples) -> Lesson:
        labels = labelled.targets.labels
        if labels not in self._answers:
            self._answers[labels] = _ask(self._given, labels, self.pile, required=True)
        return Lesson(self._answers[labels], partial(_ask, self._given, labels))


class _Refitted(Teacher):
    def __init__(self, estimator: Any, pile: Inputs) -> None:
        self._estimator, self.pile = estimator, pile

    def lesson(self, labelled: Examples) -> Lesson:
        from sklearn.base import clone

        labels, texts = labelled.targets.labels, labelled.inputs.joined().array.to_pylist()
        with clock.paused():
            fitted = clone(self._estimator).fit(texts, np.array(labels)[labelled.targets.values])
        return Lesson(_ask(fitted, labels, self.pile, required=True), partial(_ask, fitted, labels))


def _ask(given: Any, labels: tuple[Label, ...], inputs: Inputs, *, required: bool = False) -> Float32:
    """A row that gets no answer, or one that is not among `labels`, gets zeros. If `required`, not all may."""
    ask: Callable[[Any], Any] = getattr(given, "predict_proba", given)
    columns = getattr(given, "classes_", given.labels if isinstance(given, Model) else labels)
    rows: list[Any] = []
    with clock.paused(), track("The teacher answers", len(inputs)) as update:
        for start in range(0, len(inputs), _TEXTS_IN_A_CALL):
            batch = inputs.slice(start, min(start + _TEXTS_IN_A_CALL, len(inputs)))
            rows += _as_rows(ask(batch if isinstance(given, Model) else batch.joined().array.to_pylist()), columns)
            if len(rows) != start + len(batch):
                raise DataError(
                    f"The teacher gave {len(rows) - start:,} answers for {len(batch):,} texts. Give one each."
                )
            update(len(rows), "")
    try:
        # The first row names every label, so that a teacher which uses only one still gives a matrix.
        named, matrix = probability_matrix([dict.fromkeys(labels, 0), *rows])
        answers = label_matrix(soft_targets(named, matrix[1:], "single-label").aligned(labels))
    except DataError as error:
        raise DataError(f"The teacher's answers: {error}") from error
    known = answers[:, : len(labels)] * (answers.argmax(axis=1) < len(labels))[:, None]
    if required and not known.any():
        raise DataError(f"The teacher answered {rows[0]!r:.60}, and never one of {listed(labels)}. Spell them alike.")
    return normalised(known)


def _as_rows(answers: Any, columns: Any) -> list[Any]:
    """Labels, or mappings from label to probability."""
    if isinstance(answers, str | Mapping) or not hasattr(answers, "__iter__"):
        raise DataError(f"The teacher answered a list of texts with {answers!r:.40}. It must give a list of answers.")
    columns = list(getattr(answers, "columns", columns))
    rows = list(np.asarray(answers) if len(getattr(answers, "shape", ())) == 2 else answers)
    if not any(np.ndim(row) for row in rows[:1]):
        return rows
    if len(rows[0]) != len(columns):
        raise DataError(
            f"The teacher gave {len(rows[0])} probabilities for each text. Give those of {listed(columns)}."
        )
    return [dict(zip(columns, row, strict=True)) for row in rows]
