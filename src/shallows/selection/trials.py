"""One recipe, trained and scored on every fold."""

import math
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import ShallowsError
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.metrics.metric import Metric
from shallows.models.recipes.base import Recipe
from shallows.models.scorer import Scorer, Scores
from shallows.selection.splits import Validation
from shallows.selection.thresholds import tune_thresholds
from shallows.training import at_best_epoch, fit_scorer
from shallows.training.decisions import plain_decision
from shallows.training.run import Abandoned, Run, diverged


@dataclass(frozen=True, eq=False)
class Trial:
    """`scores` are out of fold, and None for a trial that failed (see `error`), was pruned or ran out of time.

    Times are seconds for one row; `merit` is the metric, signed so that more is better. A costly recipe is
    fitted once: its `scores` are for the first fold's rows alone, and its `scorer` takes the place of a refit.
    """

    recipe: Recipe
    seconds: float
    scores: Scores | None = None
    merit: float = -math.inf
    first_merit: float = -math.inf
    training_rate: float = 0.0
    scoring_rate: float = 0.0
    error: str | None = None
    scorer: Scorer | None = None


def validate(recipe: Recipe, validation: Validation, run: Run, floor: float = -math.inf) -> Trial:
    """Give up after the first fold if its merit is below `floor`."""
    started, training_rate, scoring_rate = clock.now(), 0.0, 0.0
    validation = validation.first(1) if recipe.costly else validation
    examples = validation.folds[0].train
    metric = metric_for(examples.targets, run.metric)
    parts = []
    epochs = []
    first_merit = -math.inf
    for fold in validation.folds:
        before = clock.now()
        dev = fold.held if recipe.epochs_from_validation or recipe.costly else None
        fitted = fit_scorer(recipe, fold.train, replace(run, trial=not recipe.costly, dev=dev))
        trained = clock.now()
        parts.append(fitted.scorer.score(fold.held.inputs, run.threads))
        epochs.append(fitted.epochs)
        training_rate += (trained - before) / len(fold.train) / len(validation.folds)
        scoring_rate += (clock.now() - trained) / len(fold.held) / len(validation.folds)
        if len(parts) == 1 and len(validation.folds) > 1:
            first_merit = _merit(parts[0], fold.train, fold.held, metric)
            if first_merit < floor:
                return Trial(recipe, clock.now() - started, first_merit=first_merit)
    scores = Scores.join(parts)
    merit = _merit(scores, examples, validation.held, metric)
    recipe = at_best_epoch(recipe, math.ceil(np.median(epochs)))
    trial = Trial(recipe, clock.now() - started, scores, merit, first_merit, training_rate, scoring_rate)
    return replace(trial, scorer=fitted.scorer, training_rate=0.0) if recipe.costly else trial


def attempt(recipe: Recipe, validation: Validation, run: Run, floor: float, seconds: float) -> Trial:
    """`validate` within a time limit. One trial's failure is its result, and never the search's."""
    started = clock.now()
    limited = replace(run, unwanted=lambda: run.unwanted() or clock.now() - started > seconds)
    try:
        return validate(recipe, validation, limited, floor)
    except Abandoned:
        return Trial(recipe, clock.now() - started)
    except (ShallowsError, MemoryError) as error:
        return Trial(recipe, clock.now() - started, error=str(error) or "It ran out of memory.")


def _merit(scores: Scores, train: Examples, held: Examples, metric: Metric) -> float:
    if not np.isfinite(scores.values).all():
        raise diverged(None)
    decision = tune_thresholds(plain_decision(train), scores, held, metric)
    return metric.merit(metric(held, decision.outcome(scores)))


class Workers(Protocol):
    """Where trials run: `slots` at a time, each as one call of `attempt`, on up to so many `threads`."""

    @property
    def slots(self) -> int: ...

    def submit(self, recipe: Recipe, floor: float, seconds: float, threads: int) -> Future[Trial]: ...

    def close(self) -> None:
        """Abandon whatever still runs."""


class ThreadWorkers:
    """Trials side by side, as the core releases the interpreter's lock."""

    def __init__(self, validation: Validation, run: Run) -> None:
        self.slots = run.threads
        self._closed = threading.Event()
        self._validation = validation
        self._run = replace(run, unwanted=self._closed.is_set)
        self._pool = ThreadPoolExecutor(self.slots)

    def submit(self, recipe: Recipe, floor: float, seconds: float, threads: int) -> Future[Trial]:
        return self._pool.submit(attempt, recipe, self._validation, replace(self._run, threads=threads), floor, seconds)

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
