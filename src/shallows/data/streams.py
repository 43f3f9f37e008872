"""A file's bytes, unpacked and decoded, as blocks of whole lines."""

import codecs
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from shallows.base.compression import COMPRESSIONS, decompressed
from shallows.base.errors import DataError
from shallows.data import limits
from shallows.data.records import Source

HEAD_BYTES = 1 << 20
# Text holds these (DOS's end-of-file mark, terminal colours), but to chardet a few of them mean a binary file.
_HARMLESS_CONTROLS = bytes.maketrans(b"\x1a\x1b", b"  ")


class TextStream:
    """`head` is the opening lines, to detect a format on. Iterating gives all the text, a block at a time."""

    def __init__(self, chunks: Iterator[bytes], source: Source, extension: str, encoding: str | None) -> None:
        self.source, self.extension = source, extension
        first = next(chunks, b"")
        self.encoding = encoding or detect_encoding(first, source.name)
        self._longest = limits.LARGEST_JSON_DOCUMENT if extension == ".json" else limits.LONGEST_LINE
        self._newline = "\n"
        self._blocks = self._whole_lines(self._decode(chain([first], chunks)))
        self.head = ""
        self.widen(1)

    def widen(self, size: int = HEAD_BYTES // 4) -> str:
        """Wait for a longer head. A pipe's first may be a single line, so that it is answered at once."""
        while len(self.head) < size and (block := next(self._blocks, None)) is not None:
            self.head += block
        return self.head

    def __iter__(self) -> Iterator[str]:
        return chain([self.head] if self.head else [], self._blocks)

    def split(self, block: str) -> list[str]:
        """A block's lines without their ends. Unlike `splitlines`, it leaves form feeds and the like in the text."""
        return block.replace("\r\n", "\n").removesuffix(self._newline).split(self._newline)

    def numbered(self) -> Iterator[tuple[int, list[str]]]:
        """Each block's lines, after the number of the first."""
        number = 1
        for block in self:
            yield number, (lines := self.split(block))
            number += len(lines)

    def _decode(self, chunks: Iterator[bytes]) -> Iterator[str]:
        name = codecs.lookup(self.encoding).name
        decoder, line = codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)(), 1
        for chunk in chain(chunks, [b""]):
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    line += error.object[: error.start].count(b"\n")
                raise DataError(
                    f"{self.source.name}, line {line}: the text is not valid {self.encoding}. "
                    "Name the file's encoding with --encoding, or save it as UTF-8."
                ) from error
            yield text.removeprefix("\ufeff") if line == 1 else text
            line += text.count("\n")

    def _whole_lines(self, texts: Iterator[str]) -> Iterator[str]:
        pending: list[str] = []
        size = lines = 0
        for text in texts:
            if lines == 0:  # Only a file with no line feeds ends its lines with carriage returns.
                self._newline = "\r" if "\n" not in text and "\r" in text[:-1] else "\n"
            cut = text.rfind(self._newline) + 1
            if size + (text.find(self._newline) if cut else len(text)) > self._longest:
                raise DataError(
                    f"{self.source.name}, line {lines + 1}: the line is past the limit of "
                    f"{self._longest:,} characters. Put each record on a line of its own."
                )
            if cut:
                lines += text.count(self._newline)
                yield "".join([*pending, text[:cut]])
                pending, size = [], 0
            pending.append(text[cut:])
            size += len(text) - cut
        if size:
            yield "".join(pending)


def detect_encoding(head: bytes, name: str) -> str:
    if head.isascii() and b"\0" not in head:
        return "utf-8"
    import chardet

    era, sample = chardet.EncodingEra.MODERN_WEB, head.translate(_HARMLESS_CONTROLS)
    found = chardet.detect(sample, prefer_superset=True, encoding_era=era, max_bytes=HEAD_BYTES)
    if found["encoding"] is None:
        raise DataError(
            f"{name}: not a text file (it looks like {found.get('mime_type') or 'binary data'}). "
            "Give it the extension of its format or, if it is text, pass --encoding."
        )
    return "utf-8" if head.isascii() and not found["encoding"].lower().startswith("utf") else found["encoding"]


@contextmanager
def open_text(place: Any, source: Source) -> Iterator[TextStream]:
    """`place` is a path, or an open binary stream, which is UTF-8 unless the options say otherwise."""
    if not isinstance(place, Path):
        read = getattr(place, "read1", place.read)
        yield TextStream(iter(lambda: read(HEAD_BYTES), b""), source, "", source.options.encoding or "utf-8")
        return
    compression = COMPRESSIONS.get(place.suffix.lower())
    with ExitStack() as stack:
        with reporting_damage(source.name, compression):
            file, inner = _unpacked(place, compression, stack)
        chunks = _chunks(file, source.name, compression, place.stat().st_size)
        yield TextStream(chunks, source, Path(inner).suffix.lower(), source.options.encoding)


@contextmanager
def reporting_damage(name: str, kind: str | None) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if kind is None or isinstance(error, PermissionError | FileNotFoundError):
            reason = getattr(error, "strerror", None) or error
            raise DataError(f"{name}: cannot read it ({reason}). Check the path and its permissions.") from error
        detail = " ".join(str(error).split()).rstrip(".")
        raise DataError(f"{name}: truncated or damaged {kind} file ({detail}). Copy or export it again.") from error


def _unpacked(path: Path, compression: str | None, stack: ExitStack) -> tuple[Any, str]:
    """The open content, and the name that it has inside."""
    file = stack.enter_context(path.open("rb"))
    if compression is None:
        return file, path.name
    if compression != "zip":
        return stack.enter_context(decompressed(file, compression)), path.stem
    archive = stack.enter_context(zipfile.ZipFile(file))
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(members) != 1:
        raise DataError(f"{path}: the archive holds {len(members)} files. Unpack it, and name one.")
    try:
        return stack.enter_context(archive.open(members[0])), members[0]
    except RuntimeError as error:  # It has a password, or a method that Python lacks.
        raise DataError(f"{path}: cannot open the archive ({error}). Unpack it first.") from error


def _chunks(file: Any, name: str, compression: str | None, packed: int) -> Iterator[bytes]:
    size = 0
    while True:
        with reporting_damage(name, compression):
            chunk = file.read(HEAD_BYTES)
        if not chunk:
            return
        size += len(chunk)
        if compression:
            limits.require_plausible_expansion(name, packed, size)
        yield chunk
