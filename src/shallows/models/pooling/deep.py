"""Poolings with weights of their own, which read words in order. PyTorch is imported only when one runs."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from shallows.base.parts import require, require_shape
from shallows.base.pytorch import TorchPart, import_extra, torch_threads
from shallows.base.ragged import Indices, Ragged
from shallows.models.pooling.base import Backward, Pooling
from shallows.models.scorer import Float32
from shallows.models.scorers.padding import padded_positions, similar_lengths

if TYPE_CHECKING:
    from torch import Tensor

_BATCH_PLACES = 8192


class DeepPooling(Pooling, TorchPart):
    """Padding never reaches a result, but PyTorch rounds by batch: a text's vector varies in its last digits."""

    @abstractmethod
    def states(self, inputs: "Tensor", real: "Tensor", weights: Sequence["Tensor"]) -> "Tensor":
        """(texts, places, width) from (texts, places, dim), which is zero where not `real`."""

    def summary(self, states: "Tensor", real: "Tensor") -> "Tensor":
        return states.masked_fill(~real[:, :, None], -np.inf).max(dim=1).values

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        return self.apply(vectors, entries), lambda *gradients: self.trace(vectors, entries)[1](*gradients)

    def with_parameters(self, arrays: Sequence[Float32]) -> Self:
        """`parameters` are the first of its fields."""
        return replace(self, **dict(zip(self.__getstate__(), arrays, strict=False)))  # type: ignore[type-var]

    def apply(self, vectors: Float32, entries: Ragged, *, by_token: bool = False) -> Float32:
        """A row for each text, or for each token, on its device or the calling thread's core."""
        torch = import_extra()
        with torch_threads(1), torch.no_grad():
            # Copies, since PyTorch has no read-only tensor for a mapped file.
            table, *weights = (torch.tensor(array, device=self.device) for array in (vectors, *self.parameters))
            return self.forward(table, weights, entries.ids, entries.offsets, by_token).cpu().numpy()

    def trace(self, vectors: Float32, entries: Ragged, *, rows_learn: bool = True) -> tuple[Float32, Backward]:
        """`pool` on the CPU, keeping what the way back needs."""
        torch = import_extra()
        with torch.enable_grad():
            table = torch.tensor(vectors, requires_grad=rows_learn)
            weights = [torch.tensor(array, requires_grad=True) for array in self.parameters]
            outputs = self.forward(table, weights, entries.ids, entries.offsets)

        def backward(gradient: Float32, row_gradient: Float32) -> tuple[Float32, ...]:
            if not outputs.requires_grad:  # Every text was empty.
                return tuple(np.zeros_like(array) for array in self.parameters)
            outputs.backward(torch.tensor(gradient))
            if rows_learn:
                row_gradient += table.grad.numpy()
            return tuple(weight.grad.contiguous().numpy() for weight in weights)

        return outputs.detach().numpy().copy(), backward

    def forward(
        self, table: "Tensor", weights: Sequence["Tensor"], ids: np.ndarray, offsets: Indices, by_token: bool = False
    ) -> "Tensor":
        """Text i is the rows ids[offsets[i]:offsets[i + 1]] of `table`. `weights` stand for its `parameters`."""
        torch, places, results = import_extra(), [], []

        def sent(array: np.ndarray) -> "Tensor":
            return torch.tensor(array, device=table.device)  # type: ignore[no-any-return]

        for texts in similar_lengths(np.diff(offsets), _BATCH_PLACES):
            positions, mask = padded_positions(offsets, texts)
            rows, real = sent(ids[positions].astype(np.int64)), sent(mask)
            states = self.states(torch.nn.functional.embedding(rows, table) * real[:, :, None], real, weights)
            places.append(positions[mask] if by_token else texts)
            # Indexing by `real` would wait for the device to count it.
            results.append(states[tuple(map(sent, mask.nonzero()))] if by_token else self.summary(states, real))
        outputs = table.new_zeros(len(ids) if by_token else len(offsets) - 1, self.width(table.shape[1]))
        if results:
            outputs[sent(np.concatenate(places))] = torch.cat(results)
        return outputs


