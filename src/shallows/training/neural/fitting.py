"""Fitting `CNN` and `LSTM`: SWEM's training, with a pooling that learns."""

from dataclasses import replace

import numpy as np

from shallows.base.progress import log
from shallows.base.pytorch import choose_device, torch_threads
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.recipes.neural import CNN, LSTM
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import Encoder
from shallows.text.inputs import Sentences, Texts
from shallows.text.tokeniser import Tokeniser
from shallows.training.embeddings.lexicon import build_lexicon, lexicon_key
from shallows.training.embeddings.minibatch import train_head
from shallows.training.embeddings.readers import LearnedInputs, TunedTable
from shallows.training.neural.encoders import Learner
from shallows.training.neural.tagging import fit_tagger
from shallows.training.run import Fitted, Run


def fit(recipe: CNN | LSTM, examples: Examples, run: Run) -> Fitted:
    device, random, inputs = choose_device(run.device), run.random(), examples.inputs
    texts = inputs.words if isinstance(inputs, Sentences) else inputs
    lexicon = examples.remember(lexicon_key(recipe), lambda: build_lexicon(recipe, texts, run.threads))
    if recipe.max_tokens and not run.trial:
        _tell_of_cuts(lexicon.texts, recipe.max_tokens, type(recipe).__name__)
    table = TunedTable(recipe, lexicon, lambda *shape: random.normal(0, 0.1, shape))
    with single_threaded_blas(), torch_threads(run.threads):
        if isinstance(inputs, Sentences):
            return fit_tagger(recipe, examples, run, lexicon, table, device, random)
        learner = Learner(recipe, recipe.dim or table.values.shape[1], device, random)
        return train_head(recipe, examples, run, _DeepReader(recipe, lexicon, table, learner, random), random)


def _tell_of_cuts(texts: Texts, limit: int, reader: str) -> None:
    """The shallow models read whole texts, so a limit that bites makes the comparison uneven."""
    lengths = np.concatenate([np.diff(block.tokens(Tokeniser()).offsets) for block in texts.blocks()])
    if cut := np.count_nonzero(lengths >= limit):
        log.info(f"{cut:,} of {len(texts):,} texts reach max_tokens={limit}, past which the {reader} reads nothing.")


class _DeepReader(LearnedInputs):
    pooling: Learner

    def after_batch(self, gradients: tuple[Float32, ...]) -> None:
        self.pooling.step(gradients)

    def snapshot(self) -> Encoder:
        return replace(super().snapshot(), pooling=self.pooling.snapshot())
