"""A blend in which a table answers the texts that it is sure of, and the slow members see only the rest."""

from dataclasses import dataclass

import numpy as np

from shallows.base.arrow import numbers
from shallows.base.parts import require
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.bag import Bag
from shallows.models.scorers.blend import Blend
from shallows.text.conversion import as_texts
from shallows.text.inputs import Texts


def margins(values: Float32) -> np.ndarray:
    """How far each row's best label leads the next. A lone score is the lead of one of two labels."""
    if values.shape[1] == 1:
        return np.abs(values[:, 0], dtype=np.float64)
    rows, best = np.arange(len(values)), values.argmax(axis=1)
    others = values.copy()
    others[rows, best] = -np.inf
    return (values[rows, best] - others[rows, others.argmax(axis=1)]).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Cascade(Scorer, kind="cascade"):
    """The table's scores where its best label leads by `least_margin`; elsewhere table_weight · table + others."""

    table: Bag
    table_weight: float
    others: Scorer
    least_margin: float

    def __post_init__(self) -> None:
        require((self.others.form, self.others.outputs) == ("text", self.outputs), "members that agree")

    @property
    def outputs(self) -> int:
        return self.table.outputs

    @property
    def parameters(self) -> int:
        return self.table.parameters + self.others.parameters

    def score_block(self, block: Texts) -> Scores:
        scores = self.table.score_block(block)
        doubtful = np.flatnonzero(margins(scores.values) < self.least_margin)
        if len(doubtful):
            others = self.others.score_block(Texts(block.array.take(numbers(doubtful))))
            scores.values[doubtful] = np.float32(self.table_weight) * scores.values[doubtful] + others.values
            scores.known[doubtful] |= others.known
        return scores

    def score_text(self, text: str) -> Float32 | None:
        scores = self.table.score_text(text)
        if scores is None:
            return super().score_text(text)
        if self.table.best_label(text, float(self.least_margin)) >= 0:
            return scores
        return np.float32(self.table_weight) * scores + self.others.score_block(as_texts([text])).values[0]

    def best_label(self, text: str) -> int:
        best = self.table.best_label(text, float(self.least_margin))
        return best if best >= 0 else super().best_label(text)

    def embed_block(self, block: Texts) -> Float32:
        return np.concatenate([self.table.embed_block(block), self.others.embed_block(block)], axis=1)

    def contributions(self, block: Texts, direction: Float32) -> tuple[dict[str, float], float] | None:
        if margins(self.table.score_block(block).values)[0] >= self.least_margin:
            return self.table.contributions(block, direction)
        both = Blend((self.table, self.others), (self.table_weight, 1.0), np.zeros(self.outputs, np.float32))
        return both.contributions(block, direction)
