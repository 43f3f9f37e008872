"""Training inside a random subspace of the weights outside the table: θ = θ₀ + Pφ (Li et al. 2018)."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csc_array

from shallows.base.pytorch import choose_device, torch_threads
from shallows.base.ragged import Ragged
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.pooling import SWEM_POOLINGS
from shallows.models.pooling.base import Backward, Pooling
from shallows.models.pooling.deep import DeepPooling
from shallows.models.recipes.embeddings import SWEM
from shallows.models.recipes.neural import CNN
from shallows.models.scorer import Float32
from shallows.models.scorers.head import Head
from shallows.models.scorers.pooled import Pooled, paired_width
from shallows.training.embeddings.layers import Adam, Layers
from shallows.training.embeddings.lexicon import build_lexicon, lexicon_key
from shallows.training.embeddings.readers import LearnedInputs, TunedTable
from shallows.training.neural.starts import starting_pooling
from shallows.training.objective import Objective
from shallows.training.run import Run, train_epochs


def sparse_projection(size: int, dimension: int, random: np.random.Generator) -> csc_array:
    """P: columns of unit length, each with a random sign in one row of every √size, so at density 1 / √size."""
    count = math.isqrt(size)
    edges = np.arange(count + 1) * size // count
    rows = random.integers(edges[:-1], edges[1:], (dimension, count), np.int32)
    signs = random.choice(np.array([-1, 1], np.float32) / math.sqrt(count), rows.size)
    return csc_array((signs, rows.ravel(), np.arange(dimension + 1, dtype=np.int32) * count), (size, dimension))


class Subspace:
    """Moves `weights` in place by Adam on φ, which has `dimension` values; for None, by Adam on all of them."""

    def __init__(
        self, weights: Sequence[Float32], dimension: int | None, rate: float, random: np.random.Generator
    ) -> None:
        self._weights, self._start = weights, np.concatenate([array.ravel() for array in weights])
        size = len(self._start)
        self._projection = None if dimension is None else sparse_projection(size, dimension, random)
        self._place = np.zeros(size if dimension is None else dimension, np.float32)
        # Adam moves each value about `rate`, so this keeps a step of θ the same length in any dimension.
        self._adam = Adam(self._place, rate * math.sqrt(size / max(len(self._place), 1)))

    def step(self, gradients: Sequence[Float32]) -> None:
        gradient, projection = np.concatenate([array.ravel() for array in gradients]), self._projection
        self._adam.step(gradient if projection is None else projection.T @ gradient)
        moved = self._start + (self._place if projection is None else projection @ self._place)
        for array in self._weights:
            array.reshape(-1)[:], moved = moved[: array.size], moved[array.size :]


class _Head(Layers):
    """Leaves its gradient for the subspace to apply."""

    @property
    def flat(self) -> tuple[Float32, Float32]:
        return self._values, self._gradient

    def _step(self) -> None:
        pass


class _Traced(Pooling):
    """A deep pooling that keeps each forward pass, instead of repeating it on the way back."""

    def __init__(self, pooling: DeepPooling, rows_learn: bool) -> None:
        self._pooling, self._rows_learn = pooling, rows_learn

    def pool(self, vectors: Float32, entries: Ragged) -> tuple[Float32, Backward]:
        return self._pooling.trace(vectors, entries, rows_learn=self._rows_learn)


class _Reader(LearnedInputs):
    gradients: tuple[Float32, ...] = ()

    def after_batch(self, gradients: tuple[Float32, ...]) -> None:
        self.gradients = gradients


def fit_in_subspace(recipe: SWEM | CNN, examples: Examples, run: Run, dimension: int | None) -> Pooled:
    """A tuned table trains freely, outside the subspace. The seed gives the same θ₀ in every dimension."""
    rate, size, random = recipe.learning_rate, recipe.batch_size, run.random()
    assert rate is not None and size and recipe.epochs
    lexicon = examples.remember(lexicon_key(recipe), lambda: build_lexicon(recipe, examples.inputs, run.threads))
    table = TunedTable(recipe, lexicon, lambda *shape: random.normal(0, 0.1, shape))
    dim, objective = table.values.shape[1], Objective.of(examples, recipe.loss, recipe.class_weight)
    deep = starting_pooling(recipe, dim, random).on(choose_device(run.device)) if isinstance(recipe, CNN) else None
    pooling = deep or SWEM_POOLINGS[recipe.settings()["pooling"]](recipe.window)
    reader = _Reader(recipe, lexicon, table, _Traced(deep, recipe.table != "fixed") if deep else pooling, random)
    widths = paired_width(pooling.width(dim), recipe.pairing), recipe.hidden, objective.outputs
    head = _Head([width for width in widths if width], rate, random, recipe.dropout, recipe.l2)
    subspace = Subspace([head.flat[0], *pooling.parameters], dimension, rate, random)

    def step(epoch: int) -> float:
        order, total = random.permutation(len(examples)), 0.0
        for batch, own in objective.minibatches(order, size):
            run.check()
            features, learn_below = reader.read(batch)
            scores, learn = head.forward(features)
            loss, gradient = own.gradient(scores)
            total += len(batch) * loss
            learn_below(learn(gradient, True))
            subspace.step([head.flat[1], *reader.gradients])
        return total / len(order)

    def snapshot() -> Pooled:
        encoder = replace(reader.snapshot(), pooling=copy.deepcopy(pooling))
        return Pooled(
            encoder, Head(tuple(head.snapshot(False))).rescaled(objective.scale, objective.centre), recipe.pairing
        )

    with single_threaded_blas(), torch_threads(run.threads):
        scorer = train_epochs(
            examples, run, step, snapshot, epochs=recipe.epochs, patience=0, learning_rate=rate
        ).scorer
    assert isinstance(scorer, Pooled)
    return scorer
