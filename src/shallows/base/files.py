"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from shallows.base.errors import OutputError, ShallowsError

StrPath = str | os.PathLike[str]


@contextmanager
def reporting_failure(target: StrPath) -> Iterator[None]:
    try:
        yield
    except (ShallowsError, BrokenPipeError):
        raise
    except OSError as error:
        raise OutputError(
            f"{target}: cannot write it ({error.strerror or error}). "
            "Check the path, its permissions and the free space; what was there is unchanged."
        ) from error


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Write beside `path`, then rename over it: processes that map the old file keep reading it."""
    given = Path(path)
    with reporting_failure(path):
        if given.exists() and not given.is_file() and not given.is_dir():  # A device or a pipe.
            with given.open("wb") as file:
                yield file
            return
        target = given.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.partial")
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            with suppress(FileNotFoundError):
                draft.unlink()


def write_file(path: StrPath, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def require_writable(folder: StrPath) -> None:
    """Fail now, not after minutes of training, if results cannot go in `folder`."""
    nearest = next(path for path in (Path(folder).resolve() / "_").parents if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise OutputError(f"{folder}: cannot write there, as {nearest} is not a writable folder. Choose another.")
