import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from shallows import core
from shallows.base.ragged import Ragged, offsets_of
from shallows.models.scorers.bag import Bag, Weighting
from shallows.text.conversion import as_texts
from shallows.text.corpus import learn_corpus
from shallows.text.features import Features

TEXTS = ["a b a c a", "", "d", "b " * 300 + "c", "unknown"]
COUNTS = np.array([[3, 1, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1], [0, 300, 1, 0], [0, 0, 0, 0]], float)
FORMULAS = {
    "softmax": lambda s, y: np.log(np.exp(s).sum()) - s @ y,
    "logistic": lambda s, y: np.log1p(np.exp(-(2 * y - 1) * s)).sum(),
    "hinge": lambda s, y: np.maximum(1 - (2 * y - 1) * s, 0).sum(),
    "squared-hinge": lambda s, y: (np.maximum(1 - (2 * y - 1) * s, 0) ** 2).sum(),
    "squared-error": lambda s, y: ((s - y) ** 2).sum() / 2,
}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def slope(function, point):
    steps = 1e-5 * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([function(point + step) - function(point - step) for step in steps]).reshape(point.shape) / 2e-5


def one_hot(labels):
    return Ragged(np.array(labels, np.uint32), np.ones(len(labels), np.float32), np.arange(len(labels) + 1))


@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 8, 9, 16, 77, 81, 300])
@pytest.mark.parametrize("scaling", ["none", "mean", "root", "unit"])
@pytest.mark.parametrize("counting", ["count", "presence", "log"])
def test_bag_scores_match_numpy(counting, scaling, width):
    vocabulary = learn_corpus(as_texts(["a b c d"]), Features(), distinct=True).vocabulary
    table, head, bias, sizes = normal(4, width), normal(width, 5, seed=1), normal(5, seed=2), 1 + normal(1, 4) ** 2
    bag = Bag(vocabulary, table, (Weighting(counting, scaling),), bias, sizes, head)

    weights = {"count": COUNTS, "presence": COUNTS > 0, "log": (1 + np.log(COUNTS + 1e-30)) * (COUNTS > 0)}[counting]
    sized = weights * sizes
    divisor = {"none": np.ones(5), "mean": sized.sum(1), "root": sized.sum(1) ** 0.5, "unit": (sized**2).sum(1) ** 0.5}
    expected = weights @ table / np.maximum(divisor[scaling], 1e-30)[:, None] @ head + bias

    fused = bag.score(as_texts(TEXTS))
    np.testing.assert_allclose(fused.values, expected, rtol=2e-4, atol=2e-3)
    assert fused.known.tolist() == [True, False, True, True, False]
    np.testing.assert_array_equal(bag.score_block(as_texts(TEXTS)).values, fused.values)
    np.testing.assert_array_equal(bag.score(TEXTS[:1]).values[0], fused.values[0])
    np.testing.assert_allclose(bag.folded().score(as_texts(TEXTS)).values, expected, rtol=2e-4, atol=2e-3)


@pytest.mark.parametrize("outputs", [1, 2, 9])
def test_one_text_of_any_length_scores_as_in_a_batch(outputs):
    random = np.random.default_rng(0)
    texts = ["", *(" ".join(random.choice([*"abcdefgé中"], int(1.3**power))) for power in range(36))]
    vocabulary = learn_corpus(as_texts(texts), Features(2, chars=(2, 3)), distinct=True).vocabulary
    bag = Bag(vocabulary, normal(len(vocabulary), outputs), (Weighting("log", "unit"),), normal(outputs))
    scores = bag.embed_block(as_texts(texts[1:])) + bag.bias
    np.testing.assert_array_equal([bag.score([text]).values[0] for text in texts[1:]], scores)


@pytest.mark.parametrize("loss", FORMULAS)
def test_loss_gradients_match_finite_differences(loss):
    scores, weights, labels, batch = 2 * normal(2, 4), np.array([1, 2, 3], np.float32), [0, 3, 1], np.array([2, 1])

    def reference(scores):
        return np.mean(
            [weights[e] * FORMULAS[loss](s, np.eye(4)[labels[e]]) for s, e in zip(scores, batch, strict=True)]
        )

    gradient = np.empty_like(scores)
    value = core.batch_gradient(loss, scores, one_hot(labels).take(batch), weights[batch], gradient)
    assert value == pytest.approx(reference(scores.astype(float)), rel=1e-5)
    np.testing.assert_allclose(gradient, slope(reference, scores.astype(float)), atol=1e-4)


