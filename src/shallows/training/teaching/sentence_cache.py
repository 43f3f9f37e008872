"""Sentence vectors kept on disk, so that an encoder reads a text once. The texts themselves are not kept."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from shallows.base.errors import OutputError
from shallows.base.files import replacing
from shallows.base.progress import log, track
from shallows.models.container import serialise
from shallows.models.scorer import Float32
from shallows.models.scorers.transformer import SentenceEncoder
from shallows.text.vectors.cache import cache_folder

_SHARD_TEXTS = 1000  # An interrupted run loses no more than these.
_KEY_BYTES = 16


class SentenceCache:
    """One encoder's vectors. They are rounded to half precision, so that a first run and a repeat agree."""

    def __init__(self, encoder: SentenceEncoder) -> None:
        # Named by content, so that a folder's new weights are never answered with the old ones' work.
        self._folder = cache_folder() / "sentences" / hashlib.sha256(serialise(encoder)).hexdigest()[:24]
        self._record = np.dtype([("key", f"V{_KEY_BYTES}"), ("vector", np.float16, encoder.width)])
        self._vectors: dict[bytes, np.ndarray] = {}
        self._writable = True

    def vectors_of(self, texts: Sequence[str], embed: Callable[[list[str]], Float32]) -> Float32:
        """`embed` is given only the texts that neither this object nor the disk holds."""
        keys = [hashlib.blake2b(text.encode(), digest_size=_KEY_BYTES).digest() for text in texts]
        self._recall(set(keys) - self._vectors.keys())
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._vectors}
        if new:
            self._compute(new, embed)
        return np.array([self._vectors[key] for key in keys], np.float32).reshape(-1, *self._record["vector"].shape)

    def _recall(self, wanted: set[bytes]) -> None:
        for path in sorted(self._folder.glob("*.npy")) if wanted else ():
            with suppress(OSError, ValueError, EOFError):  # A damaged shard's texts are read again.
                shard = np.load(path, mmap_mode="r")
                if shard.dtype == self._record:
                    self._keep(shard[[key in wanted for key in shard["key"].tolist()]])

    def _compute(self, new: dict[bytes, str], embed: Callable[[list[str]], Float32]) -> None:
        keys = sorted(new, key=lambda key: len(new[key]))  # Texts of like length need little padding.
        done = 0
        with track("The teacher reads", sum(map(len, new.values()))) as update:
            for start in range(0, len(keys), _SHARD_TEXTS):
                own = keys[start : start + _SHARD_TEXTS]
                texts = [new[key] for key in own]
                shard = np.array(list(zip(own, embed(texts), strict=True)), self._record)
                self._keep(shard)
                self._write(self._folder / f"{own[0].hex()}.npy", shard)
                done += sum(map(len, texts))
                update(done, f"{start + len(own):,} of {len(keys):,} texts")

    def _keep(self, shard: np.ndarray) -> None:
        self._vectors.update(zip(shard["key"].tolist(), shard["vector"], strict=True))

    def _write(self, path: Path, shard: np.ndarray) -> None:
        if not self._writable:
            return
        try:
            with replacing(path) as file:
                np.save(file, shard)
        except OutputError:
            self._writable = False
            log.warning(f"Cannot write to {self._folder}, so the teacher's work is not cached. Set SHALLOWS_CACHE.")
