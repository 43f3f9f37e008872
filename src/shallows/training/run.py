"""What every trainer is given and gives back, and the loop over epochs that they share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from shallows.base.errors import TrainingError
from shallows.base.memo import Memo
from shallows.base.progress import track
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.recipes.base import Recipe
from shallows.models.scorer import Scorer, Scores
from shallows.training.decisions import plain_decision


class Abandoned(Exception):
    """Raised inside a trial that its search no longer wants."""


class Epoch(NamedTuple):
    """`snapshot` gives the scorer as it stands, sharing no array that training will change."""

    number: int
    loss: float
    snapshot: Callable[[], Scorer]


@dataclass(frozen=True)
class Run:
    """The circumstances of one training. With `dev`, training may stop early, judged by `metric`.

    The scorer of a `trial` only scores held-out rows, and is never kept. `remember` holds work that involves no
    label, for every training that derives from this run.
    """

    seed: int = 0
    threads: int = 1
    dev: Examples | None = None
    metric: str | None = None
    device: str | None = None
    trial: bool = False
    remember: Memo = field(default_factory=Memo, compare=False, repr=False)
    unwanted: Callable[[], bool] = lambda: False
    on_epoch: Callable[[Epoch], None] = lambda epoch: None

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed % (1 << 64))

    def check(self) -> None:
        """Trainers call this at least once a second or so, to let a search keep its budget."""
        if self.unwanted():
            raise Abandoned


class Fitted(NamedTuple):
    """`epochs` is the epoch that was kept, and `reused_seconds` the cost of what was taken from `Run.remember`."""

    scorer: Scorer
    epochs: int = 0
    reused_seconds: float = 0.0


Trainer = Callable[[Recipe, Examples, Run], Fitted]


def train_epochs(
    examples: Examples,
    run: Run,
    step: Callable[[int], float | None],
    snapshot: Callable[[], Scorer],
    *,
    epochs: int,
    patience: int,
    learning_rate: float | None = None,
    validate_every: int = 1,
    score_dev: Callable[[], Scores] | None = None,
) -> Fitted:
    """Call `step(epoch)`, which returns its mean loss, or None once converged, and keep the best snapshot.

    `score_dev` scores the development rows, where a trainer can do that without a snapshot.
    """
    best, best_merit, waited = None, -math.inf, 0
    with track("Training", epochs) as update:
        for epoch in range(1, epochs + 1):
            run.check()
            loss = step(epoch - 1)
            if loss is not None and not math.isfinite(loss):
                raise diverged(learning_rate)
            run.on_epoch(Epoch(epoch, loss or 0.0, snapshot))
            update(epoch, f"epoch {epoch}")
            if run.dev is not None and patience and (epoch % validate_every == 0 or epoch == epochs or loss is None):
                current = cache(snapshot)
                scores = score_dev() if score_dev else current().score(run.dev.inputs, run.threads)
                if (merit := dev_merit(scores, examples, run)) > best_merit:
                    best, best_merit, waited = Fitted(current(), epoch), merit, 0
                elif (waited := waited + 1) >= patience:
                    break
            if loss is None:
                break
    return best or Fitted(snapshot(), epoch)


def dev_merit(scores: Scores, examples: Examples, run: Run) -> float:
    assert run.dev is not None
    metric = metric_for(examples.targets, run.metric)
    outcome = plain_decision(examples).outcome(scores)
    merit = metric.merit(metric(run.dev, outcome))
    if examples.targets.task == "multi-label":  # F1 stays at zero until a label passes 0.5, so the loss breaks ties.
        merit -= 1e-9 * metric_for(examples.targets, "log_loss")(run.dev, outcome)
    return merit


def diverged(learning_rate: float | None) -> TrainingError:
    if learning_rate is None:
        return TrainingError("Training diverged. Check for extreme weights or targets, or lower c.")
    return TrainingError(f"Training diverged at learning_rate={learning_rate:g}. Lower the learning rate.")