@dataclass(frozen=True, eq=False)
class Convolution(DeepPooling, kind="convolution-pooling"):
    """Each filter's maximum, over the words, of ReLU(filter · the window of vectors + bias).

    `filters` is (filters, dim, window). A window is centred on each word, and sees zeros past the text's ends.
    """

    filters: Float32
    bias: Float32

    def __post_init__(self) -> None:
        require_shape("bias", self.bias, None)
        require_shape("filters", self.filters, len(self.bias), None, None)
        require(self.filters.size, "a filter")

    @property
    def parameters(self) -> tuple[Float32, ...]:
        return self.filters, self.bias

    def width(self, dim: int) -> int:
        return len(self.bias)

    def fits(self, rows: int, dim: int) -> bool:
        return bool(self.filters.shape[1] == dim)

    def states(self, inputs: "Tensor", real: "Tensor", weights: Sequence["Tensor"]) -> "Tensor":
        convolve, margin = import_extra().conv1d, self.filters.shape[2] // 2
        return convolve(inputs.mT, *weights, padding=margin)[:, :, : inputs.shape[1]].relu().mT


@dataclass(frozen=True, eq=False)
class Recurrence(DeepPooling, kind="lstm-pooling"):
    """An LSTM's state after the "last" word, or each unit's "max". Two directions are put end to end.

    Each array's first axis is the direction, and its second the gates: input, forget, cell, output.
    """

    input_weights: Float32
    state_weights: Float32
    bias: Float32
    reading: Literal["last", "max"] = "last"

    def __post_init__(self) -> None:
        require_shape("state_weights", self.state_weights, None, None, None)
        directions, _, units = self.state_weights.shape
        require(directions in (1, 2) and units, "units that read in one direction or two")
        require_shape("state_weights", self.state_weights, directions, 4 * units, units)
        require_shape("input_weights", self.input_weights, directions, 4 * units, None)
        require_shape("bias", self.bias, directions, 4 * units)

    @property
    def parameters(self) -> tuple[Float32, ...]:
        return self.input_weights, self.state_weights, self.bias

    def width(self, dim: int) -> int:
        return self.bias.size // 4

    def fits(self, rows: int, dim: int) -> bool:
        return bool(self.input_weights.shape[2] == dim)

    def states(self, inputs: "Tensor", real: "Tensor", weights: Sequence["Tensor"]) -> "Tensor":
        forwards = _lstm(inputs, *(array[0] for array in weights))
        if len(self.bias) == 1:
            return forwards
        backwards = _lstm(_reversed(inputs, real), *(array[1] for array in weights))
        return import_extra().cat([forwards, _reversed(backwards, real)], dim=2)

    def summary(self, states: "Tensor", real: "Tensor") -> "Tensor":
        if self.reading == "max":
            return super().summary(states, real)
        torch, units = import_extra(), self.state_weights.shape[2]
        last = states[torch.arange(len(states), device=states.device), real.sum(dim=1) - 1]
        return torch.cat([last[:, :units], states[:, 0, units:]], dim=1)


def _lstm(inputs: "Tensor", input_weights: "Tensor", state_weights: "Tensor", bias: "Tensor") -> "Tensor":
    torch, start = import_extra(), inputs.new_zeros(1, len(inputs), state_weights.shape[1])
    weights = [input_weights, state_weights, bias, torch.zeros_like(bias)]
    layout = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "bidirectional": False, "batch_first": True}
    return torch.lstm(inputs, (start, start), weights, train=torch.is_grad_enabled(), **layout)[0]


def _reversed(values: "Tensor", real: "Tensor") -> "Tensor":
    """Each text backwards, with its padding still after it."""
    steps = import_extra().arange(real.shape[1], device=real.device)
    places = (real.sum(dim=1, keepdim=True) - 1 - steps).where(real, steps)
    return values.gather(1, places[:, :, None].expand_as(values))
