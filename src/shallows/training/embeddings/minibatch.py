"""The minibatch loop that `SWEM` and `TTBB` share: a head over whatever a reader gives it."""

from collections.abc import Callable

import numpy as np

from shallows.base.memory import require_memory
from shallows.data.examples import Examples
from shallows.models.recipes.embeddings import EmbeddingRecipe
from shallows.models.scorer import Float32, Scores
from shallows.models.scorers.head import Dense, Head
from shallows.models.scorers.pooled import Pooled
from shallows.training.embeddings.layers import Layers
from shallows.training.embeddings.readers import FixedInputs, InputSource
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, diverged, train_epochs

_SAMPLE_ROWS, _SAMPLE_BATCH = 1024, 128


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
        for batch, own in objective.minibatches(order, size):
            run.check()
            features, learn_below = reader.read(batch)
            features -= centre
            features *= gain
            scores, learn = layers.forward(features)
            loss, gradient = own.gradient(scores)
            total += len(batch) * loss
            if not np.isfinite(total):
                break
            gradient = learn(gradient, learn_below is not None)
            if learn_below:
                gradient *= gain
                learn_below(gradient)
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
    if objective.loss in ("softmax", "logistic"):
        last.bias[:] = objective.prior_scores()
    return layers
