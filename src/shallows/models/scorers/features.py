"""The scorer of a record's features: a sum of table rows, for each cell's tags and for its size as a number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, require, require_shape
from shallows.base.ragged import Indices, Ragged
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.models.explanation import in_field
from shallows.models.scorer import Float32, Scorer
from shallows.text.inputs import Fields, Inputs, Texts
from shallows.text.vocabulary import index_keys


def numbers_in(cells: Texts) -> NDArray[np.float64]:
    """NaN where a cell is no number."""
    return core.read_numbers(cells.packed)


def tags_in(cells: Texts, values: NDArray[np.float64] | None) -> tuple[NDArray[np.uint64], Indices]:
    """Keys and their offsets. A category is a list of one tag. So is a number in `values`, by which 3.0 is 3."""
    return core.tag_keys(cells.packed, np.empty(0) if values is None else values)


@dataclass(frozen=True, eq=False)
class FeatureCode(Part, kind="feature-code"):
    """One feature's entries: a row for each tag in `keys`, then one for each step between the `knots` of a number.

    A step is as far along as the number is between its two knots, less the mean of that in training, in `centres`.
    So a value that is missing, like a tag that was never seen, adds nothing.
    """

    keys: NDArray[np.uint64]
    knots: NDArray[np.float64]
    centres: Float32

    def __post_init__(self) -> None:
        require_shape("keys", self.keys, None)
        require_shape("knots", self.knots, None)
        require_shape("centres", self.centres, max(len(self.knots) - 1, 0))
        require((np.diff(self.knots) > 0).all(), "knots in order")

    def __len__(self) -> int:
        return len(self.keys) + len(self.centres)

    @computed_once
    def for_core(self) -> tuple["core.Index", NDArray[np.float64], Float32]:
        return index_keys(self.keys), self.knots, self.centres

    def entries(self, cells: Texts) -> Ragged:
        return Ragged(*core.feature_entries(self.for_core, cells.packed))


def steps(values: NDArray[np.float64], knots: NDArray[np.float64]) -> Float32:
    return ((values[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1).astype(np.float32)


def feature_entries(codes: tuple[FeatureCode, ...], block: Inputs) -> Ragged:
    """Each record's rows of one table, in which the features follow each other."""
    entries, first = Ragged(np.empty(0, np.uint32), np.empty(0, np.float32), np.zeros(len(block) + 1, np.int64)), 0
    for code, cells in zip(codes, _features_of(block), strict=False):
        entries = entries.followed_by(code.entries(cells).shifted(first))
        first += len(code)
    return entries


def _features_of(block: Inputs) -> tuple[Texts, ...]:
    return block.features if isinstance(block, Fields) else ()


@dataclass(frozen=True, eq=False)
class FeatureTable(Scorer, kind="feature-table"):
    """scores = Σ value · row + bias, over the entries that each feature's code gives.

    The table has the first code's rows, then the second's, and so on.
    """

    codes: tuple[FeatureCode, ...]
    table: Float32
    bias: Float32

    def __post_init__(self) -> None:
        require_shape("bias", self.bias, None)
        require(len(self.bias), "an output")
        require_shape("table", self.table, sum(map(len, self.codes)), len(self.bias))

    @property
    def form(self) -> Form:
        return "fields"

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @computed_once
    def compiled(self) -> "core.Scorer":
        """Features never make a record known: one without a known word still gets no answer."""
        return core.feature_table(tuple(code.for_core for code in self.codes), self.table, self.bias)

    def contributions(self, block: Inputs, direction: Float32) -> tuple[dict[str, float], float]:
        parts = {}
        by_feature = np.split(self.table @ direction, np.cumsum(list(map(len, self.codes)))[:-1])
        features = zip(self.codes, _features_of(block), by_feature, strict=False)
        for place, (code, cells, effects) in enumerate(features, len(block.sides)):
            rows, values, _ = code.entries(cells)
            if values.any():
                parts[in_field(place, cells.array[0].as_py())] = float(effects[rows] @ values)
        return parts, float(self.bias @ direction)
