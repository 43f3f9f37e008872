"""A file's content as it was when opened. Mapping the file itself would let a later `cp` over it change or kill us."""

import os
import stat
from contextlib import suppress

import numpy as np

from shallows.base.addresses import StrPath
from shallows.base.memory import aligned_zeros

SHARED_BYTES = 256 << 20  # Past this, processes share one copy.


def snapshot(path: StrPath) -> memoryview:
    """Read-only, and starting on a cache line unless it comes from a pipe."""
    with open(path, "rb") as file:  # noqa: PTH123  Importing pathlib takes longer than reading most models.
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return memoryview(file.read())
        content = None
        if status.st_size > SHARED_BYTES and os.name == "posix":
            from shallows.base.shared_copies import shared_copy

            with suppress(OSError):  # Without temporary space, each process holds its own.
                content = memoryview(shared_copy(file, status))
        if content is None:
            content = aligned_zeros((status.st_size,), np.uint8).data
            file.seek(0)
            file.readinto(content)
        now = os.fstat(file.fileno())
        if (now.st_size, now.st_mtime_ns) != (status.st_size, status.st_mtime_ns):
            raise OSError(None, "it changed while it was being read")
    return content.toreadonly()
