"""A `CNN` or an `LSTM` that tags: a head on each token's state gives the emissions of a CRF."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from shallows.base.errors import SettingError
from shallows.base.ragged import Indices, take_lists
from shallows.data.examples import Examples
from shallows.models.pooling.swem import Mean
from shallows.models.recipes.neural import CNN, LSTM
from shallows.models.scorers.chain import Chain
from shallows.models.scorers.emissions import SHAPES, ContextEmissions, word_shapes
from shallows.models.scorers.head import Head
from shallows.text.inputs import Sentences
from shallows.training.embeddings.lexicon import Lexicon
from shallows.training.neural.network import Network
from shallows.training.objective import example_weights

_TRANSITION_PACE = 10  # Each transition is one number, which has much further to go than a layer's weights.


class TagLearner:
    """`lexicon` holds each word as a text, whose vector is the mean of what the tokeniser cuts it into."""

    def __init__(
        self, recipe: CNN | LSTM, examples: Examples, lexicon: Lexicon, device: Any, random: np.random.Generator
    ) -> None:
        assert isinstance(examples.inputs, Sentences)
        if recipe.loss != "log":
            raise SettingError(f"{type(recipe).__name__}: a CRF trains on the log loss. Leave out loss={recipe.loss}.")
        self._bounds, self._shapes = examples.inputs.bounds, word_shapes(examples.inputs.words)
        self._tags, self._weights = examples.targets.values, example_weights(examples, recipe.class_weight)
        count = len(examples.targets.labels)
        self.network = Network(recipe, lexicon, device, random, outputs=count, extra=len(SHAPES))
        self._transitions = self.network.weights(np.zeros((count + 1, count + 1)), _TRANSITION_PACE)

    def loss(self, batch: Indices) -> Tensor:
        network, device = self.network, self.network.device
        tokens, bounds = take_lists(self._bounds, batch)
        inputs = torch.hstack([_means(*network.words(tokens)), torch.tensor(self._shapes[tokens], device=device)])
        emissions = network.scores(network.pool(inputs, bounds, by_token=True))
        return chain_loss(emissions, bounds, self._tags[tokens], self._weights[batch], self._transitions)

    def snapshot(self) -> Chain:
        network = self.network
        emissions = ContextEmissions(
            network.saved_encoder(Mean()), network.saved_pooling(), Head(tuple(network.saved_head()))
        )
        return Chain(emissions, network.array(self._transitions))


def _means(vectors: Tensor, offsets: Indices) -> Tensor:
    lengths = np.diff(offsets)
    owners = torch.tensor(np.repeat(np.arange(len(lengths)), lengths), device=vectors.device)
    sums = vectors.new_zeros(len(lengths), vectors.shape[1]).index_add(0, owners, vectors)
    return sums / vectors.new_tensor(np.maximum(lengths, 1))[:, None]


def chain_loss(emissions: Tensor, bounds: Indices, tags: Indices, weights: np.ndarray, transitions: Tensor) -> Tensor:
    """Σ weight · -ln p(tags) over sentences. The last row of `transitions` starts one, and the last column ends one."""
    lengths, edge = np.diff(bounds), len(transitions) - 1
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    if not len(order):
        return emissions.sum()
    firsts, lasts = bounds[order], bounds[order + 1] - 1

    def sent(array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=emissions.device)

    before = np.roll(tags, 1)
    before[firsts] = edge
    steps = emissions.gather(1, sent(tags)[:, None])[:, 0] + transitions[sent(before), sent(tags)]
    right = steps @ sent(np.repeat(weights, lengths)) + transitions[sent(tags[lasts]), edge] @ sent(weights[order])

    # The forward algorithm, over the sentences that reach each place. Those are always the first few.
    reaching = [firsts[lengths[order] > place] + place for place in range(lengths.max())]
    opening, *later = emissions[sent(np.concatenate(reaching))].split([len(tokens) for tokens in reaching])
    paths, ended = opening + transitions[edge, :edge], []
    for own in later:
        ended.append(paths[len(own) :])
        paths = own + (paths[: len(own), :, None] + transitions[:edge, :edge]).logsumexp(dim=1)
    totals = (torch.cat([paths, *reversed(ended)]) + transitions[:edge, edge]).logsumexp(dim=1)
    return totals @ sent(weights[order]) - right
