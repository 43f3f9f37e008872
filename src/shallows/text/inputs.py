"""Batches of inputs, held as Arrow buffers: texts, records of several fields, and sentences of tokens."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.base.arrow import numbers, spans, strings
from shallows.base.ragged import Indices, take_lists
from shallows.base.tasks import Form
from shallows.text.tokeniser import Tokeniser, Tokens

Value = TypeVar("Value")

# A block's tokens and keys stay in cache, yet its kernels run long enough to be worth a thread.
BLOCK_BYTES = 1 << 18
ROW_BYTES = 16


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


@dataclass(frozen=True, eq=False)
class Texts(Inputs):
    """A `large_string` array without nulls. `conversion.as_inputs` makes one from what users pass."""

    form = "text"
    array: pa.Array
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.array)

    def __reduce__(self) -> tuple[Any, ...]:
        return Texts, (pa.concat_arrays([self.array]),)  # A slice would pickle its whole parent.

    @cached_property
    def offsets(self) -> Indices:
        if len(self) == 0:
            return np.zeros(1, np.int64)
        return np.frombuffer(self.array.buffers()[1], np.int64, len(self) + 1, 8 * self.array.offset)

    @property
    def data(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.array.buffers()[2] or b"", np.uint8)

    def slice(self, start: int, stop: int) -> "Texts":
        return Texts(self.array.slice(start, stop - start))

    def take(self, rows: Indices) -> "Texts":
        return Texts(self.array.take(numbers(np.asarray(rows, np.int64))))

    def joined(self) -> "Texts":
        return self

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute once for this batch, so that the members of a blend share the work."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]  # type: ignore[no-any-return]

    def tokens(self, tokeniser: Tokeniser) -> Tokens:
        """Meant for a block: the result is kept, and is several times the size of the text."""
        return self.remember(tokeniser, lambda: tokeniser.split(self.data, self.offsets))

    def normalised(self) -> "Texts":
        """Each text as its tokens, every one followed by a space."""
        parts = []
        for block in self.blocks():
            tokens = block.tokens(Tokeniser())
            parts.append(spans(tokens.token_bytes.copy(), tokens.starts[tokens.offsets]))
        return Texts(pa.concat_arrays(parts))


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
    import pyarrow.compute as pc

    if len(columns) == 1:
        return columns[0]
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
        import pyarrow.compute as pc

        lists = pa.LargeListArray.from_arrays(self.bounds, self.words.array)
        return Texts(pc.binary_join(lists, pa.scalar(" ", pa.large_string())))
