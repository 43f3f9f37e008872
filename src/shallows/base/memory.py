"""Large allocations: whether they fit, where they start, and giving back what is free."""

import math

import numpy as np
from numpy.typing import DTypeLike

from shallows.base.errors import TrainingError

CACHE_LINE = 64
_NEVER_CHECKED = 64 << 20


def available_memory() -> int:
    import psutil

    from shallows.base.quotas import memory_quota

    return int(min(psutil.virtual_memory().available, memory_quota() - psutil.Process().memory_info().rss))


def require_memory(size: int, purpose: str, advice: str) -> None:
    if size > _NEVER_CHECKED and size > 0.8 * (available := available_memory()):
        raise TrainingError(
            f"{purpose} needs {size / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB is free. {advice}"
        )


def release_free_memory() -> None:
    """Arrow keeps what it has freed, and NumPy cannot reuse that."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Starting on a cache line. NumPy's own arrays may not, and a row that straddles two is twice the work."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    padded = np.zeros(size + CACHE_LINE, np.uint8)
    return padded[-padded.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)
