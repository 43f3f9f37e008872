"""Fitting `TTBB`."""

import math
from dataclasses import replace

import numpy as np

from shallows.examples import Examples
from shallows.model.encoder import Encoder
from shallows.model.pooling.sif import Sif
from shallows.model.scorer import Float32
from shallows.recipes.embeddings import TTBB
from shallows.runtime.threads import single_threaded_blas
from shallows.training.adam import Adam
from shallows.training.component import CommonComponent
from shallows.training.lexicon import Lexicon, build_lexicon, lexicon_key
from shallows.training.minibatch import train_head
from shallows.training.probabilities import row_probabilities
from shallows.training.readers import FixedReader, LearningReader, Table, fixed_encoder
from shallows.training.run import Fitted, Run, diverged


def fit(recipe: TTBB, examples: Examples, run: Run) -> Fitted:
    key, random = lexicon_key(recipe), run.random()
    lexicon = examples.remember(key, lambda: build_lexicon(recipe, examples.inputs, run.threads))
    with single_threaded_blas():
        if recipe.table == "fixed" and recipe.update == "none" and not recipe.token_dropout:
            key = *key, recipe.counts, recipe.smoothing, recipe.centre
            pooling = examples.remember(key, lambda: starting_sif(recipe, lexicon, lexicon.pretrained))
            fixed = FixedReader(recipe, examples, run, fixed_encoder(recipe, lexicon, pooling), key)
            return train_head(recipe, examples, run, fixed, random)
        table = Table(recipe, lexicon, lambda *shape: 0.1 * random.standard_normal(shape, np.float32))
        reader = _SifReader(recipe, lexicon, table, random)
        return train_head(recipe, examples, run, reader, random, reader.before_epoch)


def starting_sif(recipe: TTBB, lexicon: Lexicon, table: Float32) -> Sif:
    probabilities = row_probabilities(lexicon.vocabulary, lexicon.texts, recipe.counts)
    sif = Sif(probabilities, np.array([math.log10(recipe.smoothing)], np.float32), np.zeros(table.shape[1], np.float32))
    weights = sif.weigh(np.arange(len(table), dtype=np.uint32))
    return replace(sif, component=CommonComponent(lexicon.entries, len(table), recipe.centre).solve(table, weights))


class _SifReader(LearningReader):
    """Also moves the pooling's exponent and component, in place."""

    recipe: TTBB
    pooling: Sif

    def __init__(self, recipe: TTBB, lexicon: Lexicon, table: Table, random: np.random.Generator) -> None:
        assert recipe.learning_rate is not None
        super().__init__(recipe, lexicon, table, starting_sif(recipe, lexicon, table.values), random)
        learned = {"none": 0, "gradient": 2}.get(recipe.update, 1)
        self._adams = [Adam(array, recipe.learning_rate) for array in self.pooling.parameters[:learned]]
        self._common = CommonComponent(lexicon.entries, len(table.values), recipe.centre)
        self._rows = np.arange(len(table.values), dtype=np.uint32)

    def before_epoch(self, epoch: int) -> None:
        if self.recipe.update == "lazy" and epoch and epoch % self.recipe.period == 0:
            self.pooling.component[:] = self._common.solve(self.table.values, self.pooling.weigh(self._rows))

    def after_batch(self, gradients: tuple[Float32, ...]) -> None:
        for adam, gradient in zip(self._adams, gradients, strict=False):
            adam.step(gradient)
        if self.recipe.update == "exact":
            component = self.pooling.component
            component[:] = self._common.follow(self.table.values, self.pooling.weigh(self._rows), component)

    def snapshot(self) -> Encoder:
        exponent, component = (array.copy() for array in self.pooling.parameters)
        if not (np.isfinite(exponent).all() and np.isfinite(component).all()):
            raise diverged(self.recipe.learning_rate)
        return replace(super().snapshot(), pooling=Sif(self.pooling.probabilities, exponent, component))
