"""What a fastText `.bin` or `.ftz` holds. Each part checks whatever the core will assume of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.memory import aligned_zeros
from shallows.base.parts import Part, require, require_shape

LONGEST_NGRAM = 100  # A text's rows grow with this, so a damaged header must not choose it freely.
END_OF_LINE = b"</s>"

Loss = Literal["hs", "ns", "softmax", "ova"]
Mode = Literal["cbow", "skipgram", "supervised"]

# Checking more would add much to the time that a large model takes to load.
_MOST_CHECKED_FLOATS = 1 << 24


@dataclass(frozen=True)
class Header(Part, kind="fasttext-header"):
    """The training arguments that the file keeps, in its order and under fastText's names."""

    dim: int
    ws: int
    epoch: int
    minCount: int
    neg: int
    wordNgrams: int
    loss: Loss
    model: Mode
    bucket: int
    minn: int
    maxn: int
    lrUpdateRate: int
    t: float

    def __post_init__(self) -> None:
        require(self.dim > 0 and 0 <= self.bucket < 1 << 31, "a positive dimension and bucket count")
        require(0 <= self.minn < 1 << 31 and 0 <= self.maxn <= LONGEST_NGRAM, f"subwords of 0 to {LONGEST_NGRAM}")
        require(0 <= self.wordNgrams <= LONGEST_NGRAM, f"word n-grams of 0 to {LONGEST_NGRAM}")
        require(self.bucket or (self.wordNgrams <= 1 and self.maxn < max(self.minn, 1)), "buckets for its n-grams")


@dataclass(frozen=True, eq=False)
class Dictionary(Part, kind="fasttext-dictionary"):
    """The first `words` entries are words and the rest labels. A NUL ends each one in `spellings`.

    In a pruned model, `kept` pairs each remaining bucket with its row, counted from the end of the words' rows.
    """

    spellings: NDArray[np.uint8]
    counts: NDArray[np.int64]
    words: int
    tokens: int
    kept: NDArray[np.int32] | None = None

    def __post_init__(self) -> None:
        require_shape("spellings", self.spellings, None)
        require_shape("counts", self.counts, len(self.starts) - 1)
        require(0 <= self.words <= len(self.counts) and (self.counts >= 0).all(), "counts of the words and labels")
        if self.kept is not None:
            require_shape("kept", self.kept, None, 2)
            require(((self.kept[:, 1] >= 0) & (self.kept[:, 1] < len(self.kept))).all(), "a row for each kept bucket")

    @classmethod
    def of(
        cls, entries: list[bytes], counts: np.ndarray, words: int, tokens: int, kept: np.ndarray | None = None
    ) -> "Dictionary":
        return cls(np.frombuffer(b"\0".join([*entries, b""]), np.uint8), counts.astype(np.int64), words, tokens, kept)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.concatenate([[0], np.flatnonzero(self.spellings == 0) + 1])

    @property
    def labels(self) -> int:
        return len(self.counts) - self.words

    def entries(self, start: int = 0, stop: int | None = None) -> list[bytes]:
        return (
            self.spellings[self.starts[start] : self.starts[-1 if stop is None else stop]].tobytes().split(b"\0")[:-1]
        )


@dataclass(frozen=True, eq=False)
class Quantised(Part, kind="fasttext-quantised"):
    """A matrix whose rows are cut into pieces `width` wide (the last may be narrower), each one of 256 centroids.

    `centroids` holds each piece's in turn. With `norms`, a one-column matrix, each row is scaled by its own.
    """

    codes: NDArray[np.uint8]
    centroids: NDArray[np.float32]
    width: int
    norms: "Quantised | None" = None

    def __post_init__(self) -> None:
        require_shape("centroids", self.centroids, self.centroids.size // core.CENTROIDS * core.CENTROIDS)
        require(0 < self.width < 1 << 31 and np.isfinite(self.centroids).all(), "a codebook of finite numbers")
        require_shape("codes", self.codes, None, -(-(len(self.centroids) // core.CENTROIDS) // self.width))
        require(self.norms is None or self.norms.shape == (len(self.codes), 1), "one norm for each row")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), len(self.centroids) // core.CENTROIDS

    def __getitem__(self, rows: slice | np.ndarray) -> NDArray[np.float32]:
        """Some rows, decoded."""
        codes, dim = self.codes[rows], self.shape[1]
        decoded = aligned_zeros((len(codes), dim), np.float32)
        for piece, first in enumerate(range(0, dim, self.width)):
            book = self.centroids[core.CENTROIDS * first : core.CENTROIDS * (first + self.width)].reshape(
                core.CENTROIDS, -1
            )
            decoded[:, first : first + self.width] = book[codes[:, piece]]
        if self.norms is not None:
            decoded *= self.norms[rows]
        return decoded


@dataclass(frozen=True, eq=False)
class Weights(Part, kind="fasttext-weights"):
    """A whole file. `input` has a row for each word, then for each bucket; a dense one may be unaligned."""

    header: Header
    dictionary: Dictionary
    input: NDArray[np.float32] | Quantised
    output: NDArray[np.float32] | Quantised

    def __post_init__(self) -> None:
        header, dictionary, kept = self.header, self.dictionary, self.dictionary.kept
        if kept is not None:
            require(((kept[:, 0] >= 0) & (kept[:, 0] < header.bucket)).all(), "kept buckets below the bucket count")
        inputs = dictionary.words + (header.bucket if kept is None else len(kept))
        outputs = dictionary.labels if self.supervised else dictionary.words
        require(outputs, "a label" if self.supervised else "a word")
        for name, matrix, rows in ("input", self.input, inputs), ("output", self.output, outputs):
            require(matrix.shape == (rows, header.dim), f"an {name} matrix of {rows} by {header.dim}")
            if isinstance(matrix, np.ndarray):
                require_shape(name, matrix, rows, header.dim)
                require(matrix.size > _MOST_CHECKED_FLOATS or np.isfinite(matrix).all(), f"finite {name} weights")

    @property
    def supervised(self) -> bool:
        return self.header.model == "supervised"
