"""What a container, or a job's scheduler, allows this process: Linux's control groups, in versions 2 and 1."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_ROOT = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")


@cache
def core_quota() -> float:
    """Whole cores, rounded up; infinite if there is no quota."""
    pairs = [*_numbers("", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((math.ceil(quota / period) for quota, period in pairs if quota > 0), default=math.inf)


def memory_quota() -> float:
    limits = [*_numbers("", "memory.max"), *_numbers("memory", "memory.limit_in_bytes")]
    return min((limit for (limit,) in limits), default=math.inf)


def _numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """From this process's group and each above it. Version 2 has no `controller`, and writes no limit as "max"."""
    own = PurePosixPath()
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                own = PurePosixPath(group.lstrip("/"))
    for folder in (own, *own.parents):
        with suppress(OSError, ValueError):
            yield [int(word) for file in files for word in (_ROOT / controller / folder / file).read_text().split()]
