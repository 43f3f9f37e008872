"""The half of a model that reads text."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.addresses import StrPath
from shallows.base.errors import SettingError
from shallows.base.lazy import naming_missing_libraries
from shallows.base.parts import Part
from shallows.base.ragged import Indices, join_offsets, take_lists
from shallows.base.tasks import Form
from shallows.text.conversion import map_blocks, map_tables
from shallows.text.inputs import Table

Float32 = NDArray[np.float32]


class Scores(NamedTuple):
    """A row of log odds (or of numbers) for each input, and whether the scorer knew anything in it.

    A tagger gives a row for each token, and `offsets` marks the sentences. A model with a scope adds which
    inputs are `unfamiliar`.
    """

    values: Float32
    known: NDArray[np.bool_]
    offsets: Indices | None = None
    unfamiliar: NDArray[np.bool_] | None = None

    @property
    def answerable(self) -> NDArray[np.bool_]:
        return self.known if self.unfamiliar is None else self.known & ~self.unfamiliar

    def take(self, rows: Indices) -> "Scores":
        if self.offsets is None:
            unfamiliar = None if self.unfamiliar is None else self.unfamiliar[rows]
            return Scores(self.values[rows], self.known[rows], unfamiliar=unfamiliar)
        positions, offsets = take_lists(self.offsets, rows)
        return Scores(self.values[positions], self.known[rows], offsets)

    @staticmethod
    def join(parts: Sequence["Scores"]) -> "Scores":
        if len(parts) == 1:
            return parts[0]
        bounds = [part.offsets for part in parts if part.offsets is not None]
        values, known = np.concatenate([p.values for p in parts]), np.concatenate([p.known for p in parts])
        flags = [part.unfamiliar for part in parts if part.unfamiliar is not None]
        return Scores(values, known, join_offsets(bounds) if bounds else None, np.concatenate(flags) if flags else None)


class Scorer(Part, ABC):
    """A scorer is `compiled`, or has a `score_block` of its own.

    An input must score the same, to the bit, alone and in any batch.
    """

    @property
    def form(self) -> Form:
        return "text"

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    def compiled(self) -> "core.Scorer | None":
        """The same scorer inside the core, if all of it can run there."""
        return None

    def score_block(self, block: Any) -> Scores:
        """Score one block of inputs of this scorer's form, on the calling thread."""
        return self._score_table(block.table)

    def score(self, inputs: Any, threads: int = 1) -> Scores:
        """`inputs` is anything that `as_inputs` takes."""
        if self.compiled is None:
            with naming_missing_libraries("This model"):
                return Scores.join(map_blocks(self.score_block, inputs, self.form, threads))
        return Scores.join(map_tables(self._score_table, inputs, self.form, threads))

    def _score_table(self, table: Table) -> Scores:
        assert self.compiled is not None
        column = table[0][0]
        rows = len(column) if isinstance(column, list) else len(column.offsets) - 1
        scores = Scores(np.empty((rows, self.outputs), np.float32), np.empty(rows, np.bool_))
        core.score(self.compiled, table, scores.values, scores.known)
        return scores

    def embed_block(self, block: Any) -> Float32:
        """The vector that the head reads, for each input."""
        raise SettingError("This model has no text vector. Train one with a pooling, such as swem-concat.")

    def contributions(self, block: Any, direction: Float32) -> tuple[dict[str, float], float] | None:
        """For one input, each entry's part of scores · direction, and the rest; None unless exactly linear."""
        return None

    def rescaled(self, scale: float, shift: Float32) -> "Scorer | None":
        """The scorer of scale · scores + shift, where that can be folded into this one's weights."""
        return None

    def save_fasttext(self, path: StrPath) -> None:
        raise SettingError(
            f"{path} names a fastText file, but fastText cannot run this model. End the name with .safetensors, "
            f"or train a model for fastText with `shallows train DATA --out {path}`."
        )

    @property
    def parameters(self) -> int:
        return _count_floats(self)


def _count_floats(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.size if value.dtype.kind == "f" else 0
    if isinstance(value, dict | tuple):
        return sum(map(_count_floats, value.values() if isinstance(value, dict) else value))
    return _count_floats(value.__getstate__()) if isinstance(value, Part) else 0
