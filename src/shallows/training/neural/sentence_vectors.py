"""An encoder's vectors for texts, each computed once."""

import threading
from typing import Any

import numpy as np

from shallows.base.clock import clock
from shallows.base.pytorch import choose_device, torch_threads
from shallows.base.threads import computed_once
from shallows.models.recipes.neural import Transformer
from shallows.models.scorer import Float32
from shallows.training.neural.pretrained import build_encoder, read_encoder
from shallows.training.run import Run


class SentenceVectors:
    """`seconds` has what each text that it holds took to read. No budget is charged for opening the encoder."""

    def __init__(self, recipe: Transformer, run: Run) -> None:
        self._source, self._device = recipe.encoder, choose_device(run.device)
        with clock.paused():
            self.encoder = read_encoder(recipe).on(self._device)
        self.seconds: dict[str, float] = {}
        self._vectors: dict[str, np.ndarray] = {}
        self._lock = threading.Lock()

    @computed_once
    def network(self) -> Any:
        with clock.paused():
            return build_encoder(self.encoder, self._source, self._device)

    def of(self, texts: list[str], run: Run) -> Float32:
        with self._lock, torch_threads(run.threads):
            if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
                started = clock.now()
                self._vectors |= self._read(new, run)
                self.seconds |= dict.fromkeys(new, (clock.now() - started) / len(new))
        return np.array([self._vectors[text] for text in texts], np.float32).reshape(-1, self.encoder.width)

    def _read(self, texts: list[str], run: Run) -> dict[str, np.ndarray]:
        return dict(zip(texts, self.encoder.embed(texts, self.network, run.check), strict=True))
