"""Fitting `SWEM`."""

import numpy as np

from shallows.examples import Examples
from shallows.model.bag import Bag, Weighting
from shallows.model.encoder import Encoder
from shallows.model.pooled import Pooled
from shallows.model.pooling import SWEM_POOLINGS
from shallows.model.pooling.mean import Mean
from shallows.model.scorer import Scorer
from shallows.recipes.embeddings import SWEM
from shallows.runtime.threads import single_threaded_blas
from shallows.training.lexicon import build_lexicon, lexicon_key
from shallows.training.minibatch import train_head
from shallows.training.readers import FixedReader, LearningReader, Reader, Table, fixed_encoder
from shallows.training.run import Fitted, Run

_FOLDED_ROWS = 4096


def fit(recipe: SWEM, examples: Examples, run: Run) -> Fitted:
    key, random, pooling = lexicon_key(recipe), run.random(), SWEM_POOLINGS[recipe.pooling](recipe.window)
    lexicon = examples.remember(key, lambda: build_lexicon(recipe, examples.inputs, run.threads))
    reader: Reader
    if recipe.table == "fixed" and not recipe.token_dropout:
        reader = FixedReader(recipe, examples, run, fixed_encoder(recipe, lexicon, pooling), (key, pooling))
    else:
        table = Table(recipe, lexicon, lambda *shape: 0.02 * random.random(shape, np.float32) - 0.01)
        reader = LearningReader(recipe, lexicon, table, pooling, random)
    with single_threaded_blas():
        fitted = train_head(recipe, examples, run, reader, random)
        assert isinstance(fitted.scorer, Pooled)
        return fitted._replace(scorer=_folded(fitted.scorer)) if recipe.fold_head else fitted


def _folded(scorer: Pooled) -> Scorer:
    """A linear head over a mean is a bag with a weight for each row and output. Others stay as they are."""
    encoder, (layer, *deeper) = scorer.encoder, scorer.head.layers
    assert isinstance(encoder, Encoder)
    if deeper or scorer.pairing or encoder.pooling != Mean() or encoder.max_tokens or scorer.outputs > encoder.dim:
        return scorer
    rows = np.arange(len(encoder.vocabulary), dtype=np.uint32)
    parts = [encoder.vectors(part) @ layer.weights for part in np.array_split(rows, len(rows) // _FOLDED_ROWS + 1)]
    return Bag(encoder.vocabulary, np.concatenate(parts), (Weighting("count", "mean"),), layer.bias)
