"""Fitting `Transformer`: only the head trains, so a text is embedded once for all folds, trials and the refit."""

import threading
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallows.base.clock import clock
from shallows.base.memory import require_memory
from shallows.base.pytorch import choose_device, torch_threads
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples
from shallows.models.recipes.neural import Transformer
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import TextEncoder
from shallows.models.scorers.pooled import Pooled
from shallows.models.scorers.transformer import SentenceEncoder
from shallows.text.inputs import Inputs, Pairs, Texts
from shallows.training.embeddings.minibatch import train_head
from shallows.training.embeddings.readers import FixedInputs
from shallows.training.neural.pretrained import build_encoder, read_encoder
from shallows.training.run import Fitted, Run


def fit(recipe: Transformer, examples: Examples, run: Run) -> Fitted:
    key = "sentence vectors", recipe.encoder, recipe.pooling, recipe.max_tokens, recipe.prompt
    store: _Store = run.memo.setdefault(key, _Store())
    encoder, texts = store.open(recipe, choose_device(run.device)), _distinct_texts(examples.inputs)
    require_memory(8 * len(texts) * encoder.width, f"Holding the vectors of {len(texts):,} texts", "Use fewer texts.")
    reused, head = sum(store.seconds.get(text, 0.0) for text in texts), recipe.head.resolved(examples.profile)
    store.vectors_of(texts, run)
    with single_threaded_blas():
        reader = FixedInputs(head, examples, run, _Remembered(store, run), key)
        fitted = train_head(head, examples, run, reader, run.random())
    assert isinstance(fitted.scorer, Pooled)
    # A model that is kept must really read its texts, or its measured speed would be the store's.
    return Fitted(fitted.scorer if run.trial else replace(fitted.scorer, encoder=encoder), fitted.epochs, reused)


def _distinct_texts(inputs: Inputs) -> list[str]:
    sides = (inputs.first, inputs.second) if isinstance(inputs, Pairs) else (inputs.joined(),)
    return list(dict.fromkeys(text for side in sides for text in side.array.to_pylist()))


@dataclass(eq=False)
class _Store:
    """One encoder, with the vector of each text that it has read and the seconds that took."""

    encoder: SentenceEncoder = field(init=False)
    seconds: dict[str, float] = field(default_factory=dict)
    _vectors: dict[str, Float32] = field(default_factory=dict)
    _built: Any = None
    _lock: Any = field(default_factory=threading.Lock)

    def open(self, recipe: Transformer, device: Any) -> SentenceEncoder:
        if self._built is None:
            with clock.paused(), self._lock:
                self._built = self._built or self._build(recipe, device)
        return self.encoder

    def _build(self, recipe: Transformer, device: Any) -> Any:
        self.encoder = read_encoder(recipe).on(device)
        return build_encoder(self.encoder, recipe.encoder, device)

    def vectors_of(self, texts: list[str], run: Run) -> Float32:
        with self._lock, torch_threads(run.threads):
            if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
                started = clock.now()
                self._vectors.update(zip(new, self.encoder.embed(new, self._built, run.check), strict=True))
                self.seconds.update(dict.fromkeys(new, (clock.now() - started) / len(new)))
        return np.array([self._vectors[text] for text in texts], np.float32).reshape(-1, self.encoder.width)


@dataclass(frozen=True, eq=False)
class _Remembered(TextEncoder):
    store: _Store
    run: Run

    @property
    def width(self) -> int:
        return self.store.encoder.width

    @property
    def parameters(self) -> int:
        return self.store.encoder.parameters

    def encode(self, block: Texts) -> tuple[Float32, NDArray[np.bool_]]:
        vectors = self.store.vectors_of(block.array.to_pylist(), self.run)
        return vectors, np.count_nonzero(vectors, axis=1) > 0
