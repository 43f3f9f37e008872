"""A teacher's sentence vectors, kept on disk between runs. The texts themselves are not kept."""

import hashlib
import timeit
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import OutputError
from shallows.base.files import replacing
from shallows.base.progress import log, track
from shallows.base.pytorch import require_extra, torch_threads
from shallows.models.container import serialise
from shallows.models.recipes.neural import Transformer
from shallows.models.scorer import Float32
from shallows.text.inputs import Inputs
from shallows.text.vectors.cache import cache_folder
from shallows.text.vectors.pieces import Pieces
from shallows.training.neural.sentence_vectors import SentenceVectors
from shallows.training.run import Run

_SHARD_TEXTS = 1000  # An interrupted run loses no more than these.
_KEY_BYTES = 16
_TIMED_BYTES = 1 << 13
_SAMPLED_TEXTS = 500


class CachedVectors(SentenceVectors):
    """They are rounded to half precision, so that a first run and a repeat agree. No budget is charged for them."""

    def __init__(self, recipe: Transformer, run: Run) -> None:
        require_extra("An encoder as --teacher", "transformers")
        super().__init__(recipe, run)
        with clock.paused():  # Named by content, so that a folder's new weights are never answered with old work.
            self._folder = cache_folder() / "sentences" / hashlib.sha256(serialise(self.encoder)).hexdigest()[:24]
        self._record = np.dtype([("key", f"V{_KEY_BYTES}"), ("vector", np.float16, self.encoder.width)])
        self._run, self._writable = run, True

    def __call__(self, inputs: Inputs) -> Float32:
        with clock.paused():
            return self.of(inputs.joined().array.to_pylist(), self._run)

    def texts_per_second(self, inputs: Inputs) -> float:
        """On one thread and without the cache, as the board times every model."""
        texts = next(inputs.blocks(_TIMED_BYTES)).joined().array.to_pylist()
        network = self.network
        with clock.paused(), torch_threads(1):
            seconds = min(timeit.repeat(lambda: self.encoder.embed(texts, network), number=1, repeat=2))
        return len(texts) / seconds

    def known_share(self, inputs: Inputs) -> float:
        """Of the words in a sample, the share that the encoder has whole. It is low in a language that it lacks."""
        sample = inputs.take(np.arange(0, len(inputs), len(inputs) // _SAMPLED_TEXTS + 1)).joined().normalised()
        words = Counter(filter(str.isalpha, " ".join(sample.array.to_pylist()).split()))
        pieces = Pieces(self.encoder.tokeniser.tobytes().decode()).split(list(words))
        known = sum(count for count, own in zip(words.values(), pieces, strict=True) if len(own) == 1)
        return known / words.total() if words else 1.0

    def _read(self, texts: list[str], run: Run) -> dict[str, np.ndarray]:
        by_key = {hashlib.blake2b(text.encode(), digest_size=_KEY_BYTES).digest(): text for text in texts}
        shards = self._recalled(by_key)
        known = {key for shard in shards for key in shard["key"].tolist()}
        if new := {key: text for key, text in by_key.items() if key not in known}:
            shards += self._computed(new)
        return {by_key[bytes(key)]: vector for shard in shards for key, vector in shard}

    def _recalled(self, wanted: dict[bytes, str]) -> list[np.ndarray]:
        shards = []
        for path in sorted(self._folder.glob("*.npy")):
            with suppress(OSError, ValueError, EOFError):  # A damaged shard's texts are read again.
                shard = np.load(path, mmap_mode="r")
                if shard.dtype == self._record:
                    shards.append(shard[[key in wanted for key in shard["key"].tolist()]])
        return shards

    def _computed(self, new: dict[bytes, str]) -> list[np.ndarray]:
        keys = sorted(new, key=lambda key: len(new[key]))  # Texts of like length need little padding.
        shards, done = [], 0
        with track("The teacher reads", sum(map(len, new.values()))) as update:
            for start in range(0, len(keys), _SHARD_TEXTS):
                own = keys[start : start + _SHARD_TEXTS]
                texts = [new[key] for key in own]
                vectors = self.encoder.embed(texts, self.network)
                shards.append(np.array(list(zip(own, vectors, strict=True)), self._record))
                self._write(self._folder / f"{own[0].hex()}.npy", shards[-1])
                done += sum(map(len, texts))
                update(done, f"{start + len(own):,} of {len(keys):,} texts")
        return shards

    def _write(self, path: Path, shard: np.ndarray) -> None:
        if not self._writable:
            return
        try:
            with replacing(path) as file:
                np.save(file, shard)
        except OutputError:
            self._writable = False
            log.warning(f"Cannot write to {self._folder}, so the teacher's work is not cached. Set SHALLOWS_CACHE.")
