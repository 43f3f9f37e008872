"""What a user asks of a selection."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from shallows.base.clock import clock
from shallows.base.errors import SettingError
from shallows.selection.splits import Validation
from shallows.selection.trials import ThreadWorkers, Workers
from shallows.selection.tuner import Sampler
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import Teacher

DEFAULT_BUDGET = 60.0
_RESERVED_SHARE, _MOST_RESERVED_SECONDS = 0.03, 5  # Of the budget, for stacking and the bootstrap.


@dataclass(frozen=True)
class Plan:
    """`started` is when the budget began, on the working clock. `closing_seconds` is kept for the caller.

    `settings` are fixed for some presets, as `PRESET.NAME=VALUE` or by such names. The budget must also cover
    so many `refits` of each model, and scoring its `test_rows`. Each model will keep the `origin`.
    """

    models: Sequence[str] | None = None
    budget: float | None = None
    trials: int | None = None
    folds: int | None = None
    precision: Any = None
    vectors: str | None = DEFAULT_VECTORS
    sampler: Sampler = "tpe"
    started: float = field(default_factory=clock.now)
    closing_seconds: float = 0.0
    workers: Callable[[Validation, Run], Workers] = ThreadWorkers
    teacher: Teacher | None = None
    settings: Mapping[str, Any] | Sequence[str] = ()
    refits: int = 1
    test_rows: int = 0
    origin: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.budget is not None and self.trials is not None:
            raise SettingError("--budget and --trials are two ways to end the search. Give one of them.")
        for name, value in (("budget", self.budget), ("trials", self.trials)):
            if value is not None and not 0 < value < math.inf:
                raise SettingError(f"--{name} is {value:g}. Give a number above zero.")
        if self.sampler not in get_args(Sampler):
            raise SettingError(f"--search is {self.sampler!r}. Use {', '.join(get_args(Sampler))}.")

    @property
    def seconds(self) -> float:
        return math.inf if self.trials else self.budget or DEFAULT_BUDGET

    @property
    def deadline(self) -> float:
        """When the last refit should end."""
        reserved = min(_RESERVED_SHARE * self.seconds, _MOST_RESERVED_SECONDS)
        return self.started + self.seconds - self.closing_seconds - reserved
