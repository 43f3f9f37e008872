"""An encoder from texts alone: pretrained rows under a recipe's pooling, or a frozen transformer."""

from shallows.base.errors import DataError, SettingError
from shallows.base.threads import single_threaded_blas
from shallows.models.pooling import SWEM_POOLINGS
from shallows.models.recipes.base import Recipe
from shallows.models.recipes.embeddings import SWEM, TTBB
from shallows.models.recipes.neural import Transformer
from shallows.models.scorers.encoder import TextEncoder
from shallows.text.inputs import Inputs
from shallows.text.vocabulary import without_spellings
from shallows.training.embeddings.lexicon import build_lexicon
from shallows.training.embeddings.readers import fixed_encoder
from shallows.training.embeddings.ttbb import starting_sif


def fit_encoder(recipe: Recipe, inputs: Inputs, threads: int) -> TextEncoder:
    """The texts give the vocabulary and, for TTBB, the word probabilities and the common component."""
    if isinstance(recipe, Transformer):
        from shallows.training.neural.pretrained import read_encoder

        return read_encoder(recipe)
    if not isinstance(recipe, SWEM | TTBB) or recipe.vectors is None or recipe.table not in (None, "fixed"):
        raise SettingError(
            f"{recipe} learns its text vectors from labels, and there are none. "
            "Train it first, or use pretrained vectors with ttbb, swem-aver, swem-max, swem-concat or swem-hier."
        )
    if not len(inputs):
        raise DataError("There are no texts to fit on. Give at least one.")
    recipe = recipe.replace(table="fixed", quantise=False)
    lexicon = build_lexicon(recipe, inputs, threads)
    if isinstance(recipe, SWEM):
        pooling = SWEM_POOLINGS[recipe.pooling](recipe.window)
    else:
        with single_threaded_blas():
            pooling = starting_sif(recipe, lexicon, lexicon.pretrained)
    return without_spellings(fixed_encoder(recipe, lexicon, pooling))
