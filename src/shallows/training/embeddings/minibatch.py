"""The minibatch loop that `SWEM` and `TTBB` share: a head over whatever a reader gives it."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from shallows.base.memory import require_memory
from shallows.data.examples import Examples
from shallows.kernels import losses
from shallows.kernels.network import FIRST_DECAY, SECOND_DECAY, adam_rows, drop_out
from shallows.models.recipes.embeddings import EmbeddingRecipe
from shallows.models.scorer import Float32, Scores
from shallows.models.scorers.head import Dense, Head
from shallows.models.scorers.pooled import Pooled
from shallows.models.scorers.tables import Ids
from shallows.training.embeddings.readers import FixedInputs, InputSource
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, diverged, train_epochs

_FIRST_BIAS = 0.001
_AVERAGE_EVERY = 4
_AVERAGE_BIAS = 3  # Step t counts as t to this power, less one, so the average rests on the last third.
_ONLY_ROW = np.zeros(1, np.uint32)
_SAMPLE_ROWS, _SAMPLE_BATCH = 1024, 128


def dropped(values: Float32, rate: float, random: np.random.Generator) -> Callable[[Float32], None]:
    """Apply dropout in place. Returns what applies the same mask to a gradient."""
    if not rate:
        return lambda gradient: None
    seed = int(random.integers(1 << 32))
    drop_out(values.reshape(-1), rate, seed)
    return lambda gradient: drop_out(gradient.reshape(-1), rate, seed)


class Layers:
    """Dense layers of these `widths`, the input's first. Each has dropout before it, and all but the last a ReLU after.

    All parameters lie in one vector, so that a step of Adam is one call.
    """

    def __init__(
        self, widths: Sequence[int], rate: float, random: np.random.Generator, dropout: float = 0.0, l2: float = 0.0
    ) -> None:
        self._shapes, self._random, self._dropout, self._l2 = list(pairwise(widths)), random, dropout, np.float32(l2)
        self._values = np.full(sum((rows + 1) * columns for rows, columns in self._shapes), _FIRST_BIAS, np.float32)
        self._gradient, self._average = np.empty_like(self._values), np.zeros_like(self._values)
        self.layers, self._gradients = self._split(self._values), self._split(self._gradient)
        for layer in self.layers:
            layer.weights[:] = random.uniform(-1, 1, layer.weights.shape) * math.sqrt(6 / sum(layer.weights.shape))
        self._adam, self._steps = Adam(self._values, rate), 0

    def _split(self, flat: Float32) -> list[Dense]:
        parts = np.split(flat, np.cumsum([(rows + 1) * columns for rows, columns in self._shapes])[:-1])
        blocks = [part.reshape(rows + 1, -1) for part, (rows, _) in zip(parts, self._shapes, strict=True)]
        return [Dense(block[:-1], block[-1]) for block in blocks]

    def forward(self, values: Float32) -> tuple[Float32, Callable[[Float32, bool], Float32]]:
        """The outputs, and `learn(gradient, further)`, which takes a step. `values` is overwritten.

        With `further`, `learn` returns the gradient of the inputs.
        """
        tape = []
        for depth, layer in enumerate(self.layers):
            if depth:
                np.maximum(values, 0, out=values)
            tape.append((values, dropped(values, self._dropout, self._random)))
            values = values @ layer.weights
            values += layer.bias

        def learn(gradient: Float32, further: bool) -> Float32:
            for depth in reversed(range(len(tape))):
                (inputs, mask), layer, own = tape[depth], self.layers[depth], self._gradients[depth]
                np.dot(inputs.T, gradient, out=own.weights)
                gradient.sum(axis=0, out=own.bias)
                if self._l2:
                    np.add(own.weights, self._l2 * layer.weights, out=own.weights)
                if depth or further:
                    gradient = np.dot(gradient, layer.weights.T)
                    mask(gradient)
                if depth:
                    gradient *= inputs > 0
            self._step()
            return gradient

        return values, learn

    def _step(self) -> None:
        self._adam.step(self._gradient)
        earlier, due = divmod(self._steps, _AVERAGE_EVERY)
        if not due:
            self._average += np.float32(_AVERAGE_BIAS / (earlier + _AVERAGE_BIAS)) * (self._values - self._average)
        self._steps += 1

    def snapshot(self, average: bool) -> list[Dense]:
        return self._split((self._average if average and self._steps else self._values).copy())


class Adam:
    """A matrix's rows move only in the steps that name them; a vector is one row."""

    def __init__(self, values: Float32, rate: float) -> None:
        self._values, self._rate, self._steps = np.atleast_2d(values), rate, 0
        self._moments = np.zeros((len(self._values), 2 * self._values.shape[1]), np.float32)

    def step(self, gradient: Float32, rows: Ids = _ONLY_ROW) -> None:
        self._steps += 1
        rate = self._rate * math.sqrt(1 - SECOND_DECAY**self._steps) / (1 - FIRST_DECAY**self._steps)
        adam_rows(rows, np.atleast_2d(gradient), rate, self._values, self._moments)


