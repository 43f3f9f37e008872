from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from shallows import core
from shallows.base.ragged import offsets_of

SHAPES = [(2, [5, 0, 1, 7]), (3, [4, 2]), (8, [3, 1]), (11, [3]), (35, [2, 2])]


def problem(tags, lengths, spread=2.0):
    random = np.random.default_rng(tags)
    emissions, transitions = (
        random.normal(0, spread, shape).astype(np.float32) for shape in ((sum(lengths), tags), (tags + 1, tags + 1))
    )
    return emissions, offsets_of(lengths), transitions, random.integers(tags, size=sum(lengths))


def decode_chains(emissions, offsets, transitions):
    decoded = np.empty((len(emissions), len(transitions)), np.float32)
    core.decode_chains(emissions, offsets, transitions, decoded)
    return decoded


def every_path(emissions, transitions):
    """Each path of one sentence, closed by the start and end states, and its log probability."""
    tags = emissions.shape[1]
    paths = np.array([(tags, *path, tags) for path in product(range(tags), repeat=len(emissions))])
    scores = transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1, dtype=float)
    scores += emissions[np.arange(len(emissions)), paths[:, 1:-1]].sum(axis=1, dtype=float)
    return paths, scores - logsumexp(scores)


@pytest.mark.parametrize(("tags", "lengths"), SHAPES)
def test_decoding_matches_brute_force(tags, lengths):
    emissions, offsets, transitions, _ = problem(tags, lengths)
    decoded = decode_chains(emissions, offsets, transitions)
    for start, stop in pairwise(np.unique(offsets)):
        paths, logs = every_path(emissions[start:stop], transitions)
        marginals = [np.bincount(column, np.exp(logs), tags) for column in paths[:, 1:-1].T]
        np.testing.assert_allclose(decoded[start:stop, :-1], marginals, atol=2e-5)
        np.testing.assert_array_equal(decoded[start:stop, -1], paths[logs.argmax(), 1:-1])


@pytest.mark.parametrize(("tags", "lengths"), SHAPES)
def test_loss_and_gradients_match_brute_force(tags, lengths):
    emissions, offsets, transitions, gold = problem(tags, lengths)
    weights = np.linspace(0.5, 2, len(lengths), dtype=np.float32)
    gradients = np.full_like(emissions, np.nan), np.full_like(transitions, np.nan)
    loss = core.chain_gradient(emissions, (offsets, gold, weights), transitions, *gradients)
    expected, by_emission, by_transition = 0, np.zeros(emissions.shape), np.zeros(transitions.shape)
    for (start, stop), weight in zip(pairwise(offsets), weights, strict=True):
        if stop > start:
            paths, logs = every_path(emissions[start:stop], transitions)
            is_gold = (paths[:, 1:-1] == gold[start:stop]).all(axis=1)
            expected -= weight * logs[is_gold][0]
            excess = (weight * (np.exp(logs) - is_gold))[:, None]
            np.add.at(by_emission, (np.arange(start, stop), paths[:, 1:-1]), np.tile(excess, stop - start))
            np.add.at(by_transition, (paths[:, :-1], paths[:, 1:]), np.tile(excess, stop - start + 1))
    assert loss == pytest.approx(expected, abs=1e-3)
    np.testing.assert_allclose(gradients[0], by_emission, atol=1e-4)
    np.testing.assert_allclose(gradients[1], by_transition, atol=1e-4)


def test_a_long_sentence_with_extreme_scores_keeps_its_probabilities():
    emissions, offsets, transitions, _ = problem(5, [5000], spread=100.0)
    np.testing.assert_allclose(decode_chains(emissions, offsets, transitions)[:, :-1].sum(axis=1), 1, atol=1e-4)
