"""Text in any encoding, as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from shallows.base.arrow import Flags, spans
from shallows.base.errors import DataError
from shallows.base.ragged import Indices
from shallows.data import limits
from shallows.data.content import HEAD_BYTES, Content

BLOCK_BYTES = 1 << 20
_OPENING_CHARACTERS = HEAD_BYTES // 4
_SOUND_CHARACTERS_FOR_A_STRAY_BYTE = 4  # Other encodings form a UTF-8 character by chance far less often.
# Text holds these (DOS's end-of-file mark, terminal colours), but to chardet a few of them mean a binary file.
_HARMLESS_CONTROLS = bytes.maketrans(b"\x1a\x1b", b"  ")


@dataclass(frozen=True, eq=False)
class Lines:
    """Lines that each end with a newline. `first` is the number of line 0. Nothing has yet checked the bytes."""

    source: str
    first: int
    data: bytes

    @cached_property
    def bounds(self) -> Indices:
        return np.append(0, np.flatnonzero(self._line_feeds()) + 1)

    @cached_property
    def _count(self) -> int:
        """Far quicker than `bounds`, which the thread that cuts the blocks should not wait for."""
        return int(np.count_nonzero(self._line_feeds()))

    def _line_feeds(self) -> Flags:
        return np.equal(np.frombuffer(self.data, np.uint8), ord("\n"))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> bytes:
        return self.data[self.bounds[index] : self.bounds[index + 1] - 1]

    def in_runs_of(self, count: int) -> Iterator["Lines"]:
        if 0 < len(self) <= count:
            yield self
            return
        for start in range(0, len(self), count):
            stop = min(start + count, len(self))
            yield Lines(self.source, self.first + start, self.data[self.bounds[start] : self.bounds[stop]])

    def text(self) -> str:
        try:
            return self.data.decode()
        except UnicodeDecodeError as error:
            raise _undecodable(self.source, self.first, error, "utf-8") from error


class TextStream:
    """`head` is the opening lines, to detect a format on. That of a `live` pipe grows as its blocks are read."""

    def __init__(self, content: Content) -> None:
        self.source, self.extension, self.live = content.source, content.extension, content.live
        # JSON is UTF-8 by its standard, so where bad records are set aside, a stray byte is one of those.
        is_lenient_json = self.source.options.on_bad and content.head.lstrip(codecs.BOM_UTF8).startswith(b'{"')
        given = self.source.options.encoding or ("utf-8" if is_lenient_json or self.live else None)
        self.encoding = given or detect_encoding(content.head, self.source.name)
        chunks: Iterator[bytes] = iter(lambda: content.stream.read1(BLOCK_BYTES), b"")
        if codecs.lookup(self.encoding).name not in ("utf-8", "utf-8-sig"):
            chunks = self._transcoded(chunks)
        self._rest = self._whole_lines(chunks)
        self._opening: list[Lines] = []
        self.head = ""
        self.widen(1 if self.live else _OPENING_CHARACTERS)

    def widen(self, size: int = _OPENING_CHARACTERS) -> str:
        """Wait for a longer head. A pipe's first may be a single line, so that it is answered at once."""
        while len(self.head) < size and (block := next(self._rest, None)) is not None:
            self._opening.append(block)
            self.head += block.data.decode(errors="replace")
        return self.head

    def blocks(self) -> Iterator[Lines]:
        yield from self._opening
        for block in self._rest:
            if len(self.head) < _OPENING_CHARACTERS:
                self.head += block.data.decode(errors="replace")
            yield block

    def __iter__(self) -> Iterator[str]:
        return map(Lines.text, self.blocks())

    def numbered(self) -> Iterator[tuple[int, list[str]]]:
        """Each block's lines, after the number of the first."""
        return ((block.first, split_lines(block.text())) for block in self.blocks())

    def _transcoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        decoder, line = codecs.getincrementaldecoder(self.encoding)(), 1
        for chunk in chain(chunks, [b""]):
            try:
                text = decoder.decode(chunk, final=not chunk)
                yield text.encode()
            except UnicodeError as error:
                raise _undecodable(self.source.name, line, error, self.encoding) from error
            line += text.count("\n")

    def _whole_lines(self, chunks: Iterator[bytes]) -> Iterator[Lines]:
        longest = limits.LARGEST_JSON_DOCUMENT if self.extension == ".json" else limits.LONGEST_LINE
        first, size, unfinished, ends_with_returns = 1, 0, list[bytes](), False
        for chunk in chunks:
            if first == 1:  # Only a file with no line feeds ends its lines with carriage returns.
                ends_with_returns = b"\n" not in chunk and b"\r" in chunk[:-1]
            if ends_with_returns:
                chunk = chunk.replace(b"\r", b"\n")
            cut = chunk.rfind(b"\n") + 1
            if size + (chunk.find(b"\n") if cut else len(chunk)) > longest:
                raise DataError(
                    f"{self.source.name}, line {first}: the line is past the limit of {longest:,} bytes. "
                    "Put each record on a line of its own."
                )
            if cut:
                yield (lines := self._lines(first, [*unfinished, memoryview(chunk)[:cut]]))
                first, size, unfinished = first + len(lines), 0, []
            unfinished.append(chunk[cut:])
            size += len(chunk) - cut
        if size and (last := self._lines(first, [*unfinished, b"\n"])).data != b"\n":
            yield last

    def _lines(self, first: int, pieces: list[bytes | memoryview]) -> Lines:
        data = b"".join(pieces)
        return Lines(self.source.name, first, data.removeprefix(codecs.BOM_UTF8) if first == 1 else data)


def split_lines(text: str) -> list[str]:
    """Lines without their ends. Unlike `splitlines`, it leaves form feeds and the like in the text."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def is_utf8(data: bytes) -> bool:
    try:
        spans(data, np.array([0, len(data)], np.int64)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _is_damaged_utf8(head: bytes) -> bool:
    """Reading it as another encoding would garble every sound character, to accept a few stray bytes."""
    text = head.decode(errors="ignore")
    sound, stray = len(text) - len(text.encode("ascii", "ignore")), len(head) - len(text.encode())
    return sound > _SOUND_CHARACTERS_FOR_A_STRAY_BYTE * stray


def detect_encoding(head: bytes, name: str) -> str:
    if b"\0" not in head and is_utf8(head[: head.rfind(b"\n") + 1 or None] if len(head) == HEAD_BYTES else head):
        return "utf-8"
    if b"\0" not in head and _is_damaged_utf8(head):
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


def _undecodable(source: str, line: int, error: UnicodeError, encoding: str) -> DataError:
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].count(b"\n")
    return DataError(
        f"{source}, line {line}: the text is not valid {encoding}. "
        "Name the file's encoding with --encoding, or save it as UTF-8."
    )
