"""Sharing a budget, or a number of trials, between presets."""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any

from shallows.base.clock import clock
from shallows.base.progress import log, track
from shallows.selection.trials import Trial, Workers
from shallows.selection.tuner import Tuner

_MOST_TRIALS = 40  # For one preset; more would fit the noise in the validation rows.
_SPARE_SHARE = 0.6  # Of the budget: after it, tuning the others is worth more than another variant.
_TURNS = {"first": 0, "always": 1, "spare": 2}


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
    refit_threads: int = 1
    required: frozenset[str] = frozenset()
    interrupted: bool = False
    _running: dict[Future[Trial], tuple[Tuner, Any]] = field(default_factory=dict)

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
        except KeyboardInterrupt:
            if not any(tuner.best for tuner in self.tuners):
                raise
            self.interrupted = True
            log.warning("Interrupted: finishing with the best settings so far. Ctrl-C again gives up.")
        finally:
            self.workers.close()

    def _fill_slots(self) -> bool:
        while len(self._running) < self.workers.slots and (tuner := self._next()):
            limit = math.inf if self.trials or self._must_start(tuner) else self._seconds_left()
            if asked := tuner.ask():
                # A first fold this far behind the best trial's is not bad luck.
                floor = tuner.best.first_merit - self.noise if tuner.best else -math.inf
                self._running[self.workers.submit(asked[0], floor, limit)] = tuner, asked[1]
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

        fitting = [t for t in candidates if t.best and t.started < _MOST_TRIALS and t.best.seconds < left]
        return min(fitting, key=spent, default=None)

    def _seconds_left(self) -> float:
        bests = [self.refit_seconds(tuner.best) for tuner in self.tuners if tuner.best]
        bests += [self._expected(tuner)[1] for tuner in self.tuners if tuner.running and not tuner.best]
        return self.deadline - clock.now() - max(sum(bests) / self.refit_threads, *bests, 0.0, 0.0)

    def _first_trial_fits(self, tuner: Tuner, left: float) -> bool:
        trial, refit = self._expected(tuner)
        held_back = (1 - _SPARE_SHARE) * (self.deadline - self._started) if tuner.preset.joins == "spare" else 0
        return trial + refit / self.refit_threads < left - held_back

    def _expected(self, tuner: Tuner) -> tuple[float, float]:
        """Seconds for a preset's first trial and its refit, scaled from those of the presets done so far."""
        done = [(t.first, t.preset.cost) for t in self.tuners if t.first and t.first.scores is not None]
        share = tuner.preset.cost / max(sum(cost for _, cost in done), 1.0)
        return share * sum(t.seconds for t, _ in done), share * sum(self.refit_seconds(t) for t, _ in done)
