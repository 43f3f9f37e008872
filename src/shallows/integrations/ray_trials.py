"""`compare --ray`: one Ray task for each trial. The final models are refitted where `compare` runs."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from shallows.base.threads import single_threaded_blas
from shallows.comparison.splits import Validation
from shallows.comparison.trials import Trial, Workers, attempt
from shallows.integrations.ray_cluster import Shared, cluster_cores, connect
from shallows.models.recipes.base import Recipe
from shallows.training.run import Run


def ray_workers(address: str, threads: int | None = None) -> Callable[[Validation, Run], Workers]:
    """A value for `Plan.workers`. It connects now, so that a wrong address is reported before any work."""
    return partial(RayWorkers, connect(address, threads))


class RayWorkers:
    """Each worker keeps the folds between trials, and with them the token ids that it has computed."""

    def __init__(self, ray: Any, validation: Validation, run: Run) -> None:
        self.slots = cluster_cores(ray)
        self._ray, self._remote = ray, ray.remote(num_cpus=1)(_attempt)
        self._context = Shared((validation, Run(run.seed, 1, run.dev, run.metric, run.device)))
        self._running: set[Any] = set()

    def submit(self, recipe: Recipe, floor: float, seconds: float) -> Future[Trial]:
        reference = self._remote.remote(self._context, recipe, floor, seconds)
        self._running.add(reference)
        result: Future[Trial] = Future()

        def finish(done: Future[Trial]) -> None:
            self._running.discard(reference)
            error = done.exception()
            result.set_result(Trial(recipe, 0.0, error=f"Ray lost the trial: {error}") if error else done.result())

        reference.future().add_done_callback(finish)
        return result

    def close(self) -> None:
        for reference in self._running.copy():
            self._ray.cancel(reference)


def _attempt(context: Shared, recipe: Recipe, floor: float, seconds: float) -> Trial:
    validation, run = context.get()
    with single_threaded_blas():
        return attempt(recipe, validation, run, floor, seconds)
