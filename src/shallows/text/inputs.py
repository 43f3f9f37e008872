"""Batches of inputs, laid out as Arrow's are: texts, records of several fields, and sentences of tokens.

Predicting needs no Arrow, so what does need it imports it late.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shallows.base.ragged import Indices, take_lists
from shallows.base.tasks import Form
from shallows.text.tokeniser import Tokeniser, Tokens

if TYPE_CHECKING:
    import pyarrow as pa

# A block's tokens and keys stay in cache, yet its kernels run long enough to be worth a thread.
BLOCK_BYTES = 1 << 18
ROW_BYTES = 16


class Packed(NamedTuple):
    """Text i is the UTF-8 in data[offsets[i]:offsets[i + 1]]."""

    data: NDArray[np.uint8]
    offsets: Indices


# Records as the core takes them: columns of text and columns of features, each packed or a list of strings.
Table = tuple[tuple[Any, ...], tuple[Any, ...]]


class Inputs(ABC):
    form: ClassVar[Form]

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def offsets(self) -> Indices:
        """A running total of the inputs' bytes."""

    @abstractmethod
    def slice(self, start: int, stop: int) -> Self: ...

    @abstractmethod
    def take(self, rows: Indices) -> Self: ...

    @abstractmethod
    def joined(self) -> "Texts":
        """Each input as one text, which is how a model of single texts reads it."""

    @property
    def sides(self) -> tuple["Texts", ...]:
        """Each field of text apart."""
        return (self.joined(),)

    @property
    def table(self) -> Table:
        return tuple(side.packed for side in self.sides), ()

    def shown(self) -> "Texts":
        """Each input on one line, for a reader."""
        return self.joined()

    def read_as(self, form: Form) -> "Inputs":
        """What a scorer of this form is given."""
        return self.joined() if form == "text" else self

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[Self]:
        """Consecutive slices of about `size` bytes, at least one. They depend on the inputs alone."""
        offsets = self.offsets
        if offsets[-1] - offsets[0] + ROW_BYTES * len(self) <= size:
            yield self.slice(0, len(self))
            return
        totals = offsets - offsets[0] + ROW_BYTES * np.arange(len(self) + 1)
        cuts = np.searchsorted(totals, np.arange(size, totals[-1], size)).tolist()
        for start, stop in pairwise(sorted({0, *cuts, len(self)})):
            yield self.slice(start, stop)


class Texts(Inputs):
    """From their bytes, or from a `large_string` array without nulls. `as_texts` makes them from what users pass."""

    form = "text"

    def __init__(self, content: "Packed | pa.Array") -> None:
        self.packed = content if isinstance(content, Packed) else _buffers_of(content)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __reduce__(self) -> tuple[Any, ...]:
        first, end = self.offsets[[0, -1]]  # A slice would otherwise pickle its whole parent.
        return Texts, (Packed(self.data[first:end], self.offsets - first),)

    @property
    def offsets(self) -> Indices:
        return self.packed.offsets

    @property
    def data(self) -> NDArray[np.uint8]:
        return self.packed.data

    @cached_property
    def array(self) -> "pa.Array":
        from shallows.base.arrow import spans

        return spans(*self.packed)

    def slice(self, start: int, stop: int) -> "Texts":
        return Texts(Packed(self.data, self.offsets[min(start, len(self)) : stop + 1]))

    def take(self, rows: Indices) -> "Texts":
        from shallows.base.arrow import numbers

        return Texts(self.array.take(numbers(np.asarray(rows, np.int64))))

    def joined(self) -> "Texts":
        return self

    def tokens(self, tokeniser: Tokeniser) -> Tokens:
        """Meant for a block: the result is several times the size of the text."""
        return tokeniser.split(*self.packed)

    def normalised(self) -> "Texts":
        """Each text as its tokens, every one followed by a space."""
        import pyarrow as pa

        parts = []
        for block in self.blocks():
            tokens = block.tokens(Tokeniser())
            parts.append(Texts(Packed(tokens.token_bytes, tokens.starts[tokens.offsets].astype(np.int64))).array)
        return Texts(pa.concat_arrays(parts))


def _buffers_of(array: "pa.Array") -> Packed:
    if len(array) == 0:
        return Packed(np.empty(0, np.uint8), np.zeros(1, np.int64))
    _, offsets, data = array.buffers()
    return Packed(
        np.frombuffer(data or b"", np.uint8), np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    )


class Fields(Inputs):
    """Records of some `texts`, which together are one document, and of some `features`: their cells, as written.

    `names` has the texts' names, then the features'. Without them, explanations name no field.
    """

    form: ClassVar[Form] = "text"

    def __init__(self, *texts: Texts, features: Sequence[Texts] = (), names: tuple[str, ...] = ()) -> None:
        self.texts, self.features, self.names = texts, tuple(features), names

    def __len__(self) -> int:
        return len(self.texts[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), features=self.features, names=self.names), self.texts

    @cached_property
    def offsets(self) -> Indices:
        return sum((text.offsets for text in self.texts[1:]), self.texts[0].offsets)

    @property
    def sides(self) -> tuple[Texts, ...]:
        return self.texts

    @property
    def table(self) -> Table:
        return tuple(text.packed for text in self.texts), tuple(feature.packed for feature in self.features)

    def slice(self, start: int, stop: int) -> Self:
        return self._each(lambda column: column.slice(start, stop))

    def take(self, rows: Indices) -> Self:
        return self._each(lambda column: column.take(rows))

    def _each(self, change: Callable[[Texts], Texts]) -> Self:
        return type(self)(*map(change, self.texts), features=list(map(change, self.features)), names=self.names)

    def joined(self) -> Texts:
        return self._joined

    @cached_property
    def _joined(self) -> Texts:
        from shallows.text.spilled import SPILL_BYTES, collect_texts

        if len(self.texts) == 1 or self.offsets[-1] - self.offsets[0] <= SPILL_BYTES:
            return _join(self.texts, "\n")
        return collect_texts(_join(block.texts, "\n") for block in self.blocks())

    def shown(self) -> Texts:
        return _join(self.texts + self.features, " ⇔ ")


class Pairs(Fields):
    """Two texts that may also be compared with each other."""

    form = "pair"

    @property
    def first(self) -> Texts:
        return self.texts[0]

    @property
    def second(self) -> Texts:
        return self.texts[1]


def _join(columns: tuple[Texts, ...], separator: str) -> Texts:
    if len(columns) == 1:
        return columns[0]
    import pyarrow.compute as pc

    from shallows.base.arrow import strings

    return Texts(pc.binary_join_element_wise(*(column.array for column in columns), strings([separator])[0]))


@dataclass(frozen=True, eq=False)
class Sentences(Inputs):
    """Sentence i is words[bounds[i]:bounds[i + 1]], with bounds[0] == 0."""

    form = "tokens"
    words: Texts
    bounds: Indices

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def offsets(self) -> Indices:
        return self.words.offsets[self.bounds]

    def slice(self, start: int, stop: int) -> "Sentences":
        bounds = self.bounds[start : stop + 1]
        return Sentences(self.words.slice(bounds[0], bounds[-1]), bounds - bounds[0])

    def take(self, rows: Indices) -> "Sentences":
        positions, bounds = take_lists(self.bounds, rows)
        return Sentences(self.words.take(positions), bounds)

    def joined(self) -> Texts:
        import pyarrow as pa
        import pyarrow.compute as pc

        lists = pa.LargeListArray.from_arrays(self.bounds, self.words.array)
        return Texts(pc.binary_join(lists, pa.scalar(" ", pa.large_string())))
