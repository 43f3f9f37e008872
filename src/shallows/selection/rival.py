"""A saved model, such as last month's, as a row of the board. It is judged on the test rows that it has not seen."""

import time

import numpy as np

from shallows.base.errors import DataError, SettingError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.spelling import spelt_as
from shallows.base.tasks import Label
from shallows.data.examples import Examples, Outcome, Targets
from shallows.data.other_columns import as_read_by
from shallows.models.model import Model
from shallows.selection.evaluation import unseen_rows
from shallows.selection.results import Entry
from shallows.selection.timing import texts_per_second


def rival_entry(name: str, model: Model, test: Examples) -> tuple[Entry, tuple[Label, ...]]:
    """The labels are the test rows', followed by any that only this model has."""
    test = as_read_by(model.columns, test)
    where, started = f"--predictions {name}", time.perf_counter()
    outcome, labels = saved_outcome(where, model, test)
    speed = texts_per_second(model, test.inputs, time.perf_counter() - started)
    rows = unseen_rows(model, test)
    if model.training_rows is None:
        log.warning(f"{where}: that model cannot recognise its training rows. Any among the test rows flatter it.")
    elif not len(rows):
        raise DataError(f"{where}: that model was trained on every test row. Add newer rows, or pass them as --test.")
    return Entry(name, outcome, texts_per_second=speed, rows=rows if len(rows) < len(test) else None), labels


def saved_outcome(where: str, model: Model, test: Examples, threads: int = 1) -> tuple[Outcome, tuple[Label, ...]]:
    """Its answers without abstaining, and the labels that number them: the rows', then any that only it has."""
    targets = test.targets
    if model.task != targets.task and not (targets.exclusive and model.task in ("single-label", "ranking")):
        raise SettingError(f"{where}: that model's task is {model.task}, but this data's is {targets.task}.")
    try:
        outcome = model.decision.outcome(model.scorer.score(test.inputs, threads))
    except DataError as error:
        raise DataError(f"{where}: {error}") from error
    if not targets.labels:
        return outcome, ()
    labels, places = _places(model, targets.labels)
    if places.min() >= len(targets.labels):
        raise DataError(f"{where}: that model's labels, {listed(model.labels, 5)}, are not this data's.")
    return _renumbered(outcome, places, len(labels)), labels


def _places(model: Model, labels: tuple[Label, ...]) -> tuple[tuple[Label, ...], Indices]:
    """`labels` with the model's others after them, and the place there of each of the model's."""
    meant = tuple(map(spelt_as(model.labels), labels))
    meant = meant if len(set(meant)) == len(labels) else labels  # The data may keep apart what the model does not.
    in_model = Targets("single-label", meant, np.arange(len(labels))).aligned(model.labels).values.tolist()
    others = [place for place in range(len(model.labels)) if place not in in_model]
    order = in_model + others
    extended = (*labels, *(model.labels[place] for place in others))
    return extended, np.array([order.index(place) for place in range(len(model.labels))])


def _renumbered(outcome: Outcome, places: Indices, width: int) -> Outcome:
    def moved(columns: np.ndarray) -> np.ndarray:
        matrix = np.zeros((len(columns), width), columns.dtype)
        matrix[:, places] = columns
        return matrix

    assert outcome.probabilities is not None
    values = moved(outcome.values) if outcome.values.ndim == 2 else places[outcome.values]
    return Outcome(values, moved(outcome.probabilities))
