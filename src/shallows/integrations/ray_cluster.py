"""Joining a Ray cluster or starting a private one, and giving its workers a large value once."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from shallows.base.clock import clock
from shallows.base.errors import MissingExtraError, SettingError
from shallows.base.threads import thread_count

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
