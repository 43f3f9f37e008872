"""Fitting a `CNN` or an `LSTM` to tag: a head on each token's state gives the emissions of a CRF."""

from typing import Any

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.ragged import Indices, take_lists
from shallows.data.examples import Examples
from shallows.kernels.chain import chain_gradient
from shallows.models.pooling.swem import Mean
from shallows.models.recipes.neural import CNN, LSTM
from shallows.models.scorers.chain import Chain
from shallows.models.scorers.emissions import SHAPES, ContextEmissions, in_order, word_shapes
from shallows.models.scorers.head import Head
from shallows.text.inputs import Sentences
from shallows.training.embeddings.layers import Adam, Layers
from shallows.training.embeddings.lexicon import Lexicon
from shallows.training.embeddings.readers import LearnedInputs, TunedTable
from shallows.training.neural.encoders import Learner
from shallows.training.objective import example_weights
from shallows.training.run import Fitted, Run, diverged, train_epochs

_TRANSITION_RATE = 10  # Each transition is one number, which has much further to go than a layer's weights.


def fit_tagger(
    recipe: CNN | LSTM,
    examples: Examples,
    run: Run,
    lexicon: Lexicon,
    table: TunedTable,
    device: Any,
    random: np.random.Generator,
) -> Fitted:
    """`lexicon` holds each word as a text, whose vector is the mean of what the tokeniser cuts it into."""
    sentences, rate, size = examples.inputs, recipe.learning_rate, recipe.batch_size
    assert isinstance(sentences, Sentences) and rate is not None and size and recipe.epochs
    if recipe.loss != "log":
        raise SettingError(f"{type(recipe).__name__}: a CRF trains on the log loss. Leave out loss={recipe.loss}.")
    dim, tags = recipe.dim or table.values.shape[1], len(examples.targets.labels)
    weights, shapes = example_weights(examples, recipe.class_weight), word_shapes(sentences.words)
    words = LearnedInputs(recipe, lexicon, table, Mean(), random)
    context = Learner(recipe, dim + len(SHAPES), device, random, by_token=True)
    widths = [width for width in (context.width(dim), recipe.hidden, tags) if width]
    layers = Layers(widths, rate, random, recipe.dropout, recipe.l2)
    transitions = np.zeros((tags + 1, tags + 1), np.float32)
    adam = Adam(transitions.reshape(-1), _TRANSITION_RATE * rate)

    def learn(batch: Indices) -> float:
        run.check()
        tokens, bounds = take_lists(sentences.bounds, batch)
        vectors, learn_words = words.read(tokens)
        inputs = np.hstack([vectors, shapes[tokens]])
        states, backward = context.pool(inputs, in_order(bounds))
        emissions, learn_head = layers.forward(states)
        gradient, moves, slopes = np.empty_like(emissions), np.empty_like(transitions), np.zeros_like(inputs)
        problem = bounds, examples.targets.values[tokens], weights[batch] / np.float32(len(batch))
        loss = chain_gradient(emissions, *problem, transitions, gradient, moves)
        adam.step(moves.reshape(-1))
        context.step(backward(learn_head(gradient, True), slopes))
        learn_words(np.ascontiguousarray(slopes[:, :dim]))
        return loss * len(batch)

    def step(epoch: int) -> float:
        order = random.permutation(len(examples))
        return sum(learn(order[start : start + size]) for start in range(0, len(order), size)) / len(order)

    def snapshot() -> Chain:
        if not np.isfinite(transitions).all():
            raise diverged(rate)
        head = Head(tuple(layers.snapshot(recipe.average)))
        return Chain(ContextEmissions(words.snapshot(), context.snapshot(), head), transitions.copy())

    schedule: dict[str, Any] = {
        "epochs": recipe.epochs,
        "patience": recipe.patience,
        "validate_every": recipe.validate_every,
    }
    with np.errstate(over="ignore", invalid="ignore"):  # Divergence is reported as an error, not as warnings.
        return train_epochs(examples, run, step, snapshot, learning_rate=rate, **schedule)
