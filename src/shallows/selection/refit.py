"""Refitting the chosen settings on all training rows."""

import threading
from dataclasses import replace
from typing import NamedTuple

from shallows.base.clock import clock
from shallows.base.errors import ShallowsError
from shallows.base.progress import track
from shallows.base.threads import parallel_map, single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.model import Model
from shallows.models.scorer import Scorer
from shallows.selection.candidates import Candidate
from shallows.selection.trials import Trial
from shallows.training import fit_scorer
from shallows.training.run import Abandoned, Run

INTERRUPTED_REFIT = "Its refit was interrupted."


class Refit(NamedTuple):
    model: Model
    seconds: float


def refit_all(candidates: dict[str, Candidate], train: Examples, run: Run) -> tuple[dict[str, Refit], dict[str, str]]:
    """The models, and why any failed. Their members train side by side, and Ctrl-C keeps those that are done."""
    trials = list(dict.fromkeys(trial for candidate in candidates.values() for trial in candidate.stack.trials))
    scorers: dict[Trial, Scorer] = {trial: trial.scorer for trial in trials if trial.scorer}
    seconds = {trial: trial.seconds for trial in scorers}
    errors = dict[Trial, str]()
    stop = threading.Event()
    run = replace(run, dev=None, unwanted=stop.is_set)

    def refit(trial: Trial) -> None:
        started = clock.now()
        # Examples of its own, so that its time includes reading the text.
        own = replace(train, taught=train.taught and replace(train.taught))
        try:
            fitted = fit_scorer(trial.recipe, own, replace(run, threads=1))
        except ShallowsError as error:
            errors[trial] = str(error)
        except Abandoned:
            return
        else:
            scorers[trial] = fitted.scorer
            seconds[trial] = clock.now() - started + fitted.reused_seconds
            update(len(scorers), "")

    slowest_first = sorted((trial for trial in trials if not trial.scorer), key=lambda trial: -trial.training_rate)
    with single_threaded_blas(), track("Refitting", len(trials)) as update:
        try:
            parallel_map(refit, slowest_first, run.threads, on_failure=stop.set)
        except KeyboardInterrupt:
            if not scorers:
                raise
    refits, failures = {}, {}
    for name, candidate in candidates.items():
        members = candidate.stack.trials
        if missing := [trial for trial in members if trial not in scorers]:
            failures[name] = errors.get(missing[0], INTERRUPTED_REFIT)
        else:
            model = candidate.model([scorers[trial] for trial in members], train)
            refits[name] = Refit(model, sum(seconds[trial] for trial in members))
    return refits, failures
