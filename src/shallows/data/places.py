"""Files on this machine, or on any file system that PyArrow reaches."""

import os
import posixpath
import re
import secrets
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

import pyarrow as pa
from pyarrow import fs

from shallows.base.compression import reporting_damage
from shallows.base.errors import SettingError
from shallows.base.files import StrPath, replacing, reporting_failure

# Not `urlsplit`: in a pattern, ? and # belong to the path, and a secret may hold a slash.
_URI = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]+://)(?P<credentials>[^/:@]*:(?!\d+/)[^@]*@)?"
    r"(?P<host>[^/?]*)(?P<path>.*?)(?P<query>\?\w+=.*)?",
    re.DOTALL,
)
_WILDCARD = re.compile(r"[*?[]")
_SAMPLED_BYTES = 1 << 16


def without_secrets(name: StrPath) -> str:
    """A path or URI for messages. Credentials stand before the host, or in the query."""
    uri = _URI.fullmatch(os.fspath(name))
    return uri.expand(r"\g<scheme>\g<host>\g<path>") if uri else os.fspath(name)


@dataclass(frozen=True)
class Place:
    """`path` is absolute, so that it means the same to a worker elsewhere. `name` is for messages."""

    filesystem: Any
    path: str
    name: str

    @staticmethod
    def parse(given: StrPath) -> "Place":
        uri, name = _URI.fullmatch(os.fspath(given)), without_secrets(given)
        if not uri:
            return Place(fs.LocalFileSystem(), Path(os.path.abspath(name)).as_posix(), name)  # noqa: PTH100
        credentials, path = quote(uri["credentials"] or "", safe=":@%"), quote(unquote(uri["path"]))
        address = uri["scheme"] + credentials + uri["host"] + path + (uri["query"] or "")
        try:
            filesystem, path = fs.FileSystem.from_uri(address)
        except (pa.ArrowException, OSError) as error:
            reason = str(error).replace(address, name)
            raise SettingError(f"{name}: PyArrow cannot reach it ({reason}). Check the address.") from None
        return Place(filesystem, path.rstrip("/"), name)

    def __truediv__(self, child: str) -> "Place":
        return Place(self.filesystem, posixpath.join(self.path, child), posixpath.join(self.name, child))

    @property
    def basename(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def identity(self) -> tuple[str, str]:
        """Equal for two names of one file."""
        return self.filesystem.type_name, os.path.realpath(self.path) if self.is_local else self.path

    def exists(self) -> bool:
        return os.path.exists(self.path) if self.is_local else self._type() != fs.FileType.NotFound  # noqa: PTH110

    def is_folder(self) -> bool:
        return os.path.isdir(self.path) if self.is_local else self._type() == fs.FileType.Directory  # noqa: PTH112

    def is_file(self) -> bool:
        """False for a named pipe, which can be read only once."""
        return os.path.isfile(self.path) if self.is_local else self._type() == fs.FileType.File  # noqa: PTH113

    def _type(self) -> Any:
        return self.filesystem.get_file_info(self.path).type

    def files(self) -> list["Place"]:
        """Every file below this folder, in order."""
        return sorted((file for folder in self._folders() for file in folder._listing()[0]), key=lambda f: f.path)

    def matches(self) -> list["Place"]:
        """The files that this name selects as a shell's pattern, in order."""
        typed = self.name.rstrip("/").split("/")
        plain = next((place for place, segment in enumerate(typed) if _WILDCARD.search(segment)), None)
        if plain is None:
            return []
        path, *pattern = self.path.rsplit("/", len(typed) - plain)
        root = Place(self.filesystem, path or "/", "".join(f"{segment}/" for segment in typed[:plain]))
        return sorted(root._select(pattern), key=lambda file: file.path)

    def _select(self, pattern: Sequence[str]) -> list["Place"]:
        first, *rest = pattern
        if first == "**":
            folders = [folder for folder in self._folders() if "/." not in folder.path[len(self.path) :]]
            return [file for folder in folders for file in folder._select(rest or ["*"])]
        files, folders = self._listing()
        chosen = [child for child in (folders if rest else files) if fnmatchcase(child.basename, first)]
        chosen = [child for child in chosen if first.startswith(".") or not child.basename.startswith(".")]
        return [file for folder in chosen for file in folder._select(rest)] if rest else chosen

    def _folders(self, above: tuple[Any, ...] = ()) -> Iterator["Place"]:
        """This folder and all below it. `above` stops a link that leads in a circle."""
        if self.identity not in above:
            yield self
            for folder in self._listing()[1]:
                yield from folder._folders((*above, self.identity))

    def _listing(self) -> tuple[list["Place"], list["Place"]]:
        """The files and the folders directly inside."""
        with reporting_damage(self.name, None):
            if self.is_local:  # PyArrow cannot list names that are not UTF-8.
                entries = os.scandir(self.path) if self.is_folder() else ()
                found = [(entry.name, entry.is_file(), entry.is_dir()) for entry in entries]
            else:
                infos = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
                found = [(info.base_name, info.is_file, not info.is_file) for info in infos]
        files = [self / name for name, is_file, _ in found if is_file]
        return files, [self / name for name, _, is_folder in found if is_folder]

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
