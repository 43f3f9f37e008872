"""What gives the head its inputs in training: vectors pooled once, or a table that learns from each batch."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.memory import require_memory
from shallows.base.ragged import Indices, Ragged
from shallows.base.threads import ordered_map
from shallows.data.examples import Examples
from shallows.models.pooling.base import Pooling
from shallows.models.recipes.embeddings import EmbeddingRecipe
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import Encoder, TextEncoder
from shallows.models.scorers.pooled import head_inputs, pair_features, pair_gradients, paired_width
from shallows.models.scorers.tables import stored
from shallows.text.inputs import Inputs
from shallows.training.embeddings.layers import Adam, Layers, dropped
from shallows.training.embeddings.lexicon import Lexicon
from shallows.training.run import Run

Learn = Callable[[Float32], None]

_MOST_POOLED_BYTES = 1 << 30
_USUAL_SIZE = 0.4  # The root mean square of GloVe's values, which the papers' rates and starting noise assume.


class InputSource(Protocol):
    def read(self, batch: Indices) -> tuple[Float32, Learn | None]:
        """A new array of some examples' head inputs, and what learns from its gradient, if anything does."""

    def snapshot(self) -> TextEncoder: ...


class HeadInputs(NamedTuple):
    features: Float32
    known: NDArray[np.bool_]

    @property
    def nbytes(self) -> int:
        return self.features.nbytes


def fixed_encoder(recipe: EmbeddingRecipe, lexicon: Lexicon, pooling: Pooling) -> Encoder:
    sections = stored(lexicon.pretrained, recipe.quantise), *lexicon.extra
    return Encoder(lexicon.vocabulary, sections, pooling, recipe.max_tokens)


class FixedInputs:
    """Nothing below the head trains, so texts are pooled once for all trials that share `key`, if they fit."""

    def __init__(
        self, recipe: EmbeddingRecipe, examples: Examples, run: Run, encoder: TextEncoder, key: Hashable
    ) -> None:
        self._encoder, self._pairing, self._examples, self._run = encoder, recipe.pairing, examples, run
        self._key = "pooled", key, recipe.pairing
        self._features = None
        if 4 * len(examples) * paired_width(encoder.width, recipe.pairing) <= _MOST_POOLED_BYTES:
            self._features = examples.remember(self._key, lambda: self._pool(examples.inputs)).features

    def _pool(self, inputs: Inputs) -> HeadInputs:
        width, done = paired_width(self._encoder.width, self._pairing), 0
        pooled = HeadInputs(np.empty((len(inputs), width), np.float32), np.empty(len(inputs), np.bool_))
        blocks = ordered_map(lambda b: head_inputs(self._encoder, self._pairing, b), inputs.blocks(), self._run.threads)
        for features, known in blocks:
            self._run.check()
            pooled.features[done : done + len(known)], pooled.known[done : done + len(known)] = features, known
            done += len(known)
        return pooled

    def pooled(self, dev: Examples) -> HeadInputs:
        return self._examples.remember((self._key, dev.inputs), lambda: self._pool(dev.inputs))

    def read(self, batch: Indices) -> tuple[Float32, None]:
        if self._features is None:
            return self._pool(self._examples.inputs.take(batch)).features, None
        return self._features[batch], None

    def snapshot(self) -> TextEncoder:
        return self._encoder


