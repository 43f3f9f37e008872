"""The CNN and the LSTM against their formulas, one unpadded text at a time."""

from dataclasses import replace

import numpy as np
import pytest

from shallows.base.ragged import Ragged, offsets_of
from shallows.models.recipes.neural import CNN, LSTM
from shallows.models.scorers.padding import similar_lengths
from shallows.training.neural.starts import starting_pooling

pytest.importorskip("torch")

DIM = 4
RECIPES = [
    CNN(filters=3, window=5),
    CNN(filters=3, window=2),
    LSTM(units=3),
    LSTM(units=3, bidirectional=True),
    LSTM(units=3, bidirectional=True, pooling="max"),
]


def problem(recipe, lengths=(3, 0, 1, 90, 7, 2, 6)):
    random = np.random.default_rng(0)
    pooling = starting_pooling(recipe, DIM, random)
    pooling.bias[:] = random.normal(0.3, 0.5, pooling.bias.shape)  # So that unmasked padding would win a maximum.
    ids = random.integers(40, size=sum(lengths)).astype(np.uint32)
    entries = Ragged(ids, np.ones(len(ids), np.float32), offsets_of(lengths))
    return pooling, random.normal(size=(40, DIM)).astype(np.float32), entries


def reference_states(pooling, words):
    if hasattr(pooling, "filters"):
        window = pooling.filters.shape[2]
        padded = np.pad(words, ((window // 2, window), (0, 0)))
        sums = [np.einsum("fdw,wd->f", pooling.filters, padded[at : at + window]) for at in range(len(words))]
        return np.maximum(sums + pooling.bias, 0)
    directions = []
    for way, (inputs, recurrent, bias) in zip((1, -1), zip(*pooling.parameters, strict=True), strict=False):
        state, cell, states = np.zeros(len(bias) // 4), 0, []
        for word in words[::way]:
            gates = (inputs @ word + recurrent @ state + bias).reshape(4, -1)
            enter, keep, _, leave = 1 / (1 + np.exp(-gates))
            cell = keep * cell + enter * np.tanh(gates[2])
            states.append(state := leave * np.tanh(cell))
        directions.append(np.array(states)[::way])
    return np.hstack(directions)


@pytest.mark.parametrize("recipe", RECIPES, ids=repr)
def test_padded_batches_match_the_formula(recipe):
    pooling, vectors, entries = problem(recipe)
    pooled, tokens = pooling.pool(vectors, entries)[0], pooling.apply(vectors, entries, by_token=True)
    for text, (start, stop) in enumerate(zip(entries.offsets, entries.offsets[1:], strict=False)):
        if start == stop:
            assert not pooled[text].any()
            continue
        states = reference_states(pooling, vectors[entries.ids[start:stop]])
        by_last = getattr(recipe, "pooling", "max") == "last"
        expected = np.append(states[-1, :3], states[0, 3:]) if by_last else states.max(axis=0)
        np.testing.assert_allclose(tokens[start:stop], states, atol=1e-5)
        np.testing.assert_allclose(pooled[text], expected, atol=1e-5)


@pytest.mark.parametrize("recipe", [RECIPES[0], RECIPES[3]], ids=repr)
def test_gradients_match_finite_differences(recipe):
    pooling, vectors, entries = problem(recipe, (3, 0, 1, 5))
    random, (pooled, backward) = np.random.default_rng(1), pooling.pool(vectors, entries)
    gradient, row_gradient = random.normal(size=pooled.shape).astype(np.float32), np.zeros_like(vectors)
    slopes = backward(gradient, row_gradient)
    for array, slope in zip((vectors, *pooling.parameters), (row_gradient, *slopes), strict=True):
        move, start, losses = 1e-3 * random.normal(size=array.shape), array.copy(), []
        for sign in (1, -1):
            array[:] = start + sign * move
            losses.append(np.vdot(pooling.apply(vectors, entries), gradient))
        array[:] = start
        assert (losses[0] - losses[1]) / 2 == pytest.approx(np.vdot(slope, move), rel=0.02, abs=2e-6)


@pytest.mark.parametrize("recipe", [RECIPES[0], RECIPES[2]], ids=repr)
def test_a_batch_of_empty_texts_learns_nothing(recipe):
    pooling, vectors, entries = problem(recipe, (0, 0))
    pooled, backward = pooling.pool(vectors, entries)
    assert not pooled.any() and not any(slope.any() for slope in backward(pooled + 1, np.zeros_like(vectors)))


def test_weights_of_the_wrong_shape_are_refused():
    for recipe in RECIPES:
        pooling = problem(recipe)[0]
        assert pooling.fits(0, DIM) and not pooling.fits(0, DIM + 1)
        with pytest.raises(ValueError, match="shape"):
            replace(pooling, bias=pooling.bias[..., 1:].copy())


def test_batches_hold_each_text_once_and_bound_their_padding():
    lengths = np.append(np.random.default_rng(0).geometric(0.02, 500) - 1, 5000)
    batches = list(similar_lengths(lengths, 2000))
    assert sorted(np.concatenate(batches)) == np.flatnonzero(lengths).tolist()
    places = [len(batch) * lengths[batch].max() for batch in batches]
    assert places[0] == 5000 and max(places[1:]) <= 2000 and sum(places) < 1.3 * lengths.sum()
