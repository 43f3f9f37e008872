"""Files on this machine, or on any file system that PyArrow reaches."""

import os
import posixpath
import re
import secrets
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import gettempdir, mkstemp
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

import pyarrow as pa

from shallows.base.addresses import is_uri, parts_of_uri, without_secrets
from shallows.base.compression import reporting_damage
from shallows.base.errors import OutputError, SettingError
from shallows.base.files import StrPath, replacing, reporting_failure

_WILDCARD = re.compile(r"[*?[]")
_OBJECT_STORE = re.compile(r"\b(s3|gcs)\b")  # There, a move is a copy, which S3 limits to 5 GiB.
_SAMPLED_BYTES = 1 << 16
_DISKS_IGNORE_CASE = sys.platform in ("win32", "darwin")


@dataclass(frozen=True)
class Place:
    """`path` is absolute, so that it means the same to a worker elsewhere. `name` is for messages.

    A local place has no `filesystem`, as PyArrow's are slow to import.
    """

    filesystem: Any
    path: str
    name: str

    @staticmethod
    def parse(given: StrPath) -> "Place":
        uri, name = parts_of_uri(os.fspath(given)), without_secrets(given)
        if not uri and is_uri(given):
            raise SettingError(f"{name}: a URI has two slashes after the colon. In Python, pass a str and not a Path.")
        if not uri:
            return Place(None, Path(os.path.abspath(given)).as_posix(), name)  # noqa: PTH100
        from pyarrow import fs

        credentials = quote(uri["credentials"][:-1], safe=":%") + "@" if uri["credentials"] else ""
        quoted = quote(unquote(uri["path"]), safe="/:")  # PyArrow knows a drive on Windows by its colon.
        address = uri["scheme"].lower() + credentials + uri["host"] + quoted + (uri["query"] or "")
        try:
            filesystem, path = fs.FileSystem.from_uri(address)
        except (pa.ArrowException, OSError) as error:
            reason = str(error).replace(address, name)
            raise SettingError(f"{name}: PyArrow cannot reach it ({reason}). Check the address.") from None
        return Place(None if filesystem.type_name == "local" else filesystem, path.rstrip("/"), name)

    def __truediv__(self, child: str) -> "Place":
        return Place(self.filesystem, posixpath.join(self.path, child), posixpath.join(self.name, child))

    @property
    def basename(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_local(self) -> bool:
        return self.filesystem is None

    @property
    def identity(self) -> tuple[Any, Any]:
        """Equal for two names of one file, however they are spelt and whatever links lead to it."""
        if not self.is_local:
            return self.filesystem.type_name, self.path
        with suppress(OSError):
            if (status := Path(self.path).stat()).st_ino:  # Some network drives number no files.
                return status.st_dev, status.st_ino
        path = os.path.realpath(self.path)
        return None, path.casefold() if _DISKS_IGNORE_CASE else path

    def lies_in(self, folder: "Place") -> bool:
        above = self.path.split("/")[:-1]
        paths = ("/".join(above[:depth]) for depth in range(len(above), 0, -1))
        return folder.identity in (replace(self, path=path).identity for path in paths)

    def exists(self) -> bool:
        return os.path.exists(self.path) if self.is_local else self._type() != "NotFound"  # noqa: PTH110

    def is_folder(self) -> bool:
        return os.path.isdir(self.path) if self.is_local else self._type() == "Directory"  # noqa: PTH112

    def is_file(self) -> bool:
        """False for a named pipe, which can be read only once."""
        return os.path.isfile(self.path) if self.is_local else self._type() == "File"  # noqa: PTH113

    def _type(self) -> str:
        return str(self.filesystem.get_file_info(self.path).type.name)

    def files(self) -> list["Place"]:
        """Every file below this folder, in order."""
        return sorted((file for folder in self._folders() for file in folder._listing()[0]), key=lambda f: f.path)

    def matches(self) -> list["Place"]:
        """The files that this name selects as a shell's pattern, in order."""
        typed = self.name.replace(os.sep, "/").rstrip("/").split("/")
        plain = next((place for place, segment in enumerate(typed) if _WILDCARD.search(segment)), None)
        if plain is None:
            return []
        path, *pattern = self.path.rsplit("/", len(typed) - plain)
        if not path or path.endswith(":"):  # The root, or on Windows that of a drive.
            path += "/"
        root = Place(self.filesystem, path, "".join(f"{segment}/" for segment in typed[:plain]))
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
                from pyarrow import fs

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
        if self.is_local:
            changed = Path(self.path).stat().st_mtime_ns
        else:
            changed = self.filesystem.get_file_info(self.path).mtime_ns
        with self.open() as file:
            head, size = file.read(_SAMPLED_BYTES), file.seek(0, os.SEEK_END)
            file.seek(max(size - _SAMPLED_BYTES, 0))
            return [size, changed, zlib.crc32(head + file.read())]

    def replacing(self) -> AbstractContextManager[BinaryIO]:
        """Write a file that appears only once whole."""
        if self.is_local:
            return replacing(self.path)
        return self._uploading() if _OBJECT_STORE.search(self.filesystem.type_name) else self._renaming()

    @contextmanager
    def _uploading(self) -> Iterator[BinaryIO]:
        """An upload is atomic, but PyArrow cannot abandon one: closing its stream publishes whatever was written."""
        from pyarrow import fs

        with reporting_failure(gettempdir()):
            descriptor, draft = mkstemp(prefix="shallows-")
            try:
                with os.fdopen(descriptor, "wb") as file:
                    yield file
            except BaseException:
                Path(draft).unlink()
                raise
        try:
            fs.copy_files(draft, self.path, fs.LocalFileSystem(), self.filesystem)
        except (pa.ArrowException, OSError) as error:
            raise OutputError(f"{self.name}: cannot upload it ({error}). The whole file is at {draft}.") from error
        Path(draft).unlink()

    @contextmanager
    def _renaming(self) -> Iterator[BinaryIO]:
        folder, name = posixpath.split(self.path)
        draft = replace(self, path=f"{folder}/.{name[:64]}.{secrets.token_hex(4)}.partial")
        with reporting_failure(self.name):
            self.filesystem.create_dir(folder)
            try:
                with self.filesystem.open_output_stream(draft.path, compression=None) as file:
                    yield file
            except BaseException:
                draft.delete()
                raise
        try:
            self.filesystem.move(draft.path, self.path)
        except (pa.ArrowException, OSError) as error:
            raise OutputError(f"{self.name}: cannot rename it ({error}). The whole file is at {draft.path}.") from error

    def write(self, content: bytes) -> None:
        with self.replacing() as file:
            file.write(content)

    def delete(self) -> None:
        with suppress(OSError):
            (os.unlink if self.is_local else self.filesystem.delete_file)(self.path)
