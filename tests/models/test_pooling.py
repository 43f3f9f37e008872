"""Every pooling, forward and backward, against its formula under PyTorch's automatic differentiation."""

import numpy as np
import pytest

from shallows.base.ragged import Ragged, offsets_of
from shallows.models.pooling import SWEM_POOLINGS
from shallows.models.pooling.sif import Sif
from shallows.models.scorers.pooled import pair_features, pair_gradients, paired_width

torch = pytest.importorskip("torch")

TEXTS = [[3, 1, 3, 0, 6, 2, 5, 4], [], [5], [2, 4], [0, 1, 2], []]  # A repeat, empty, and shorter than the window.
WINDOW = 3
FORMULAS = {
    "aver": lambda v: v.mean(0),
    "max": lambda v: v.max(0).values,
    "concat": lambda v: torch.cat([v.mean(0), v.max(0).values]),
    "hier": lambda v: v.unfold(0, min(WINDOW, len(v)), 1).mean(2).max(0).values,
}


def floats(*shape, seed=0, mean=0.0):
    return np.random.default_rng(seed).normal(mean, 1, shape).astype(np.float32)


def leaf(array):
    return torch.tensor(array, dtype=torch.float64, requires_grad=True)


def pool(pooling, table, texts=TEXTS):
    ids = np.array([word for text in texts for word in text], np.uint32)
    return pooling.pool(table, Ragged(ids, pooling.weigh(ids), offsets_of([len(text) for text in texts])))


def assert_agrees(pooling, table, formula, leaves):
    pooled, backward = pool(pooling, table)
    expected = torch.stack([formula(text) if text else torch.zeros(pooling.width(table.shape[1])) for text in TEXTS])
    np.testing.assert_allclose(pooled, expected.detach(), rtol=1e-4, atol=1e-5)
    gradient, row_gradient = floats(*pooled.shape, seed=1), np.zeros_like(table)
    own = backward(gradient, row_gradient)
    expected.backward(torch.tensor(gradient))
    for found, wanted in zip([row_gradient, *own], leaves, strict=True):
        np.testing.assert_allclose(found, wanted.grad, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("dim", [1, 63, 300])
@pytest.mark.parametrize("name", SWEM_POOLINGS)
def test_swem_pooling(name, dim):
    table = floats(7, dim, mean=-2)  # Mostly negative, so that a zero fill would show.
    rows = leaf(table)
    assert_agrees(SWEM_POOLINGS[name](WINDOW), table, lambda text: FORMULAS[name](rows[text]), [rows])


@pytest.mark.parametrize("dim", [1, 63])
def test_sif_pooling(dim):
    table, shares = floats(7, dim), np.array([0.3, 0.01, 0, 0.001, 0.2, 0.0001, 0.05], np.float32)
    sif = Sif(shares, np.array([-2], np.float32), 0.2 * floats(dim, seed=2))
    rows, exponent, component = leaves = [leaf(array) for array in (table, *sif.parameters)]

    def formula(text):
        weights = 10**exponent / (10**exponent + torch.tensor(shares[text]))
        mean = weights @ rows[text] / len(text)
        return mean - (component @ mean) * component

    assert_agrees(sif, table, formula, leaves)


@pytest.mark.parametrize(("window", "expected"), [(1, [1, 0, 0]), (2, [0.5, 0.5, 0])])
def test_a_tie_goes_to_the_first_position(window, expected):
    table, row_gradient = np.ones((3, 1), np.float32), np.zeros((3, 1), np.float32)
    pool(SWEM_POOLINGS["hier"](window), table, [[0, 1, 2]])[1](np.ones((1, 1), np.float32), row_gradient)
    assert row_gradient[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("pairing", "formula"),
    [
        ("signed", lambda u, v: [u * v, u, v, u - v]),
        ("absolute", lambda u, v: [u * v, u, v, (u - v).abs()]),
        ("symmetric", lambda u, v: [u * v, (u - v).abs()]),
    ],
)
def test_pair_features(pairing, formula):
    u, v, gradient = floats(4, 5), floats(4, 5, seed=1), floats(4, paired_width(5, pairing), seed=2)
    leaves = leaf(u), leaf(v)
    expected = torch.cat(formula(*leaves), 1)
    expected.backward(torch.tensor(gradient))
    np.testing.assert_allclose(pair_features(u, v, pairing), expected.detach(), rtol=1e-5)
    wanted = torch.cat([side.grad for side in leaves])
    np.testing.assert_allclose(pair_gradients(u, v, pairing, gradient), wanted, atol=1e-5)
