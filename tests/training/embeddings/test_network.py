"""Layers, Adam, dropout and stored rows, each against an independent reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shallows.core import distinct_rows
from shallows.models.scorers.head import Head
from shallows.models.scorers.tables import stored
from shallows.training.embeddings.layers import Adam, Layers, dropped

torch = pytest.importorskip("torch")


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 1, shape).astype(np.float32)


def test_adam_on_some_rows_matches_sparse_adam():
    values = floats(6, 21)
    reference = torch.tensor(values, requires_grad=True)
    adam, optimiser = Adam(values, 0.05), torch.optim.SparseAdam([reference], 0.05)
    for step, rows in enumerate([[4, 0], [0, 2, 1], [4]]):
        gradient = floats(len(rows), 21, seed=step + 1)
        adam.step(gradient, np.array(rows, np.uint32))
        reference.grad = torch.sparse_coo_tensor([rows], gradient, values.shape, check_invariants=True)
        optimiser.step()
    np.testing.assert_allclose(values, reference.detach(), atol=1e-5)
    np.testing.assert_array_equal(values[[3, 5]], floats(6, 21)[[3, 5]])


def test_layers_train_as_in_pytorch_and_only_weights_decay():
    layers = Layers([7, 5, 3], 0.01, np.random.default_rng(0), l2=0.5)
    weights, biases = (
        [torch.tensor(getattr(layer, name), requires_grad=True) for layer in layers.layers]
        for name in ("weights", "bias")
    )
    optimiser = torch.optim.Adam([{"params": weights, "weight_decay": 0.5}, {"params": biases}], 0.01)

    def reference(inputs):
        return (inputs @ weights[0] + biases[0]).relu() @ weights[1] + biases[1]

    for step in range(5):
        inputs, gradient = torch.tensor(floats(4, 7, seed=step), requires_grad=True), floats(4, 3, seed=9 + step)
        optimiser.zero_grad()
        reference(inputs).backward(torch.tensor(gradient))
        optimiser.step()
        _, learn = layers.forward(floats(4, 7, seed=step))
        np.testing.assert_allclose(learn(gradient, True), inputs.grad, atol=1e-4)
    head = Head(tuple(layers.snapshot(average=False)))
    np.testing.assert_allclose(head.apply(floats(9, 7)), reference(torch.tensor(floats(9, 7))).detach(), atol=1e-4)


@pytest.mark.parametrize("rate", [0.2, 0.7])
def test_dropout_is_inverted_independent_and_repeated_on_the_gradient(rate):
    random, (values, gradient, later) = np.random.default_rng(0), np.ones((3, 400, 256), np.float32)
    dropped(values, rate, random)(gradient)
    dropped(later, rate, random)
    np.testing.assert_array_equal(values, gradient)
    np.testing.assert_allclose(np.unique(values), [0, 1 / (1 - rate)], rtol=1e-6)
    assert (values == 0).mean() == pytest.approx(rate, abs=0.01)
    for one, other in [(values, later), (values[1:], values[:-1]), (values[:, 1:], values[:, :-1])]:
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.02


@given(st.lists(st.integers(0, 49)), st.sampled_from([1, 1 << 16]))
def test_distinct_rows(numbers, stride):
    ids = np.array(numbers, np.uint32) * np.uint32(stride)
    rows, places = distinct_rows(ids, int(ids.max(initial=0)) + 1)
    assert rows.tolist() == list(dict.fromkeys(ids.tolist()))
    np.testing.assert_array_equal(rows[places], ids)


@pytest.mark.parametrize(("quantise", "error"), [(False, 0), (True, 1.001 / 254)])
def test_stored_rows_come_back_and_leave_other_sections_alone(quantise, error):
    matrix = floats(4, 37) * np.array([[1], [0], [1e-6], [1e6]], np.float32)
    vectors = np.full((6, 37), 7, np.float32)
    stored(matrix, quantise).fill(vectors, np.array([10, 11, 12, 13, 9, 14], np.uint32), 10)
    assert (np.abs(vectors[:4] - matrix) <= error * np.abs(matrix).max(axis=1, keepdims=True)).all()
    assert (vectors[4:] == 7).all()
