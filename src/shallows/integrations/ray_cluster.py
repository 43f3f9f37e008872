"""`--ray`: a cluster, on which each of `predict`'s shards or `compare`'s trials is one task."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

from shallows.base.clock import clock
from shallows.base.errors import MissingExtraError, OutputError, SettingError, ShallowsError
from shallows.base.threads import single_threaded_blas, thread_count
from shallows.models.recipes.base import Recipe
from shallows.scoring.job import Job
from shallows.scoring.shards import ShardTask, TaskRunner
from shallows.selection.splits import Validation
from shallows.selection.trials import Trial, Workers, attempt
from shallows.training.run import Run

# Despite its name, the second decides on every system whether Ray binds to loopback. Otherwise it picks the
# interface that leads to a public DNS server.
_PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_held: dict[str, Any] = {}


def import_ray() -> Any:
    try:
        import ray
    except ImportError as error:
        raise MissingExtraError.naming("--ray", "ray") from error
    return ray


@contextmanager
def private_nodes() -> Iterator[None]:
    """Nodes started inside this stay on loopback and report to nobody.

    Ray starts its API server even with the dashboard and usage statistics off, and that server asks cloud
    metadata addresses which provider it runs on. No option stops it, and tasks do not need it.
    """
    import_ray()
    with (
        mock.patch.dict(os.environ, _PRIVATE),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def connect(address: str, threads: int | None = None) -> Any:
    """The `ray` module, connected. A connection that the caller made is kept; Ray closes ours at exit."""
    ray = import_ray()
    if ray.is_initialized():
        return ray
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        with clock.paused():
            if address != "local":
                ray.init(address, **quiet)
                return ray
            with private_nodes():
                # Finding a TPU would send Ray to the metadata server too.
                ray.init(
                    "local", num_cpus=thread_count(threads), resources={"TPU": 0}, include_dashboard=False, **quiet
                )
    except (OSError, ValueError, RuntimeError) as error:
        raise SettingError(f"--ray {address}: no cluster answered ({error}). Give HOST:PORT, auto or local.") from error
    return ray


def cluster_cores(ray: Any) -> int:
    return max(int(ray.cluster_resources().get("CPU", 0)), 1)


class Shared:
    """A value in Ray's object store, which each worker unpickles once and keeps between tasks."""

    def __init__(self, value: Any) -> None:
        self._reference = import_ray().put(value)

    def get(self) -> Any:
        key = self._reference.hex()
        if key not in _held:
            _held.clear()
            _held[key] = import_ray().get(self._reference)
        return _held[key]


def ray_spread(address: str, threads: int | None = None) -> TaskRunner:
    """Connects only if there is work. Ray reruns the task of a worker that dies, and a shard may be written twice."""
    import_ray()

    def spread(job: Job, tasks: Sequence[ShardTask]) -> Iterator[Any]:
        ray = connect(address, threads)
        shared, remote = Shared(replace(job, threads=1)), ray.remote(num_cpus=1)(_perform)
        pending = [remote.remote(shared, task) for task in tasks]
        try:
            while pending:
                (done,), pending = ray.wait(pending)
                if isinstance(result := ray.get(done), ShallowsError):
                    raise result
                yield result
        except ray.exceptions.RayError as error:
            raise OutputError(f"Ray could not finish a shard. Run again to resume. Its report: {error}") from error
        finally:
            for reference in pending:
                ray.cancel(reference)

    return spread


def _perform(job: Shared, task: ShardTask) -> Any:
    try:
        return task(job.get())
    except ShallowsError as error:  # Raised here, it would reach the user wrapped in a traceback.
        return error


def ray_workers(address: str, threads: int | None = None) -> Callable[[Validation, Run], Workers]:
    """A value for `Plan.workers`. It connects now, so that a wrong address is reported before any work."""
    return partial(RayWorkers, connect(address, threads))


class RayWorkers:
    """Each worker keeps the folds between trials, and with them the token ids that it has computed."""

    def __init__(self, ray: Any, validation: Validation, run: Run) -> None:
        self._ray, self._remote = ray, ray.remote(num_cpus=1)(_attempt)
        self._context = Shared((validation, Run(run.seed, 1, run.dev, run.metric, run.device)))
        self._running: set[Any] = set()

    @property
    def slots(self) -> int:
        """Counted each time, as nodes join and leave."""
        return cluster_cores(self._ray)

    def submit(self, recipe: Recipe, floor: float, seconds: float, threads: int) -> Future[Trial]:
        """Each task takes one core, whatever `threads` allows."""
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
