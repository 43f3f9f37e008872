"""Files on this machine, or on any file system that PyArrow reaches."""

import fnmatch
import glob
import os
import posixpath
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import fs

from shallows.base.errors import DataError, SettingError
from shallows.base.files import replacing, reporting_failure
from shallows.data.streams import reporting_damage

_URI = re.compile(r"[a-z][a-z0-9+.-]+://")
_WILDCARD = re.compile(r"[*?[]")
_SAMPLED_BYTES = 1 << 16


@dataclass(frozen=True)
class Place:
    """`path` is absolute, so that it means the same to a worker elsewhere. `name` is for messages."""

    filesystem: Any
    path: str
    name: str

    @staticmethod
    def parse(name: str) -> "Place":
        if not _URI.match(name):
            return Place(fs.LocalFileSystem(), Path(os.path.abspath(name)).as_posix(), name)  # noqa: PTH100
        try:
            filesystem, path = fs.FileSystem.from_uri(name)
        except (pa.ArrowException, OSError) as error:
            raise SettingError(f"{name}: PyArrow cannot reach it ({error}). Check the address.") from error
        return Place(filesystem, path.rstrip("/"), name.partition("?")[0])  # The query may hold secrets.

    def __truediv__(self, child: str) -> "Place":
        return Place(self.filesystem, posixpath.join(self.path, child), posixpath.join(self.name, child))

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def identity(self) -> tuple[str, str]:
        """Equal for two names of one file."""
        return self.filesystem.type_name, os.path.realpath(self.path) if self.is_local else self.path

    def exists(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type == fs.FileType.Directory)

    def files(self, *, recursive: bool = True) -> list["Place"]:
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=recursive))
        paths = sorted(info.path for info in found if info.type == fs.FileType.File)
        return [self / posixpath.relpath(path, self.path) for path in paths]

    def open(self) -> BinaryIO:
        with reporting_damage(self.name, None):
            return Path(self.path).open("rb") if self.is_local else self.filesystem.open_input_file(self.path)

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def fingerprint(self) -> list[int | None]:
        """Size, time and a checksum of both ends: enough to notice a change without reading a corpus again."""
        info = self.filesystem.get_file_info(self.path)
        with self.open() as file:
            head = file.read(_SAMPLED_BYTES)
            file.seek(max(info.size - _SAMPLED_BYTES, 0))
            return [info.size, info.mtime_ns, zlib.crc32(head + file.read())]

    @contextmanager
    def replacing(self) -> Iterator[BinaryIO]:
        """Write a file that appears only once whole."""
        if self.is_local:
            with replacing(self.path) as file:
                yield file
            return
        folder, name = posixpath.split(self.path)
        draft = f"{folder}/.{name[:64]}.{secrets.token_hex(4)}.partial"
        with reporting_failure(self.name):
            self.filesystem.create_dir(folder)
            try:
                with self.filesystem.open_output_stream(draft, compression=None) as file:
                    yield file
                self.filesystem.move(draft, self.path)
            finally:
                replace(self, path=draft).delete()

    def write(self, content: bytes) -> None:
        with self.replacing() as file:
            file.write(content)

    def delete(self) -> None:
        with suppress(OSError):
            self.filesystem.delete_file(self.path)


@contextmanager
def copied_locally(stream: BinaryIO, name: str) -> Iterator[Place]:
    """A temporary file with the stream's content and extension, for what must be read twice or out of order."""
    with TemporaryDirectory(prefix="shallows-") as folder:
        path = Path(folder, posixpath.basename(name))
        with reporting_failure(folder), path.open("wb") as file:
            shutil.copyfileobj(stream, file, 1 << 20)
        yield Place(fs.LocalFileSystem(), path.as_posix(), name)


def find_inputs(pattern: str, out_dir: Place | None) -> list[Place]:
    """The files that a name, folder or glob stands for. A rerun must not match its own outputs."""
    with reporting_damage(pattern, None):
        matches = _matches(Place.parse(pattern))
    if not matches:
        raise DataError(f"{pattern}: there is no such file. Check the path.")
    return [place for place in matches if not (out_dir and place.path.startswith(f"{out_dir.path}/"))] or matches


def _matches(place: Place) -> list[Place]:
    if place.is_folder():
        return _visible_files(place)
    if place.exists() or (place.is_local and Path(place.path).exists()):
        return [place]
    if not _WILDCARD.search(place.path):
        return []
    if place.is_local and not _URI.match(place.name):
        names = glob.glob(place.name, recursive=True)  # noqa: PTH207
        return [Place.parse(name) for name in sorted(names) if Path(name).is_file()]
    path, name = (posixpath.dirname(_WILDCARD.split(text)[0]) for text in (place.path, place.name))
    return [
        file
        for file in _visible_files(Place(place.filesystem, path, name))
        if fnmatch.fnmatchcase(file.path, place.path.replace("**/", "*"))
        and ("**" in place.path or file.path.count("/") == place.path.count("/"))
    ]


def _visible_files(folder: Place) -> list[Place]:
    """Without hidden files, and markers such as Spark's _SUCCESS."""
    return [file for file in folder.files() if not re.search(r"/[._]", file.path[len(folder.path) :])]
