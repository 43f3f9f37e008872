"""A CNN or an LSTM as it trains. Its weights, its optimiser and its dropout all stay on the device."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shallows.base.pytorch import import_extra
from shallows.base.ragged import Indices
from shallows.models.pooling.base import Pooling
from shallows.models.pooling.deep import DeepPooling
from shallows.models.pooling.swem import Mean
from shallows.models.recipes.neural import CNN, LSTM
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import Encoder
from shallows.models.scorers.head import Dense
from shallows.models.scorers.tables import stored
from shallows.training.embeddings.lexicon import Lexicon
from shallows.training.embeddings.readers import TunedTable
from shallows.training.neural.starts import glorot, starting_pooling
from shallows.training.run import diverged

_FIRST_DECAY, _SECOND_DECAY, _EPSILON = 0.9, 0.999, 1e-8
_AVERAGE_BIAS = 3  # Step t counts as t to this power, less one, so the average rests on the last third.


class Network:
    """A table, a pooling and a head. The caller joins them, and gives `learn` the loss.

    The pooling reads `extra` values beside each word's vector, and the head reads `copies` of its width.
    """

    def __init__(
        self,
        recipe: CNN | LSTM,
        lexicon: Lexicon,
        device: Any,
        random: np.random.Generator,
        *,
        outputs: int,
        extra: int = 0,
        copies: int = 1,
    ) -> None:
        assert recipe.learning_rate is not None
        import_extra("torch._dynamo")  # An optimiser would import it, on the budget's time.
        self._recipe, self._lexicon, self._rate, self.device = recipe, lexicon, recipe.learning_rate, device
        self._generator = torch.Generator(device).manual_seed(int(random.integers(1 << 62)))
        self._table = _Table(TunedTable(recipe, lexicon, lambda *shape: random.normal(0, 0.1, shape)), device)
        self._groups: list[dict[str, Any]] = []
        self._averages: dict[Tensor, Tensor] = {}
        self._steps = 0
        dim = self._table.values.shape[1]
        self._projection = []
        if recipe.table == "projected":
            self._projection = self._layers([dim, recipe.dim], random, recipe.table_rate)
        dim = (recipe.dim or dim) + extra
        self._pooling = starting_pooling(recipe, dim, random).on(device)
        self._pooling_weights = [self.weights(array) for array in self._pooling.parameters]
        widths = [copies * self._pooling.width(dim), recipe.hidden, outputs]
        self.head = self._layers(widths, random, decay=recipe.l2)
        self._adam: torch.optim.Adam | None = None

    def weights(self, start: np.ndarray, pace: float = 1.0, decay: float = 0.0) -> Tensor:
        """A tensor that will learn, at `pace` times the recipe's rate."""
        tensor = torch.tensor(start, dtype=torch.float32, device=self.device, requires_grad=True)
        self._groups.append({"params": [tensor], "lr": pace * self._rate, "weight_decay": decay})
        return tensor

    def _layers(
        self, widths: Sequence[int | None], random: np.random.Generator, pace: float = 1.0, decay: float = 0.0
    ) -> list[tuple[Tensor, Tensor]]:
        layers = []
        for inputs, outputs in pairwise(width for width in widths if width):
            weights = self.weights(glorot((inputs, outputs), inputs, outputs, random), pace, decay)
            layers.append((weights, self.weights(np.full(outputs, 0.001), pace)))
            if self._recipe.average:
                self._averages |= {own: own.detach().clone() for own in layers[-1]}
        return layers

    def words(self, texts: Indices) -> tuple[Tensor, Indices]:
        """A vector for each token of some of the lexicon's texts, and the offsets that mark the texts."""
        ids, _, offsets = self._lexicon.entries.take(texts)
        vectors = self._dropped(self._table.rows(ids), self._recipe.token_dropout)
        for weights, bias in self._projection:
            vectors = torch.addmm(bias, vectors, weights).relu()
        return vectors, offsets

    def pool(self, vectors: Tensor, offsets: Indices, *, by_token: bool = False) -> Tensor:
        return self._pooling.forward(vectors, self._pooling_weights, np.arange(len(vectors)), offsets, by_token)

    def scores(self, values: Tensor) -> Tensor:
        for depth, (weights, bias) in enumerate(self.head):
            values = torch.addmm(bias, self._dropped(values.relu() if depth else values, self._recipe.dropout), weights)
        return values

    def _dropped(self, values: Tensor, rate: float) -> Tensor:
        """By its own generator, so that trainings side by side repeat."""
        if not rate:
            return values
        draws = torch.rand(values.shape, generator=self._generator, device=self.device)
        return values * draws.ge_(rate).div_(1 - rate)

    def learn(self, loss: Tensor) -> None:
        self._adam = self._adam or torch.optim.Adam(self._groups, fused=self.device.type in ("cpu", "cuda"))
        loss.backward()  # type: ignore[no-untyped-call]
        self._adam.step()
        self._adam.zero_grad()
        self._table.step()
        for tensor, average in self._averages.items():
            average.lerp_(tensor.detach(), _AVERAGE_BIAS / (self._steps + _AVERAGE_BIAS))
        self._steps += 1

    def array(self, tensor: Tensor) -> Float32:
        """A copy for a snapshot, averaged over the steps where the recipe asks."""
        array: Float32 = self._averages.get(tensor, tensor).detach().cpu().numpy().copy()
        if not np.isfinite(array).all():
            raise diverged(self._rate)
        return array

    def saved_head(self) -> list[Dense]:
        return [Dense(*map(self.array, layer)) for layer in self.head]

    def saved_pooling(self) -> DeepPooling:
        return self._pooling.with_parameters([self.array(own) for own in self._pooling_weights]).on(self.device)

    def saved_encoder(self, pooling: Pooling) -> Encoder:
        quantise, lexicon = self._recipe.quantise, self._lexicon
        sections = stored(self.array(self._table.values), quantise), *lexicon.extra
        encoder = Encoder(lexicon.vocabulary, sections, Mean(), self._recipe.max_tokens)
        for weights, bias in self._projection:  # Applied here once, it costs a prediction nothing.
            sections = (stored(np.maximum(encoder.vectors() @ self.array(weights) + self.array(bias), 0), quantise),)
        return replace(encoder, sections=sections, pooling=pooling)


class _Table:
    """Word vectors under an Adam that visits only the rows of each batch, which are few of them."""

    def __init__(self, start: TunedTable, device: Any) -> None:
        self.values, self._rate, self._steps = torch.tensor(start.values, device=device), start.rate, 0
        self._moments = self.values.new_zeros(2, *self.values.shape) if self._rate else None

    def rows(self, ids: np.ndarray) -> Tensor:
        arrays = np.unique(ids.astype(np.int64), return_inverse=True)
        self._used, places = (torch.tensor(array, device=self.values.device) for array in arrays)
        self._rows = self.values.index_select(0, self._used).requires_grad_(bool(self._rate))
        return torch.nn.functional.embedding(places, self._rows)

    def step(self) -> None:
        """Move the rows that were last asked for."""
        if self._moments is None or (gradient := self._rows.grad) is None:
            return
        self._steps += 1
        moments = self._moments.index_select(1, self._used)
        first, second = moments[0].lerp_(gradient, 1 - _FIRST_DECAY), moments[1].lerp_(gradient**2, 1 - _SECOND_DECAY)
        self._moments.index_copy_(1, self._used, moments)
        rate = self._rate * math.sqrt(1 - _SECOND_DECAY**self._steps) / (1 - _FIRST_DECAY**self._steps)
        self.values.index_add_(0, self._used, first / (second.sqrt() + _EPSILON), alpha=-rate)