@pytest.mark.parametrize("loss", FORMULAS)
def test_an_sgd_step_descends_the_gradient(loss):
    table, head, rate, l2, weight = normal(4, 19), normal(3, 19, seed=1) / 4, 0.1, 0.01, 2.0
    text = Ragged(np.array([0, 1, 2], np.uint32), np.array([3, 1, 1], np.float32), offsets_of([3]))

    def reference(table, head):
        return weight * FORMULAS[loss](head @ (COUNTS[0] @ table / 5), np.eye(3)[1])

    start = table.astype(float), head.astype(float)
    problem = text.id_lists, text.values, one_hot([1]), np.array([weight], np.float32), loss, l2
    core.sgd_epoch(problem, np.array([0]), (rate, 0.0), table, head)
    table_slope = slope(lambda t: reference(t, start[1]), start[0])
    head_slope = slope(lambda h: reference(start[0], h), start[1])
    stride = rate
    if loss in ("squared-error", "squared-hinge"):  # These take a shorter step in the same direction.
        stride = np.vdot(start[0] - table, table_slope) / np.vdot(table_slope, table_slope)
        assert rate / 10 < stride < rate
    np.testing.assert_allclose(table, start[0] - stride * table_slope, atol=1e-5)
    np.testing.assert_allclose(head, (1 - rate * l2) * start[1] - stride * head_slope, atol=1e-5)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared-hinge"])
@pytest.mark.parametrize("start", [-4.0, -0.3, 0.9, 4.0])
def test_a_dual_step_minimises_the_expected_loss(loss, start):
    share, cost = 0.8, 1.5
    bias, duals, none = np.float32([start]), np.zeros((1, 1), np.float32), np.empty((0, 0), np.float32)
    no_features = np.uint32([]), np.float32([]), np.array([0, 0])
    target = np.uint32([0]), np.float32([share]), np.array([0, 1])
    problem = no_features, target, np.float32([cost]), loss, none, 1.0
    core.dual_epoch(problem, np.array([0]), (np.zeros((1, 1), np.float32), bias, duals), none)

    def expected(score):
        return share * FORMULAS[loss](np.array([score]), 1) + (1 - share) * FORMULAS[loss](np.array([score]), 0)

    best = minimize_scalar(lambda score: (score - start) ** 2 / 2 + cost * expected(score), bounds=(-9, 9))
    assert bias[0] == pytest.approx(best.x, abs=1e-3)
    gradient, scores = np.empty((1, 1), np.float32), np.float32([[start]])
    assert core.batch_gradient(loss, scores, target, np.float32([1]), gradient) == pytest.approx(
        expected(start), rel=1e-5
    )
    assert gradient.item() == pytest.approx((expected(start + 1e-4) - expected(start - 1e-4)) / 2e-4, abs=1e-4)


@pytest.mark.parametrize("width", [1, 2, 5, 8, 23, 24, 25, 100])
def test_a_row_of_a_product_has_the_same_bits_among_any_others(width):
    inputs, weights, together = normal(11, 37), normal(37, width, seed=1), np.empty((11, width), np.float32)
    core.multiply(inputs, weights, together)
    np.testing.assert_allclose(together, inputs @ weights, atol=1e-4)
    for row in range(len(inputs)):
        core.multiply(inputs[row : row + 1], weights, alone := np.empty((1, width), np.float32))
        np.testing.assert_array_equal(alone[0], together[row])


@pytest.mark.parametrize("labels", [1, 2, 7, 8, 9, 77])
def test_margins_match_numpy(labels):
    scores = normal(200, labels).round(1)  # With ties.
    ranked = np.sort(scores, axis=1)
    np.testing.assert_array_equal(
        core.margins(scores), abs(scores[:, 0]) if labels == 1 else ranked[:, -1] - ranked[:, -2]
    )


@pytest.mark.parametrize(("sets", "parts"), [(0, 0), (7, 1), (200, 5)])
def test_each_set_is_dealt_to_the_least_loaded_part(sets, parts):
    random = np.random.default_rng(0)
    classes, (of_class, of_all) = random.integers(0, 4, sets), random.integers(1, 4, (2, sets)) / 8
    dealt = core.deal_sets((classes, of_class, of_all), np.zeros((4, parts)))
    assert len(dealt) == sets
    for place, part in enumerate(dealt):
        earlier = of_all[:place] + of_class[:place] * (classes[:place] == classes[place])
        assert part == np.bincount(dealt[:place], earlier, parts).argmin()
