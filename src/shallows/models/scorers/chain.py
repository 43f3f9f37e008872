"""A tagger's two halves: a linear-chain CRF over any scorer of tokens, and the decision that reads it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from shallows import core
from shallows.base.parts import require, require_shape
from shallows.base.ragged import Indices
from shallows.base.tasks import Form, Label
from shallows.models.decision import Decision, Float64
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.text.inputs import Sentences


@dataclass(frozen=True, eq=False)
class Chain(Scorer, kind="chain"):
    """Gives each token every tag's marginal probability and then, in one more column, its tag on the best path.

    `transitions[i, j]` scores tag j after tag i; the last row starts a sentence and the last column ends one.
    Decoding here, not in the decision, lets the scores of folds with different transitions be joined.
    """

    emissions: Scorer
    transitions: Float32

    def __post_init__(self) -> None:
        require(self.emissions.form == "tokens" and self.emissions.outputs, "emissions for tokens")
        require_shape("transitions", self.transitions, self.outputs, self.outputs)

    @property
    def form(self) -> Form:
        return "tokens"

    @property
    def outputs(self) -> int:
        return self.emissions.outputs + 1

    def score_block(self, block: Sentences) -> Scores:
        emissions = np.ascontiguousarray(self.emissions.score_block(block).values, np.float32)
        decoded = np.empty((len(emissions), self.outputs), np.float32)
        core.decode_chains(emissions, block.bounds, self.transitions, decoded)
        return Scores(decoded, np.ones(len(block), np.bool_), block.bounds)


@dataclass(frozen=True, eq=False)
class Tags(Decision, kind="tags"):
    """The best path of a `Chain`. Probabilities are marginals, so a token's likeliest tag may be another."""

    labels: tuple[Label, ...]

    def accepts(self, outputs: int) -> bool:
        return outputs == len(self.labels) + 1

    def probabilities(self, scores: Scores) -> Float64:
        marginals = scores.values[:, :-1].astype(np.float64)
        return marginals / marginals.sum(axis=1, keepdims=True)

    def choose(self, scores: Scores) -> Indices:
        return scores.values[:, -1].astype(np.int64)

    def answers(self, scores: Scores) -> list[Any]:
        assert scores.offsets is not None
        tags = self.label_array[self.choose(scores)].tolist()
        return [tags[start:stop] for start, stop in pairwise(scores.offsets.tolist())]
