"""Fitting `Transformer`: only the head trains, so a text is embedded once for all folds, trials and the refit."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from shallows.base.memory import require_memory
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.recipes.neural import Transformer
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import TextEncoder
from shallows.models.scorers.pooled import Pooled
from shallows.text.inputs import Inputs, Pairs, Texts
from shallows.training.embeddings.minibatch import train_head
from shallows.training.embeddings.readers import FixedInputs
from shallows.training.neural.sentence_vectors import SentenceVectors
from shallows.training.run import Fitted, Run


def fit(recipe: Transformer, examples: Examples, run: Run) -> Fitted:
    key = "sentence vectors", recipe.encoder, recipe.pooling, recipe.max_tokens, recipe.prompt
    store, texts = run.remember(key, lambda: SentenceVectors(recipe, run)), _distinct_texts(examples.inputs)
    encoder = store.encoder
    require_memory(8 * len(texts) * encoder.width, f"Holding the vectors of {len(texts):,} texts", "Use fewer texts.")
    reused, head = sum(store.seconds.get(text, 0.0) for text in texts), recipe.head.resolved(examples.profile)
    store.of(texts, run)
    with single_threaded_blas():
        reader = FixedInputs(head, examples, run, _Remembered(store, run), key)
        fitted = train_head(head, examples, run, reader, run.random())
    assert isinstance(fitted.scorer, Pooled)
    # A model that is kept must really read its texts, or its measured speed would be the store's.
    return Fitted(fitted.scorer if run.trial else replace(fitted.scorer, encoder=encoder), fitted.epochs, reused)


def _distinct_texts(inputs: Inputs) -> list[str]:
    sides = (inputs.first, inputs.second) if isinstance(inputs, Pairs) else (inputs.joined(),)
    return list(dict.fromkeys(text for side in sides for text in side.array.to_pylist()))


@dataclass(frozen=True, eq=False)
class _Remembered(TextEncoder):
    store: SentenceVectors
    run: Run

    @property
    def width(self) -> int:
        return self.store.encoder.width

    @property
    def parameters(self) -> int:
        return self.store.encoder.parameters

    def encode(self, block: Texts) -> tuple[Float32, NDArray[np.bool_]]:
        vectors = self.store.of(block.array.to_pylist(), self.run)
        return vectors, np.count_nonzero(vectors, axis=1) > 0
