"""Fitting `SWEM`."""

import numpy as np

from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.pooling import SWEM_POOLINGS
from shallows.models.pooling.swem import Mean
from shallows.models.recipes.embeddings import SWEM
from shallows.models.scorer import Scorer
from shallows.models.scorers.bag import Bag, Weighting
from shallows.models.scorers.encoder import Encoder
from shallows.models.scorers.pooled import Pooled
from shallows.training.embeddings.lexicon import build_lexicon, lexicon_key
from shallows.training.embeddings.minibatch import train_head
from shallows.training.embeddings.readers import FixedInputs, InputSource, LearnedInputs, TunedTable, fixed_encoder
from shallows.training.run import Fitted, Run

_FOLDED_ROWS = 4096


def fit(recipe: SWEM, examples: Examples, run: Run) -> Fitted:
    key, random, pooling = lexicon_key(recipe), run.random(), SWEM_POOLINGS[recipe.pooling](recipe.window)
    lexicon = examples.remember(key, lambda: build_lexicon(recipe, examples.inputs, run.threads))
    reader: InputSource
    if recipe.table == "fixed" and not recipe.token_dropout:
        reader = FixedInputs(recipe, examples, run, fixed_encoder(recipe, lexicon, pooling), (key, pooling))
    else:
        table = TunedTable(recipe, lexicon, lambda *shape: 0.02 * random.random(shape, np.float32) - 0.01)
        reader = LearnedInputs(recipe, lexicon, table, pooling, random)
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
