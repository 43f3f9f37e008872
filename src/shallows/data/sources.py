"""An input of `predict`: a file anywhere, a pipe, or standard input."""

import io
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from shallows.base.compression import COMPRESSIONS, compression_in, decompressed
from shallows.base.errors import DataError
from shallows.data.places import Place, copied_locally, find_inputs
from shallows.data.records import Format, ReadOptions
from shallows.data.streams import reporting_damage
from shallows.data.tables import detect_format

CHUNK_BYTES = 1 << 20

# A pipe has no name to tell its format by, so its first bytes do.
_PARQUET = b"PAR1\x15"
_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{[ \t]*"[^\n]*?"[ \t]*:')
_NOT_UTF8_LINES = re.compile(rb"(\xef\xbb\xbf)?\s*\[|.{0,3}\0", re.DOTALL)


@dataclass(frozen=True)
class Source:
    """`place` is None for standard input."""

    place: Place | None
    options: ReadOptions

    @property
    def name(self) -> str:
        return self.place.name if self.place else "standard input"

    @property
    def is_file(self) -> bool:
        return self.place is not None and (not self.place.is_local or Path(self.place.path).is_file())

    @property
    def extension(self) -> str:
        """In lower case, and before any that names a compression."""
        path = PurePosixPath(self.name.lower())
        return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix

    @contextmanager
    def opened(self) -> Iterator["Opened"]:
        """A remote file is copied to this machine first, as is Parquet from a pipe."""
        with ExitStack() as stack:
            stream, place = self._unpacked(stack), self.place
            if not self.is_file and (self.options.format == "parquet" or _head(stream).startswith(_PARQUET)):
                place = stack.enter_context(copied_locally(stream, "input.parquet"))
            elif not self.is_file:
                place = None
            elif place and not place.is_local:
                place = stack.enter_context(copied_locally(stack.enter_context(place.open()), place.name))
                stream = replace(self, place=place)._unpacked(stack)
            try:
                yield Opened(self, stream, Path(place.path) if place else None)
            except DataError as error:  # The reader knows a file by its path, which may be that of a copy.
                if place is None or place.path not in str(error):
                    raise
                raise DataError(str(error).replace(place.path, self.name)) from error

    @contextmanager
    def rereadable(self) -> Iterator["Source"]:
        if self.is_file:
            yield self
            return
        with ExitStack() as stack:
            stream = self._unpacked(stack)
            name = "input.parquet" if _head(stream).startswith(_PARQUET) else "input"
            copy = stack.enter_context(copied_locally(stream, name))
            yield replace(self, place=replace(copy, name=self.name))

    def _unpacked(self, stack: ExitStack) -> Any:
        # A buffer of our own: Python aborts at exit if a thread is still waiting on that of standard input.
        file = self.place.open() if self.place else io.BufferedReader(_Named(sys.stdin.buffer, self.name))
        if self.is_file:
            stack.enter_context(file)
        else:
            _widen(self.place and file)
        if self.place and not self.place.is_local:
            return file
        with reporting_damage(self.name, None):
            packing = compression_in(_head(file))
        return io.BufferedReader(_Named(decompressed(file, packing), self.name, packing)) if packing else file


@dataclass(frozen=True)
class Opened:
    """`stream` is the content, decompressed. `path` is the file as it was saved, or None for a pipe."""

    source: Source
    stream: Any
    path: Path | None

    @cached_property
    def is_json_lines(self) -> bool:
        """In UTF-8, that is. The reader decodes any other."""
        options, head = self.source.options, _head(self.stream)
        if "é".encode(options.encoding or "utf-8", "replace")[-2:] != "é".encode() or _NOT_UTF8_LINES.match(head):
            return False
        if head.startswith((b"PK\3\4", _PARQUET)):
            return False
        if options.format or self.source.extension in (".jsonl", ".ndjson"):
            return options.format in (None, "jsonl")
        return bool(_OBJECT.match(head)) and (self.path is None or self.format == "jsonl")

    @cached_property
    def format(self) -> Format | None:
        return detect_format(self.path, self.source.options) if self.path else self.source.options.format


def find_sources(patterns: Sequence[str], out_dir: Place | None, options: ReadOptions) -> list[Source]:
    sources: dict[Any, Source] = {}
    for pattern in patterns or ["-"]:
        for place in [None] if pattern == "-" else find_inputs(pattern, out_dir):
            sources.setdefault(place and place.identity, Source(place, options))
    return list(sources.values())


class _Named(io.RawIOBase):
    """A stream with a name for messages, whose failures are ours."""

    def __init__(self, stream: Any, name: str, packing: str | None = None) -> None:
        self._stream, self.name, self._packing = getattr(stream, "raw", stream), name, packing

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reporting_damage(self.name, self._packing):
            return int(self._stream.readinto(buffer))


def _head(stream: Any) -> bytes:
    return bytes(stream.peek(CHUNK_BYTES))


def _widen(pipe: Any) -> None:
    """A read takes what the pipe holds, so that a lone line is answered at once. Linux lets it hold a chunk."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe or sys.stdin, fcntl.F_SETPIPE_SZ, CHUNK_BYTES)
