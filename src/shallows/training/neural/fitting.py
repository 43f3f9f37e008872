"""Fitting `CNN` and `LSTM` in PyTorch. A step sends the device its batch, and reads nothing back."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from shallows.base.progress import log
from shallows.base.pytorch import choose_device, torch_threads
from shallows.base.ragged import Indices
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.recipes.neural import CNN, LSTM
from shallows.models.scorers.head import Dense, Head
from shallows.models.scorers.pooled import Pooled, paired_width
from shallows.text.inputs import Sentences, Texts
from shallows.text.tokeniser import Tokeniser
from shallows.training.embeddings.lexicon import Lexicon, build_lexicon, lexicon_key
from shallows.training.neural.losses import summed_loss
from shallows.training.neural.network import Network
from shallows.training.neural.tagging import TagLearner
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, train_epochs

_SAMPLE_ROWS = 1024


def fit(recipe: CNN | LSTM, examples: Examples, run: Run) -> Fitted:
    assert recipe.batch_size and recipe.epochs
    device, random, inputs, size = choose_device(run.device), run.random(), examples.inputs, recipe.batch_size
    texts = inputs.words if isinstance(inputs, Sentences) else inputs
    lexicon = examples.remember(lexicon_key(recipe), lambda: build_lexicon(recipe, texts, run.threads))
    if recipe.max_tokens and not run.trial:
        _tell_of_cuts(lexicon.texts, recipe.max_tokens, type(recipe).__name__)

    def step(epoch: int) -> float:
        total = torch.zeros((), device=device)
        for batch in np.split(random.permutation(len(examples)), range(size, len(examples), size)):
            run.check()
            loss = learner.loss(batch)
            learner.network.learn(loss / len(batch))
            total += loss.detach()
        return float(total) / len(examples)

    with single_threaded_blas(), torch_threads(run.threads):
        learner = (TagLearner if inputs.form == "tokens" else TextLearner)(recipe, examples, lexicon, device, random)
        schedule = {name: getattr(recipe, name) for name in ("epochs", "patience", "validate_every", "learning_rate")}
        return train_epochs(examples, run, step, learner.snapshot, **schedule)


def _tell_of_cuts(texts: Texts, limit: int, reader: str) -> None:
    """The shallow models read whole texts, so a limit that bites makes the comparison uneven."""
    lengths = np.concatenate([np.diff(block.tokens(Tokeniser()).offsets) for block in texts.blocks()])
    if cut := np.count_nonzero(lengths >= limit):
        log.info(f"{cut:,} of {len(texts):,} texts reach max_tokens={limit}, past which the {reader} reads nothing.")


class TextLearner:
    """A head on the pooled vector of each text, or on the two of each pair."""

    def __init__(
        self, recipe: CNN | LSTM, examples: Examples, lexicon: Lexicon, device: Any, random: np.random.Generator
    ) -> None:
        self._pairing, self._rows = recipe.pairing, len(examples)
        self._objective = objective = Objective.of(examples, recipe.loss, recipe.class_weight)
        copies = paired_width(1, recipe.pairing)
        self.network = Network(recipe, lexicon, device, random, outputs=objective.outputs, copies=copies)
        (first, _), (last, bias) = self.network.head[0], self.network.head[-1]
        self._centre, self._gain = first.new_zeros(len(first)), first.new_ones(len(first))
        with torch.no_grad():
            bias.copy_(torch.tensor(objective.prior_scores()))
            if recipe.standardise and recipe.vectors is not None:
                self._standardise(random.permutation(len(examples))[:_SAMPLE_ROWS], not recipe.token_dropout)
                last *= 0.1 if recipe.hidden else 0  # Inputs of unit variance would make random weights loud.

    def _standardise(self, rows: Indices, centred: bool) -> None:
        """Dropout on tokens inflates a maximum, so a mean taken under it would be no centre in prediction."""
        sample = self._features(rows)
        if not (sample == sample[0]).all():
            self._centre = sample.mean(dim=0) * centred
            spread = (sample - self._centre).square().mean(dim=0).sqrt()
            self._gain = 1 / spread.maximum(0.05 * spread.mean())

    def _features(self, batch: Indices) -> Tensor:
        if self._pairing is None:
            return self.network.pool(*self.network.words(batch))
        u, v = self.network.pool(*self.network.words(np.concatenate([batch, batch + self._rows]))).chunk(2)
        sides = () if self._pairing == "symmetric" else (u, v)
        return torch.cat([u * v, *sides, u - v if self._pairing == "signed" else (u - v).abs()], dim=1)

    def loss(self, batch: Indices) -> Tensor:
        scores = self.network.scores((self._features(batch) - self._centre) * self._gain)
        return summed_loss(self._objective, scores, batch)

    def snapshot(self) -> Pooled:
        network, objective = self.network, self._objective
        first, *rest = network.saved_head()
        weights = network.array(self._gain)[:, None] * first.weights
        head = Head((Dense(weights, first.bias - network.array(self._centre) @ weights), *rest))
        encoder = network.saved_encoder(network.saved_pooling())
        return Pooled(encoder, head.rescaled(objective.scale, objective.centre), self._pairing)
