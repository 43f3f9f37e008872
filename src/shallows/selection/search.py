"""Sharing a budget, or a number of trials, between presets."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shallows.base.clock import clock
from shallows.base.progress import log, track
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.recipes.base import Choice, Preset
from shallows.selection.plan import Plan
from shallows.selection.splits import Validation
from shallows.selection.trials import Trial, Workers, attempt
from shallows.selection.tuner import Tuner
from shallows.training import rows_for
from shallows.training.run import Run

_MOST_TRIALS = 40  # For one preset; more would fit the noise in the validation rows.
_SPARE_SHARE = 0.6  # Of the budget: after it, tuning the others is worth more than another variant.
_TURNS = {"first": 0, "always": 1, "spare": 2}
# A refit shares no work with the trials, and its model is also timed and sized.
_TRAINING_MARGIN, _SCORING_MARGIN, _MEASURING_SECONDS = 1.2, 2.0, 0.2


@dataclass(eq=False)
class Search:
    """Every preset's defaults, cheapest first; then more trials, where they are cheap and promising.

    With `trials`, a preset runs one trial at a time, so the result does not depend on timing or threads.
    With `deadline` (on the working clock), the search leaves time to refit: `refit_seconds` estimates it from
    a trial. A preset in `required` gets its first trial even past the deadline.
    """

    tuners: list[Tuner]
    workers: Workers
    noise: float
    trials: int | None = None
    deadline: float = math.inf
    refit_seconds: Callable[[Trial], float] = lambda trial: 0.0
    threads: int = 1
    required: frozenset[str] = frozenset()
    interrupted: bool = False
    _running: dict[Future[Trial], tuple[Tuner, Any]] = field(default_factory=dict)

    @property
    def unfinished(self) -> dict[str, str]:
        """Why each preset that has no result has none."""
        reason = "The search was interrupted." if self.interrupted else "The budget was too short."
        return {
            tuner.preset.name: tuner.errors[0] if tuner.errors else reason for tuner in self.tuners if not tuner.best
        }

    def run(self) -> None:
        self._started = clock.now()
        total = len(self.tuners) * self.trials if self.trials else self.deadline - self._started
        try:
            with track("Searching", total) as update:
                while self._fill_slots():
                    for future in wait(self._running, 0.2, FIRST_COMPLETED).done:
                        tuner, ticket = self._running.pop(future)
                        tuner.tell(ticket, future.result())
                    finished = sum(tuner.finished for tuner in self.tuners)
                    names = ", ".join(sorted({tuner.preset.name for tuner, _ in self._running.values()}))
                    update(finished if self.trials else clock.now() - self._started, f"{finished} trials; {names}")
        finally:
            self.workers.close()

    def _fill_slots(self) -> bool:
        while len(self._running) < self.workers.slots and (tuner := self._next()):
            limit = math.inf if self.trials or self._must_start(tuner) else self._seconds_left()
            if asked := tuner.ask():
                recipe, ticket = asked
                # A first fold this far behind the best trial's is not bad luck.
                floor = tuner.best.first_merit - self.noise if tuner.best else -math.inf
                # With a number of trials, there are never more at once than presets.
                sharing = len(self.tuners) if self.trials else self.threads
                future = self.workers.submit(recipe, floor, limit, max(self.threads // sharing, 1))
                self._running[future] = tuner, ticket
        return bool(self._running)

    def _must_start(self, tuner: Tuner) -> bool:
        return not tuner.started and tuner.preset.name in self.required

    def _next(self) -> Tuner | None:
        candidates = [tuner for tuner in self.tuners if not tuner.exhausted]
        if self.trials:
            waiting = [tuner for tuner in candidates if not tuner.running and tuner.started < self.trials]
            return min(waiting, key=lambda tuner: tuner.started, default=None)
        left = self._seconds_left()
        for tuner in sorted(candidates, key=lambda tuner: _TURNS.get(tuner.preset.joins, 1)):
            if self._must_start(tuner) or (not tuner.started and self._first_trial_fits(tuner, left)):
                return tuner
        top = max((tuner.best.merit for tuner in self.tuners if tuner.best), default=0.0)

        def spent(tuner: Tuner) -> float:
            """Time used and about to be, counting for more the further the preset trails."""
            assert tuner.best is not None
            behind = min((top - tuner.best.merit) / self.noise, 4)
            return tuner.seconds / tuner.finished * (tuner.started + 1) * 2**behind

        fitting = [own for own in candidates if own.best and own.started < _MOST_TRIALS and own.best.seconds < left]
        return min(fitting, key=spent, default=None)

    def _seconds_left(self) -> float:
        bests = [self.refit_seconds(tuner.best) for tuner in self.tuners if tuner.best]
        bests += [self._expected(tuner)[1] for tuner in self.tuners if tuner.running and not tuner.best]
        return self.deadline - clock.now() - max(sum(bests) / self.threads, max(bests, default=0.0))

    def _first_trial_fits(self, tuner: Tuner, left: float) -> bool:
        trial, refit = self._expected(tuner)
        held_back = (1 - _SPARE_SHARE) * (self.deadline - self._started) if tuner.preset.joins == "spare" else 0
        return trial + refit / self.threads < left - held_back

    def _expected(self, tuner: Tuner) -> tuple[float, float]:
        """Seconds for a preset's first trial and its refit, scaled from those of the presets done so far."""
        costs = {own.first: own.preset.cost for own in self.tuners if own.first and own.first.scores is not None}
        share = tuner.preset.cost / max(sum(costs.values()), 1.0)
        return share * sum(trial.seconds for trial in costs), share * sum(map(self.refit_seconds, costs))


