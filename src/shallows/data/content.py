"""A source's bytes, unpacked. The first bytes say how, so a pipe is read as a file is."""

import io
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from shallows.base.compression import compression_in, decompressed, extension_of, reporting_damage
from shallows.base.errors import DataError
from shallows.base.files import reporting_failure
from shallows.data import limits
from shallows.data.places import Place
from shallows.data.records import Format, Source

HEAD_BYTES = 1 << 20
_PARQUET, _ZIP, _OLD_WORKBOOK = b"PAR1\x15", b"PK\3\4", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_BINARY_FORMATS: dict[str, Format] = dict.fromkeys((".parquet", ".pq", ".parq"), "parquet")
_BINARY_FORMATS |= dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook")


@dataclass(frozen=True)
class Content:
    """`head` is the opening of `stream`. Parquet and workbooks have a `format`, and their stream can seek.

    The head of a `live` pipe is only what has come so far. Any other is HEAD_BYTES long, or all that there is.
    """

    source: Source
    stream: Any
    head: bytes
    extension: str
    format: Format | None = None
    live: bool = False


@contextmanager
def open_content(source: Source, is_enough: Callable[[bytes], bool]) -> Iterator[Content]:
    """`is_enough` says whether the first bytes of a pipe can be answered without waiting for more."""
    with ExitStack() as stack:
        file = stack.enter_context(source.place.open()) if source.place else source.content
        seeks = bool(source.place and source.place.is_file())
        if not seeks:
            _widen(file)
        # Below any buffer of the file's own: Python aborts at exit if a thread still waits on that of standard input.
        packed = _Reporting(getattr(file, "raw", file), source.name)
        head, live = _head_of(packed, (lambda _: False) if seeks else is_enough)
        packed.unread(head)
        stream = io.BufferedReader(packed, HEAD_BYTES)
        if compression := compression_in(head):
            unpacked = _Reporting(decompressed(stream, compression), source.name, compression, packed)
            stream, seeks = io.BufferedReader(unpacked, HEAD_BYTES), False
        content = Content(source, stream, stream.peek(), extension_of(source.name), live=live)
        binary = _binary_format(content)
        if binary or content.head.startswith(_ZIP):
            file = file if seeks else stack.enter_context(_copied(stream))
            file.seek(0)
            content = replace(content, stream=file, format=binary)
        yield _unzipped(content, stack) if content.head.startswith(_ZIP) else content


@contextmanager
def rereadable(source: Source) -> Iterator[Source]:
    """The source itself, or for a pipe a temporary copy."""
    if not is_pipe(source):
        yield source
        return
    with ExitStack() as stack:
        copy = stack.enter_context(
            _copied(stack.enter_context(source.place.open()) if source.place else source.content)
        )
        yield replace(source, place=Place.parse(copy.name), content=None)


def is_pipe(source: Source) -> bool:
    """Whether reading it uses it up."""
    return not source.place.is_file() and not source.place.is_folder() if source.place else is_stream(source)


def is_stream(source: Source) -> bool:
    return isinstance(source.content, io.IOBase)


def _head_of(stream: "_Reporting", is_enough: Callable[[bytes], bool]) -> tuple[bytearray, bool]:
    """With whether it was cut short as enough. That is asked once, when the first line is whole."""
    head, asked = bytearray(), False
    while len(head) < HEAD_BYTES and (more := stream.read(HEAD_BYTES - len(head))):
        head += more
        if b"\n" in more and not asked:
            asked = True
            if is_enough(bytes(head)):
                return head, True
    return head, False


def _binary_format(content: Content) -> Format | None:
    given = content.source.options.format
    if given or not content.head:
        return given if content.head and given in ("parquet", "workbook") else None
    if content.head.startswith((_PARQUET, _OLD_WORKBOOK)):
        return "parquet" if content.head.startswith(_PARQUET) else "workbook"
    return _BINARY_FORMATS.get(content.extension)


def _unzipped(content: Content, stack: ExitStack) -> Content:
    """A zip file is a workbook, or an archive of one file."""
    source = content.source
    with reporting_damage(source.name, "workbook" if content.format == "workbook" else "zip"):
        archive = stack.enter_context(zipfile.ZipFile(content.stream))
    members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
    packed, unpacked = sum(m.compress_size for m in members), sum(m.file_size for m in members)
    limits.require_plausible_expansion(source.name, packed, unpacked)
    if _WORKBOOK_MEMBERS & set(archive.namelist()):
        return replace(content, format="workbook")
    if content.format == "workbook":
        raise DataError(f"{source.name}: truncated or damaged workbook (it holds no sheets). Save it again.")
    if len(members) != 1:
        raise DataError(f"{source.name}: the archive holds {len(members)} files. Unpack it, and name one.")
    try:
        with reporting_damage(source.name, "zip"):
            member = _Reporting(stack.enter_context(archive.open(members[0])), source.name, "zip")
    except RuntimeError as error:  # It has a password, or a method that Python lacks.
        raise DataError(f"{source.name}: cannot open the archive ({error}). Unpack it first.") from error
    stream = io.BufferedReader(member, HEAD_BYTES)
    inner = Content(source, stream, stream.peek(), extension_of(members[0].filename))
    binary = _binary_format(inner)
    return replace(inner, stream=stack.enter_context(_copied(stream)), format=binary) if binary else inner


@contextmanager
def _copied(stream: Any) -> Iterator[Any]:
    """Not a NamedTemporaryFile, which Windows does not let us open a second time."""
    with ExitStack() as stack:
        with reporting_failure(gettempdir()):
            folder = stack.enter_context(TemporaryDirectory(prefix="shallows-"))
            copy = stack.enter_context(Path(folder, "copy").open("w+b"))
            shutil.copyfileobj(stream, copy, HEAD_BYTES)
            copy.seek(0)
        yield copy


class _Reporting(io.RawIOBase):
    """A stream whose failures are ours. One that unpacks `packed` may not grow without bound."""

    def __init__(self, stream: Any, name: str, kind: str | None = None, packed: "_Reporting | None" = None) -> None:
        self._stream, self._name, self._kind, self._packed = stream, name, kind, packed
        self.bytes_read, self._unread, self._ended = 0, bytearray(), False

    def unread(self, data: bytearray) -> None:
        self._unread = data.copy()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._unread or self._ended:  # A terminal would wait for more after its end.
            size = min(len(buffer), len(self._unread))
            buffer[:size], self._unread = self._unread[:size], self._unread[size:]
            return size
        with reporting_damage(self._name, self._kind):
            size = int(self._stream.readinto(buffer))
        self._ended = not size
        self.bytes_read += size
        if self._packed is not None:
            limits.require_plausible_expansion(self._name, self._packed.bytes_read, self.bytes_read)
        return size


def _widen(pipe: Any) -> None:
    """A read takes what the pipe holds, so that a lone line is answered at once. Linux lets it hold a whole block."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, HEAD_BYTES)
