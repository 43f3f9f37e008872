"""The emissions of a `cnn` or `lstm` tagger: each word's vector, read among its neighbours, under a head."""

from dataclasses import dataclass

import numpy as np

from shallows.base.parts import require
from shallows.base.ragged import Indices, Ragged
from shallows.base.tasks import Form
from shallows.models.pooling.deep import DeepPooling
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.encoder import Encoder
from shallows.models.scorers.head import Head
from shallows.text.inputs import Sentences, Texts

# What the tokeniser folds away or cuts apart: a leading capital, capitals only, a digit, a hyphen.
SHAPES = (r"^\p{Lu}", r"^\p{Lu}{2,}$", r"\p{Nd}", "-")


def word_shapes(words: Texts) -> Float32:
    import pyarrow.compute as pc

    return np.column_stack([pc.match_substring_regex(words.array, shape) for shape in SHAPES]).astype(np.float32)


def in_order(bounds: Indices) -> Ragged:
    """Sentences whose tokens each have a row of their own."""
    return Ragged(np.arange(bounds[-1], dtype=np.uint32), np.ones(bounds[-1], np.float32), bounds)


@dataclass(frozen=True, eq=False)
class ContextEmissions(Scorer, kind="context-emissions"):
    """`words` gives each word one vector, as if it were a text; `context` reads that and the word's `SHAPES`."""

    words: Encoder
    context: DeepPooling
    head: Head

    def __post_init__(self) -> None:
        dim = self.words.width + len(SHAPES)
        require(self.context.fits(0, dim) and self.head.inputs == self.context.width(dim), "layers that fit each other")

    @property
    def form(self) -> Form:
        return "tokens"

    @property
    def outputs(self) -> int:
        return self.head.outputs

    @property
    def parameters(self) -> int:
        return self.words.parameters + sum(array.size for array in self.context.parameters) + self.head.parameters

    def score_block(self, block: Sentences) -> Scores:
        vectors = np.hstack([self.words.encode(block.words)[0], word_shapes(block.words)])
        states = self.context.apply(vectors, in_order(block.bounds), by_token=True)
        return Scores(self.head.apply(states), np.ones(len(block), np.bool_), block.bounds)