class TunedTable:
    """The training entries' rows, of which a step changes only those in its batch, and only if they are tuned."""

    def __init__(self, recipe: EmbeddingRecipe, lexicon: Lexicon, noise: Callable[[int, int], np.ndarray]) -> None:
        """`noise(rows, dim)` starts the entries that have no pretrained row."""
        assert recipe.learning_rate is not None
        self.values, self.rate, self.adam = lexicon.pretrained, 0.0, None
        if recipe.table != "tuned":
            return
        found = lexicon.found
        rows, dim = len(found), lexicon.pretrained.shape[1] or recipe.dim or 0
        require_memory(16 * rows * dim, f"Tuning {rows:,} rows of {dim} values", "Lower max_rows, or use table=fixed.")
        sample = lexicon.pretrained[np.flatnonzero(found)[:5000]]
        unit = float(np.sqrt(np.mean(sample**2))) / _USUAL_SIZE if recipe.standardise and sample.any() else 1.0
        self.values = lexicon.pretrained.copy() if recipe.vectors else np.empty((rows, dim), np.float32)
        self.values[~found] = unit * noise(rows - int(found.sum()), dim)
        self.rate = unit * recipe.table_rate * recipe.learning_rate
        self.adam = Adam(self.values, self.rate)


class LearnedInputs:
    """Rows, dropout on each token, any projection, and pooling; then the same way back."""

    def __init__(
        self,
        recipe: EmbeddingRecipe,
        lexicon: Lexicon,
        table: TunedTable,
        pooling: Pooling,
        random: np.random.Generator,
    ) -> None:
        assert recipe.learning_rate is not None
        self.recipe, self.lexicon, self.table, self.pooling, self._random = recipe, lexicon, table, pooling, random
        self._projection = None
        if recipe.table == "projected":
            widths = table.values.shape[1], recipe.dim or 0
            self._projection = Layers(widths, recipe.table_rate * recipe.learning_rate, random)

    def read(self, batch: Indices) -> tuple[Float32, Learn]:
        if (pairing := self.recipe.pairing) is None:
            return self._read_texts(batch)
        pooled, learn = self._read_texts(np.concatenate([batch, batch + len(self.lexicon.texts) // 2]))
        u, v = pooled[: len(batch)], pooled[len(batch) :]
        return pair_features(u, v, pairing), lambda gradient: learn(pair_gradients(u, v, pairing, gradient))

    def _read_texts(self, texts: Indices) -> tuple[Float32, Learn]:
        ids, ones, offsets = self.lexicon.entries.take(texts)
        rows, places = core.distinct_rows(ids, len(self.table.values))
        # Each token needs a copy of its row only where each has a dropout mask of its own.
        by_token = self.recipe.token_dropout > 0
        vectors = self.table.values.take(ids if by_token else rows, axis=0)
        mask = dropped(vectors, self.recipe.token_dropout, self._random)
        if self._projection:
            vectors, learn_projection = self._projection.forward(vectors)
            np.maximum(vectors, 0, out=vectors)
        own = np.arange(len(ids), dtype=np.uint32) if by_token else places
        pooled, backward = self.pooling.pool(vectors, Ragged(own, self.pooling.weigh(ids), offsets))

        def learn(gradient: Float32) -> None:
            slopes = np.zeros(vectors.shape, np.float32)
            own_gradients = backward(gradient, slopes)
            if self._projection:
                learn_projection(slopes * (vectors > 0), False)
            elif self.table.adam:
                if by_token:
                    mask(slopes)
                    token_slopes, slopes = slopes, np.zeros((len(rows), vectors.shape[1]), np.float32)
                    core.spread_sums((places, ones, np.arange(len(ids) + 1)), token_slopes, slopes)
                self.table.adam.step(slopes, rows)
            self.after_batch(own_gradients)

        return pooled, learn

    def after_batch(self, gradients: tuple[Float32, ...]) -> None:
        """Where a pooling with parameters learns them."""

    def snapshot(self) -> Encoder:
        quantise = self.recipe.quantise
        sections = stored(self.table.values, quantise), *self.lexicon.extra
        encoder = Encoder(self.lexicon.vocabulary, sections, self.pooling, self.recipe.max_tokens)
        if not self._projection:
            return encoder
        # Applied here once, the projection costs a prediction nothing.
        (layer,) = self._projection.snapshot(self.recipe.average)
        projected = np.maximum(encoder.vectors() @ layer.weights + layer.bias, 0)
        return Encoder(encoder.vocabulary, (stored(projected, quantise),), self.pooling, encoder.max_tokens)
