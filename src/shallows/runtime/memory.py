"""Refusing an allocation before the operating system kills the process for it, and giving back what is free."""

from contextlib import suppress
from pathlib import Path

from shallows.errors import TrainingError

_NEVER_CHECKED = 64 << 20
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_memory() -> int:
    import psutil

    available = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # Not in a container, or in one whose limit reads "max".
        available = min(available, int(_CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    return available


def require_memory(size: int, purpose: str, advice: str) -> None:
    if size > _NEVER_CHECKED and size > 0.8 * (available := available_memory()):
        raise TrainingError(
            f"{purpose} needs {size / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB is free. {advice}"
        )


def release_free_memory() -> None:
    """Allocators keep what was freed in small pieces, which the large arrays of the next stage cannot reuse."""
    import pyarrow as pa

    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()
