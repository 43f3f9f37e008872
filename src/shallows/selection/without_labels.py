"""Where no row has a label, a teacher's answers take the labels' place on the one path."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.tasks import Label
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples, Targets
from shallows.data.positive import looking_for, settle_positive
from shallows.selection.asking import LanguageModelTeacher
from shallows.selection.presets import available_vectors
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import PseudoLabels, Teacher
from shallows.training.teaching.self_training import SelfTeacher

_FEWEST_ROWS_TO_SELF_TRAIN = 20


class ModelLabelled(NamedTuple):
    """The rows that a teacher answered: to `train` on, and any that it kept `apart`. A `helper` labels the rest."""

    pseudo_labels: PseudoLabels
    train: Examples
    run: Run
    apart: Examples | None = None
    helper: Teacher | None = None


def model_labelled(
    teacher: Teacher, blank: Examples, positive: Label | None, vectors: str | None, run: Run
) -> ModelLabelled:
    """`blank` has the labels' names and the columns, but no row."""

    def examples(rows: Indices, targets: Targets) -> Examples:
        return replace(blank, inputs=teacher.unlabelled.take(rows), targets=targets, source_rows=rows + 1)

    with single_threaded_blas():
        pseudo = teacher.pseudo_labels(blank)
    train = examples(pseudo.rows, pseudo.targets)
    _require_variety(train, teacher)
    _warn_of_unused(train)
    train = settle_positive(train, positive)
    run = replace(run, dev=run.dev and looking_for(run.dev, train.targets.positive))
    if not isinstance(teacher, LanguageModelTeacher):
        return ModelLabelled(pseudo, train, run)
    apart = examples(*teacher.apart) if len(teacher.apart.rows) and not teacher.has_test else None
    if not train.targets.exclusive or len(teacher.unasked) < _FEWEST_ROWS_TO_SELF_TRAIN:
        return ModelLabelled(pseudo, train, run, apart)
    helper = SelfTeacher(teacher.unlabelled.take(teacher.unasked), available_vectors(vectors), run)
    helper.score_name = None if run.dev else "agreement with the teacher"
    return ModelLabelled(pseudo, train, run, apart, helper)


def _warn_of_unused(train: Examples) -> None:
    if not train.targets.labels:
        return
    counts = train.targets.counts()
    if unused := [label for label, count in zip(train.targets.labels, counts, strict=True) if not count]:
        log.warning(f"The teacher gave no training text {listed(unused)}, so the model cannot learn those.")


def _require_variety(train: Examples, teacher: Teacher) -> None:
    if len(np.unique(train.targets.values, axis=0)) < 2:
        spent = f" {teacher.summary}" if isinstance(teacher, LanguageModelTeacher) else ""
        raise DataError(
            f"{train.source}: the teacher's {len(train):,} answers are all alike, so there is nothing to learn. "
            f"Reword the descriptions, or try another --teacher.{spent}"
        )
