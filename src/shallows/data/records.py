"""What every format's reader is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import numpy as np
import pyarrow as pa

from shallows.base.errors import SettingError
from shallows.base.ragged import Indices
from shallows.data.names import is_positional
from shallows.data.places import Place
from shallows.data.rejects import OnBad, Reject

Row = TypeVar("Row")
Format = Literal[
    "csv", "jsonl", "json", "text", "fasttext", "label-first", "conll", "conllu", "parquet", "workbook", "folder"
]
Quoting = Literal["quoted", "backslash", "single", "single-backslash", "none"]

BATCH_ROWS = 8192
BATCH_BYTES = 4 << 20

_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. None leaves it to be detected.

    A row that holds one of the `expected` column names is a header. `labelled` rules out plain text.
    `merge_splits` lets training and test files be read as one.
    `on_bad` is told of each bad record, which is then skipped.
    """

    encoding: str | None = None
    delimiter: str | None = None
    quoting: Quoting | None = None
    header: bool | None = None
    format: Format | None = None
    merge_splits: bool = False
    expected: tuple[str, ...] = ()
    labelled: bool = False
    on_bad: OnBad | None = None

    @property
    def expects_no_header(self) -> bool:
        """A model that was trained on a file without a header expects more of them."""
        return any(map(is_positional, self.expected))

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter))
            if len(self.delimiter) != 1 or self.delimiter in '"\r\n':
                raise SettingError(
                    f"--delimiter {self.delimiter!r} cannot separate fields. Give one character, or tab."
                )
        if self.quoting not in (None, *get_args(Quoting)):
            raise SettingError(f"--quoting {self.quoting!r} is unknown. Choose from {', '.join(get_args(Quoting))}.")
        if self.format not in (None, *get_args(Format)):
            raise SettingError(f"The format {self.format!r} is unknown. Choose from {', '.join(get_args(Format))}.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError) as error:
            raise SettingError(f"--encoding {self.encoding!r} is unknown. Try utf-8, utf-16 or cp1252.") from error


class Records(NamedTuple):
    """`lines` is where each record begins in its source: a line or a row, counted from 1."""

    table: pa.Table
    lines: Indices


@dataclass(frozen=True, eq=False)
class Source:
    """One input: a file or a folder of documents at `place`, or else a stream or a frame in `content`.

    `partition` is the columns that its folders imply. `in_class_folder` says that they are meant as its label.
    """

    name: str
    options: ReadOptions
    place: Place | None = None
    content: Any = None
    partition: Mapping[str, str] = field(default_factory=dict)
    in_class_folder: bool = False

    def reject(self, line: int, problem: str, advice: str, raw: str) -> None:
        """Stop at a bad record, unless the caller asked to hear of them and go on."""
        reject = Reject(self.name, line, f"{problem}.", raw)
        if self.options.on_bad is None:
            raise reject.as_error(advice)
        self.options.on_bad(reject)


def in_batches(rows: Iterable[tuple[int, Row]], size_of: Callable[[Row], int]) -> Iterator[tuple[list[Row], Indices]]:
    """Numbered rows, gathered into batches that are bounded in both count and size."""
    batch: list[Row] = []
    lines: list[int] = []
    size = 0
    for line, row in rows:
        batch.append(row)
        lines.append(line)
        size += size_of(row)
        if size >= BATCH_BYTES or len(batch) == BATCH_ROWS:
            yield batch, np.array(lines, np.int64)
            batch, lines, size = [], [], 0
    if batch:
        yield batch, np.array(lines, np.int64)
