"""A stream of bytes cut into runs of whole lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase

import numpy as np
import pyarrow as pa

from shallows.base.arrow import spans
from shallows.base.errors import DataError
from shallows.base.ragged import Indices
from shallows.data.limits import LONGEST_LINE
from shallows.data.streams import reporting_damage

CHUNK_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Lines:
    """Line i is data[bounds[i]:bounds[i + 1]], which ends with a newline. `first` is the number of line 0."""

    source: str
    first: int
    data: bytes
    bounds: Indices

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> bytes:
        return self.data[self.bounds[index] : self.bounds[index + 1] - 1]

    def is_utf8(self) -> bool:
        try:
            spans(self.data, np.array([0, len(self.data)], np.int64)).validate(full=True)
        except pa.ArrowInvalid:
            return False
        return True


def read_lines(stream: BufferedIOBase, source: str) -> Iterator[Lines]:
    first, unfinished = 1, list[bytes]()
    with reporting_damage(source, None):
        while block := stream.read1(CHUNK_BYTES) or b"\n" * any(unfinished):
            ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
            held = sum(map(len, unfinished))
            if held + (ends[0] if len(ends) else 0) > LONGEST_LINE:
                raise DataError(f"{source}, line {first}: it is past the limit of {LONGEST_LINE >> 20} MiB. Split it.")
            if len(ends):
                data = b"".join([*unfinished, memoryview(block)[: ends[-1]]])
                yield Lines(source, first, data, np.append(0, held + ends))
                first, unfinished, block = first + len(ends), [], block[ends[-1] :]
            unfinished.append(block)
