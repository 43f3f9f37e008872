"""A model that fastText trained, as a scorer and a decision."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.errors import ModelFileError
from shallows.base.files import StrPath
from shallows.base.parts import require, require_shape
from shallows.base.tasks import LABEL_PREFIX
from shallows.base.threads import computed_once
from shallows.fasttext.file_format import save_fasttext
from shallows.fasttext.ranker import Ranker, tree_paths
from shallows.fasttext.reading import LineReader, PackedLines
from shallows.fasttext.weights import END_OF_LINE, Weights
from shallows.models.decision import Float64, ManyLabels, OneLabel, sigmoid
from shallows.models.model import Model
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.text.inputs import Texts

_SIGMOID_STEPS = (1 / (1 + np.exp(8 - np.arange(513) / 32))).astype(np.float32)  # From -8 to 8, in steps of 1/32.


@dataclass(frozen=True, eq=False)
class FastTextScorer(Scorer, kind="fasttext"):
    """scores = output matrix · the mean of the text's input rows; under the loss "hs", each label's log probability.

    Label i of the file has its score in column columns[i]. A text with only the end-of-line token counts as unknown.
    """

    weights: Weights
    columns: NDArray[np.uint32]

    def __post_init__(self) -> None:
        require(self.weights.supervised, "a supervised model")
        require_shape("columns", self.columns, self.weights.dictionary.labels)
        require((np.sort(self.columns) == np.arange(self.outputs)).all(), "a column for each label")

    @property
    def outputs(self) -> int:
        return len(self.columns)

    @computed_once
    def _ranker(self) -> Ranker:
        return Ranker(self.weights)

    @computed_once
    def compiled(self) -> "core.Scorer":
        return core.fasttext_scorer(self._ranker.compiled, self.columns)

    def _pool(self, block: Texts) -> Float32:
        return self._ranker.encoder.pool(PackedLines(*block.packed))[0]

    def save_fasttext(self, path: StrPath) -> None:
        save_fasttext(self.weights, path)

    def embed_block(self, block: Texts) -> Float32:
        return self._pool(block)[:, :-1]

    def contributions(self, block: Texts, direction: Float32) -> tuple[dict[str, float], float]:
        """A word's part includes its subwords'. An n-gram's is what its span adds beyond the shorter spans in it."""
        encoder, pooled = self._ranker.encoder, self._pool(block)
        slope = self._slope(pooled[0, :-1], direction[self.columns]) / max(pooled[0, -1], 1)
        words, _ = encoder.reader.split(block.array[0].as_buffer().to_pybytes())
        parts: dict[str, float] = defaultdict(float)
        shorter: np.ndarray = np.zeros(len(words) + 2)
        inner = shorter
        for length in range(1, min(max(self.weights.header.wordNgrams, 1), len(words)) + 1):
            spans = [b" ".join(words[first : first + length]) for first in range(len(words) - length + 1)]
            means, _ = encoder.pool(PackedLines.of(spans, ended=False))
            totals = (means[:, :-1] @ slope) * means[:, -1]
            effects = totals - shorter[: len(spans)] - shorter[1 : len(spans) + 1] + inner[1 : len(spans) + 1]
            inner, shorter = shorter, totals
            for span, effect in zip(spans, effects.tolist(), strict=True):
                if effect and span != END_OF_LINE:
                    parts[span.decode(errors="replace")] += effect
        return parts, float(self.score_block(block).values[0] @ direction) - sum(parts.values())

    def _slope(self, vector: Float32, direction: Float32) -> np.ndarray:
        """How scores · direction changes with the text's vector, on average over the way from zero to `vector`."""
        head = self._ranker.head
        if head.rule != "tree":
            return direction.astype(np.float64) @ head.output
        paths = tree_paths(head.children)
        signs = 2 * paths.values - 1
        odds = signs * (head.output @ vector.astype(np.float64))[paths.ids]
        gains = np.log(2) - np.logaddexp(0, -odds)
        secants = np.divide(gains, odds, out=sigmoid(odds), where=np.abs(odds) > 1e-6)
        shares = np.bincount(paths.ids, np.repeat(direction, paths.lengths) * signs * secants, len(head.output))
        return shares @ head.output


def _stepped(scores: Scores, prior: Float64) -> Float64:
    """fastText looks its sigmoid up in a table, and users' thresholds were set on those values."""
    values = np.nan_to_num(scores.values)
    steps = _SIGMOID_STEPS[((values.clip(-8, 8) + np.float32(8)) * np.float32(32)).astype(np.intp)]
    return np.where(scores.known[:, None], np.where(np.abs(values) > 8, values > 0, steps), prior)


@dataclass(frozen=True, eq=False)
class SteppedLabel(OneLabel, kind="fasttext-one-label"):
    """The likeliest label under negative sampling. Each has the probability sigmoid(score), from fastText's table."""

    def probabilities(self, scores: Scores) -> Float64:
        return _stepped(scores, self.prior)


@dataclass(frozen=True, eq=False)
class SteppedLabels(ManyLabels, kind="fasttext-many-labels"):
    """Every label whose sigmoid(score), from fastText's table, reaches its threshold."""

    def probabilities(self, scores: Scores) -> Float64:
        return _stepped(scores, self.prior)


def as_model(weights: Weights, source: str) -> Model:
    """Labels are sorted and lose their prefix. One-vs-all becomes multi-label, and the other losses single-label."""
    header, dictionary = weights.header, weights.dictionary
    if not weights.supervised:
        raise ModelFileError(f"{source}: it holds word vectors, and has no labels to predict. Pass it as --vectors.")
    names = [
        name.decode(errors="backslashreplace").removeprefix(LABEL_PREFIX)
        for name in dictionary.entries(dictionary.words)
    ]
    order = np.array(sorted(range(len(names)), key=names.__getitem__))
    labels, counts = tuple(names[place] for place in order), dictionary.counts[dictionary.words + order].astype(float)
    scorer = FastTextScorer(weights, np.argsort(order).astype(np.uint32))
    settings = {"recipe": "fastText", **dataclasses.asdict(header)}
    if header.loss == "ova":
        (end,) = LineReader(header, dictionary).entries([END_OF_LINE])
        lines = max(dictionary.counts[end] if end >= 0 else counts.sum(), counts.max(), 1)
        return Model(scorer, SteppedLabels(labels, counts / lines, np.full(len(labels), 0.5)), "multi-label", settings)
    if len(labels) == 1:
        raise ModelFileError(
            f"{source}: its only label is {labels[0]!r}, so it decides nothing. Train it on two or more."
        )
    decision = SteppedLabel if header.loss == "ns" else OneLabel
    return Model(scorer, decision(labels, counts / max(counts.sum(), 1)), "single-label", settings)