def train_head(
    recipe: EmbeddingRecipe,
    examples: Examples,
    run: Run,
    reader: InputSource,
    random: np.random.Generator,
    before_epoch: Callable[[int], None] = lambda epoch: None,
) -> Fitted:
    """Call it with BLAS held to one thread."""
    assert recipe.learning_rate is not None and recipe.batch_size and recipe.epochs
    rate, size, objective = (
        recipe.learning_rate,
        recipe.batch_size,
        Objective.of(examples, recipe.loss, recipe.class_weight),
    )
    standardise = recipe.standardise and recipe.vectors is not None
    centre, gain = _standardiser(reader, len(examples), random, standardise, not recipe.token_dropout)
    layers = _starting_layers(recipe, len(centre), objective, random, standardise)

    def step(epoch: int) -> float:
        before_epoch(epoch)
        order, total = random.permutation(len(examples)), 0.0
        for start in range(0, len(order), size):
            run.check()
            batch = order[start : start + size]
            features, learn_below = reader.read(batch)
            features -= centre
            features *= gain
            scores, learn = layers.forward(features)
            gradient = np.empty_like(scores)
            problem = batch, *objective.targets, objective.weights
            total += len(batch) * losses.batch_gradient(objective.loss, scores, *problem, gradient)
            if not np.isfinite(total):
                break
            gradient = learn(gradient, learn_below is not None)
            if learn_below:
                learn_below(gradient * gain)
        return total / len(order)

    def head() -> Head:
        first, *rest = layers.snapshot(recipe.average)
        weights = gain[:, None] * first.weights
        head = Head((Dense(weights, first.bias - centre @ weights), *rest)).rescaled(objective.scale, objective.centre)
        if not all(np.isfinite(layer.weights).all() and np.isfinite(layer.bias).all() for layer in head.layers):
            raise diverged(rate)
        return head

    def score_dev() -> Scores:
        assert isinstance(reader, FixedInputs) and run.dev is not None
        features, known = reader.pooled(run.dev)
        return Scores(head().apply(features), known)

    with np.errstate(over="ignore", invalid="ignore"):  # Divergence is reported as an error, not as warnings.
        return train_epochs(
            examples,
            run,
            step,
            lambda: Pooled(reader.snapshot(), head(), recipe.pairing),
            epochs=recipe.epochs,
            patience=recipe.patience,
            learning_rate=rate,
            validate_every=recipe.validate_every,
            score_dev=score_dev if isinstance(reader, FixedInputs) else None,
        )


def _standardiser(
    reader: InputSource, rows: int, random: np.random.Generator, wanted: bool, centred: bool
) -> tuple[Float32, Float32]:
    """What to subtract from the head's inputs and multiply them by, so that one rate suits tables of any scale.

    Dropout on tokens inflates a maximum, so a mean taken under it would be no centre in prediction.
    """
    chosen = random.permutation(rows)[: _SAMPLE_ROWS if wanted else 1]
    batches = [chosen[start : start + _SAMPLE_BATCH] for start in range(0, len(chosen), _SAMPLE_BATCH)]
    sample = np.concatenate([reader.read(batch)[0] for batch in batches])
    centre = sample.mean(axis=0) if centred else np.zeros_like(sample[0])
    spread = np.sqrt(np.mean((sample - centre) ** 2, axis=0))
    if (sample == sample[0]).all():  # Their spread is then rounding error, not always zero.
        return np.zeros_like(spread), np.ones_like(spread)
    return centre, 1 / np.maximum(spread, np.float32(0.05) * spread.mean())


def _starting_layers(
    recipe: EmbeddingRecipe, inputs: int, objective: Objective, random: np.random.Generator, standardised: bool
) -> Layers:
    assert recipe.learning_rate is not None
    widths = [width for width in (inputs, recipe.hidden, objective.outputs) if width]
    weights = widths[1] * (inputs + objective.outputs)
    require_memory(32 * weights, f"A head of {weights:,} weights", "Lower hidden.")
    layers = Layers(widths, recipe.learning_rate, random, recipe.dropout, recipe.l2)
    last = layers.layers[-1]
    if standardised:  # Inputs of unit variance would turn random weights into loud scores.
        last.weights[:] *= 0.1 if recipe.hidden else 0
    if objective.loss in (losses.SOFTMAX, losses.LOGISTIC):  # Adam would take many steps to learn a rare label's odds.
        carried = objective.targets.values * np.repeat(objective.weights, objective.targets.lengths)
        shares = (np.bincount(objective.targets.ids, carried, objective.outputs) + 0.5) / (objective.weights.sum() + 1)
        last.bias[:] = np.log(shares if objective.loss == losses.SOFTMAX else shares / np.maximum(1 - shares, 1e-9))
    return layers
