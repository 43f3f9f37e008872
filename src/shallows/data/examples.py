"""Labelled inputs, as training and evaluation see them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallows.base.memo import Memo
from shallows.base.outcome import Outcome as Outcome
from shallows.base.ragged import Indices, Ragged, take_lists
from shallows.base.schema import Schema
from shallows.base.tasks import Label, Profile, Task
from shallows.data.provenance import Provenance
from shallows.text.inputs import Inputs
from shallows.text.tokeniser import Tokeniser


@dataclass(frozen=True, eq=False)
class Targets:
    """The right answers.

    `values` holds a position in `labels` for each row; a boolean matrix for multi-label; numbers for
    regression; and for tagging a position for each token, with `offsets` marking the sentences.
    Of two labels, `positive` is the one looked for, once that is settled.
    `soft` has each label's probability in each row, where those were given. Models train on it, and are judged on
    `values`, the likeliest labels.
    """

    task: Task
    labels: tuple[Label, ...]
    values: np.ndarray
    offsets: Indices | None = None
    positive: Label | None = None
    soft: NDArray[np.float32] | None = None

    @property
    def outputs(self) -> int:
        """Scores that a model gives each row. Two exclusive labels need one: the second's log odds."""
        if self.task == "regression" or (self.exclusive and len(self.labels) == 2):
            return 1
        return len(self.labels)

    @property
    def exclusive(self) -> bool:
        """Whether each row has exactly one label."""
        return self.task in ("single-label", "ranking")

    def take(self, rows: Indices) -> "Targets":
        if self.offsets is None:
            return replace(self, values=self.values[rows], soft=None if self.soft is None else self.soft[rows])
        positions, offsets = take_lists(self.offsets, rows)
        return replace(self, values=self.values[positions], offsets=offsets)

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        """How often each label occurs."""
        if self.task == "multi-label":
            weights = np.ones(len(self.values)) if weights is None else weights.astype(np.float64)
            return np.einsum("rl,r->l", self.values, weights)
        if weights is not None and self.offsets is not None:
            weights = np.repeat(weights, np.diff(self.offsets))
        return np.bincount(self.values, weights, len(self.labels))

    def sparse(self) -> Ragged:
        """Each row's non-zero outputs, as the loss kernels read them."""
        rows = len(self.values)
        if self.outputs == 1 and self.task != "multi-label":
            values = self.values if self.soft is None else self.soft[:, -1]
            return Ragged(np.zeros(rows, np.uint32), values.astype(np.float32), np.arange(rows + 1))
        if self.soft is not None or self.task == "multi-label":
            return Ragged.of_matrix(self.values if self.soft is None else self.soft)
        return Ragged(self.values.astype(np.uint32), np.ones(rows, np.float32), np.arange(rows + 1))

    def aligned(self, labels: Sequence[Label]) -> "Targets":
        """Renumber to a model's labels, with those that it lacks after them. A file's "1" matches a model's 1."""
        if self.task == "regression":
            return self
        places: dict[Label, int] = {str(label): place for place, label in enumerate(labels)}
        places |= {label: place for place, label in enumerate(labels)}
        extended, moves = list(labels), []
        for label in self.labels:
            moves.append(places.get(label, places.get(str(label), len(extended))))
            if moves[-1] == len(extended):
                extended.append(label)

        def moved(columns: np.ndarray) -> np.ndarray:
            matrix = np.zeros((len(columns), len(extended)), columns.dtype)
            matrix[:, moves] = columns
            return matrix

        values = moved(self.values) if self.task == "multi-label" else np.array(moves, np.int64)[self.values]
        soft = None if self.soft is None else moved(self.soft)
        return replace(self, labels=tuple(extended), values=values, soft=soft)


@dataclass(frozen=True, eq=False)
class Examples:
    """`groups` numbers the rows that belong together, and `source_rows` gives each one's place in its file.

    `times` grow from old rows to new. `units`, once found, joins the groups with the copies of their texts.
    Rows marked `train_only` are never held out. `taught` has all these rows, followed by those that a teacher labelled.
    """

    inputs: Inputs
    targets: Targets
    weights: NDArray[np.float32] | None = None
    groups: Indices | None = None
    source_rows: Indices | None = None
    columns: Schema | None = None
    source: str = "the data"
    times: NDArray[np.float64] | None = None
    units: Indices | None = None
    unlabelled: Inputs | None = None  # The rows of the source that had a text but no label.
    provenance: Provenance | None = None
    train_only: NDArray[np.bool_] | None = None
    taught: "Examples | None" = None
    remember: Memo = field(default_factory=Memo, init=False, repr=False)  # For all the trials on these examples.

    def __len__(self) -> int:
        return len(self.inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker needs neither the rows without a label, nor the sources, nor what was remembered."""
        sent = replace(self, unlabelled=None, provenance=None)
        return Examples, tuple(getattr(sent, own.name) for own in fields(sent) if own.init)

    def take(self, rows: Indices) -> "Examples":
        return replace(
            self,
            inputs=self.inputs.take(rows),
            targets=self.targets.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            source_rows=rows + 1 if self.source_rows is None else self.source_rows[rows],
            times=None if self.times is None else self.times[rows],
            units=None if self.units is None else self.units[rows],
            train_only=None if self.train_only is None else self.train_only[rows],
            taught=None,
        )

    def aligned(self, labels: Sequence[Label]) -> "Examples":
        return replace(self, targets=self.targets.aligned(labels))

    def forget(self) -> None:
        self.remember.clear()
        if self.taught is not None:
            self.taught.forget()

    @cached_property
    def profile(self) -> Profile:
        offsets = self.inputs.offsets
        sample = self.inputs.slice(0, 64).joined() if len(self) > 64 else self.inputs.joined()
        tokens_per_byte = len(sample.tokens(Tokeniser()).hashes) / max(int(sample.offsets[-1] - sample.offsets[0]), 1)
        mean_tokens = tokens_per_byte * int(offsets[-1] - offsets[0]) / max(len(self), 1)
        return Profile(self.targets.task, self.inputs.form, len(self), self.targets.outputs, mean_tokens)
