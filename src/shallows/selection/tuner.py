"""The settings to try next for one preset, and the best found so far."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.tasks import Profile
from shallows.models.recipes.base import Choice, Preset, Recipe, Space, Span
from shallows.selection.trials import Trial

Sampler = Literal["tpe", "random", "grid"]
_GRID_POINTS = 4
_REDRAWS = 20


@dataclass(eq=False)
class Tuner:
    preset: Preset
    profile: Profile
    space: Space
    sampler: Sampler = "tpe"
    seed: int = 0
    best: Trial | None = None
    first: Trial | None = None
    finished: int = 0
    seconds: float = 0.0
    exhausted: bool = False
    errors: list[str] = field(default_factory=list)
    _asked: list[Recipe] = field(default_factory=list)

    @property
    def started(self) -> int:
        return len(self._asked)

    @property
    def running(self) -> int:
        return self.started - self.finished

    def ask(self) -> tuple[Recipe, Any] | None:
        """A recipe not yet tried, the preset's defaults first, and a ticket for `tell`."""
        if not self._asked:
            self.exhausted = not self.space
            self._asked.append(self.preset.recipe.resolved(self.profile))
            return self._asked[0], None
        for _ in range(_REDRAWS):
            if self.sampler == "grid":  # Optuna's grid sampler works only inside `optimize`.
                if not self._grid_left:
                    break
                self._study.enqueue_trial(self._grid_left.pop())
            ticket = self._study.ask(self._distributions)
            settings = {name: _value(self.space[name], drawn) for name, drawn in ticket.params.items()}
            try:
                recipe = self.preset.recipe.replace(**settings).resolved(self.profile)
            except SettingError:  # Two settings drawn apart can be at odds.
                recipe = self._asked[0]
            if recipe not in self._asked:
                self._asked.append(recipe)
                return recipe, ticket
            self._report(ticket, None)
        self.exhausted = True
        return None

    def tell(self, ticket: Any, trial: Trial) -> None:
        self.finished += 1
        self.seconds += trial.seconds
        self.first = self.first or trial
        if trial.error is not None:
            self.errors.append(trial.error)
        if trial.scores is not None and trial.merit > (self.best.merit if self.best else -math.inf):
            self.best = trial
        if ticket is not None:
            self._report(ticket, trial.merit if trial.scores is not None else trial.first_merit)

    def _report(self, ticket: Any, merit: float | None) -> None:
        from optuna.trial import TrialState

        if merit is None or not math.isfinite(merit):
            self._study.tell(ticket, state=TrialState.FAIL)
        else:
            self._study.tell(ticket, merit)

    @cached_property
    def _distributions(self) -> Mapping[str, Any]:
        from optuna import distributions

        def distribution(setting: Choice | Span) -> Any:
            if isinstance(setting, Choice):
                return distributions.CategoricalDistribution(range(len(setting.options)))
            whole = isinstance(setting.low, int) and isinstance(setting.high, int)
            kind: Any = distributions.IntDistribution if whole else distributions.FloatDistribution
            return kind(setting.low, setting.high, log=True)

        return {name: distribution(setting) for name, setting in self.space.items()}

    @cached_property
    def _study(self) -> Any:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = self.seed % (1 << 32)
        sampler: Any = optuna.samplers.RandomSampler(seed)
        if self.sampler == "tpe":
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=4)
        return optuna.create_study(direction="maximize", sampler=sampler)

    @cached_property
    def _grid_left(self) -> list[dict[str, Any]]:
        return _grid(self.space, self.seed % (1 << 32))


def _value(setting: Choice | Span, drawn: Any) -> Any:
    if isinstance(setting, Choice):
        return setting.options[drawn]
    return drawn if isinstance(drawn, int) else float(f"{drawn:.2g}")  # Short enough to retype.


def _grid(space: Space, seed: int) -> list[dict[str, Any]]:
    """Every combination, in a seeded order so that a budget does not favour the first settings."""
    axes = [_axis(setting) for setting in space.values()]
    points = [dict(zip(space, values, strict=True)) for values in itertools.product(*axes)]
    return [points[index] for index in np.random.default_rng(seed).permutation(len(points))]


def _axis(setting: Choice | Span) -> list[Any]:
    if isinstance(setting, Choice):
        return list(range(len(setting.options)))
    points = np.geomspace(setting.low, setting.high, _GRID_POINTS).tolist()
    return sorted(set(map(round, points))) if isinstance(setting.low, int) and isinstance(setting.high, int) else points
