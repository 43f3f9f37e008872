"""One temporary copy of a large file, whose pages all the processes that open it share. For POSIX systems only."""

import fcntl
import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_CHUNK_BYTES = 1 << 20


def shared_copy(file: BinaryIO, status: os.stat_result) -> mmap.mmap:
    """A temporary copy that nothing writes to again. Each process that maps it holds a shared lock on it."""
    folder = _private_folder()
    version = f"{status.st_dev}-{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    with _alone_in(folder):
        _remove_unused(folder)
        path = folder / version
        if not path.exists():
            try:
                with path.open("xb") as copy:
                    shutil.copyfileobj(file, copy, _CHUNK_BYTES)
            except BaseException:
                path.unlink(missing_ok=True)
                raise
        held = os.open(path, os.O_RDONLY)
        fcntl.flock(held, fcntl.LOCK_SH)

    def release() -> None:
        fcntl.flock(held, fcntl.LOCK_UN)
        os.close(held)
        _remove_unused(folder)

    mapped = mmap.mmap(held, 0, access=mmap.ACCESS_READ)
    weakref.finalize(mapped, release)
    return mapped


def _private_folder() -> Path:
    folder = Path(tempfile.gettempdir()) / f"shallows-models-{os.getuid()}"
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is open to other users")
    return folder


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """So that processes which start together make one copy."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child forked meanwhile would keep it past our close.
        os.close(descriptor)


def _remove_unused(folder: Path) -> None:
    """Also those of killed processes. Removing one too soon harms nobody: what is mapped stays readable."""
    for path in folder.glob("*"):
        with suppress(OSError), path.open("rb") as copy:
            fcntl.flock(copy, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()
