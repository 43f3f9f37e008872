"""`predict --ray`: one Ray task for each shard."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from shallows.base.errors import OutputError, ShallowsError
from shallows.integrations.ray_cluster import Shared, connect, import_ray
from shallows.scoring.job import Job
from shallows.scoring.shards import ShardTask, TaskRunner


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
