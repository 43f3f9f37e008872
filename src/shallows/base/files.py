"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from shallows.base.addresses import StrPath as StrPath
from shallows.base.addresses import is_uri
from shallows.base.errors import OutputError, ShallowsError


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
    """Write beside `path`, then rename over it. The new file has the old one's permissions throughout."""
    _require_local(path)
    given = Path(path)
    with reporting_failure(path):
        if given.exists() and not given.is_file() and not given.is_dir():  # A device or a pipe.
            with given.open("wb") as file:
                yield file
            return
        target = given.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name[:64]}.{os.urandom(4).hex()}.partial")
        old = target.stat() if target.is_file() else None
        try:
            with open(draft, "xb", opener=partial(os.open, mode=0o600 if old else 0o666)) as file:
                if old:
                    _inherit_access(draft, old)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            with suppress(FileNotFoundError):
                draft.unlink()


def _inherit_access(draft: Path, old: os.stat_result) -> None:
    """Only root may give a file away, and only a member may give it to a group. Some file systems have no modes."""
    new = draft.stat()
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with suppress(OSError):
                os.chown(draft, owner, group)
    rights = old.st_mode & 0o777
    if draft.stat().st_gid != old.st_gid:  # Our group gets no more than everybody had.
        rights &= 0o707 | rights << 3
    with suppress(OSError):
        draft.chmod(rights)


def write_file(path: StrPath, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def require_writable(folder: StrPath) -> None:
    """Fail now, not after minutes of training, if results cannot go in `folder`."""
    _require_local(folder)
    nearest = next(path for path in (Path(folder).resolve() / "_").parents if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise OutputError(f"{folder}: cannot write there, as {nearest} is not a writable folder. Choose another.")


def _require_local(path: StrPath) -> None:
    """A URI would become a folder here, with its credentials in the name."""
    if is_uri(path):
        raise OutputError(f"{path}: only predict and embed write to a URI. Name a local path, and copy it there.")