def tuner_for(preset: Preset, train: Examples, plan: Plan, run: Run) -> Tuner:
    profile = rows_for(preset.recipe, train).profile
    space = dict(preset.space(profile))
    # Where every label counts alike, so may its examples.
    if space and train.targets.exclusive and metric_for(train.targets, run.metric).name in ("macro_f1", "f1"):
        space["class_weight"] = Choice((None, "balanced"))
    space = {name: values for name, values in space.items() if name not in preset.fixed}
    return Tuner(preset, profile, space, plan.sampler, run.seed)


def search(
    tuners: list[Tuner], train: Examples, validation: Validation, plan: Plan, run: Run, required: Sequence[str] = ()
) -> Search:
    """Run the tuners' trials. The presets that the user named get one whatever the budget, as do the `required`."""

    def refit_seconds(trial: Trial) -> float:
        training = plan.refits * _TRAINING_MARGIN * trial.training_rate * len(train)
        return training + _SCORING_MARGIN * trial.scoring_rate * plan.test_rows + _MEASURING_SECONDS

    # About two standard errors of a paired difference on one fold, in the metric's own units.
    unit = float(np.std(train.targets.values)) if metric_for(train.targets, run.metric).name in ("rmse", "mae") else 1.0
    noise = (unit or 1.0) * 0.6 / math.sqrt(len(validation.folds[0].held))
    presets = [tuner.preset for tuner in tuners]
    unasked = [preset.name for preset in presets if preset in presets[:2] or preset.joins == "first"]
    named = [preset.name for preset in presets] if "all" in (plan.models or ()) else plan.models or unasked
    workers, first = plan.workers(validation, run), frozenset([*named, *required])
    quick = [tuner for tuner in tuners if not tuner.preset.recipe.costly]
    found = Search(quick, workers, noise, plan.trials, plan.deadline, refit_seconds, run.threads, first)
    try:
        found.run()
        for tuner in tuners:
            if tuner not in quick and not tuner.started:
                _try_once(tuner, validation, run)
    except KeyboardInterrupt:
        if not any(tuner.best for tuner in tuners):
            raise
        found.interrupted = True
        log.warning("Interrupted: finishing with the best settings so far. Ctrl-C again gives up.")
    return replace(found, tuners=tuners)


def _try_once(tuner: Tuner, validation: Validation, run: Run) -> None:
    """A costly preset has the whole machine, its own progress bar, and no budget."""
    asked, started = tuner.ask(), time.perf_counter()
    assert asked is not None
    with clock.paused():
        trial = attempt(asked[0], validation, run, -math.inf, math.inf)
    tuner.tell(None, replace(trial, seconds=time.perf_counter() - started))
