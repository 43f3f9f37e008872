"""The scorer of `crf`: each token's tags from its own and its neighbours' features and vectors."""

import unicodedata
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, require, require_shape
from shallows.base.ragged import Indices, Ragged
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.models.pooling.deep import DeepPooling
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.bag import Bag
from shallows.models.scorers.encoder import Encoder
from shallows.models.scorers.head import Head
from shallows.text.inputs import Sentences, Texts
from shallows.text.tokeniser import Tokeniser
from shallows.text.vocabulary import index_keys, look_up

_CLASSIFIED_CHARACTERS = 0x2C00  # The cased scripts in use and the common symbols lie below.
# What the tokeniser folds away or cuts apart: a leading capital, capitals only, a digit, a hyphen.
SHAPES = (r"^\p{Lu}", r"^\p{Lu}{2,}$", r"\p{Nd}", "-")


@cache
def _character_classes() -> NDArray[np.uint8]:
    """Capital, small letter, digit and so on, by Python's frozen Unicode 3.2. ASCII symbols stand for themselves."""
    classes = {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "d", "L": "o", "M": "o", "P": "p", "S": "s"}
    categories = map(unicodedata.ucd_3_2_0.category, map(chr, range(_CLASSIFIED_CHARACTERS)))
    letters = [classes.get(name) or classes.get(name[0], "u") for name in categories]
    letters[:128] = [letter if letter in "Xxd" else chr(code) for code, letter in enumerate(letters[:128])]
    return np.frombuffer("".join(letters).encode(), np.uint8)


@dataclass(frozen=True)
class Templates(Part, kind="templates"):
    """Each of `pairs` is (position, trait, position, trait), with the traits of `core/tagging/traits.hpp`."""

    pairs: tuple[tuple[int, int, int, int], ...]
    tokeniser: Tokeniser = field(default_factory=Tokeniser)

    def __post_init__(self) -> None:
        require(
            all(abs(place) <= core.FARTHEST_REACH for pair in self.pairs for place in pair[::2]), "nearer neighbours"
        )
        require(all(0 <= trait < core.TRAITS for pair in self.pairs for trait in pair[1::2]), "known traits")

    def keys(self, block: Sentences) -> tuple[NDArray[np.uint64], Indices]:
        """Every token's keys, and where each token's begin."""
        keys = core.template_keys(block.words.packed, block.bounds, _character_classes(), self.pairs)
        return keys, np.arange(len(block.words) + 1) * len(self.pairs)


@dataclass(frozen=True, eq=False)
class WindowEmissions(Scorer, kind="window-emissions"):
    """A token's scores = Σ its templates' rows + Σ (the vector of each word within `reach`) · that position's rows.

    The table has a row for each dimension at each position, then one for each of `keys`. `vectors` gives a word's
    vector as its scores.
    """

    templates: Templates
    keys: NDArray[np.uint64]
    table: Float32
    reach: int = 0
    vectors: Bag | None = None

    def __post_init__(self) -> None:
        require(0 <= self.reach <= core.FARTHEST_REACH, f"a reach from 0 to {core.FARTHEST_REACH}")
        require_shape("keys", self.keys, None)
        require_shape("table", self.table, (2 * self.reach + 1) * self.dim + len(self.keys), None)

    @property
    def form(self) -> Form:
        return "tokens"

    @property
    def outputs(self) -> int:
        return self.table.shape[1]

    @property
    def dim(self) -> int:
        return self.vectors.outputs if self.vectors else 0

    @computed_once
    def _index(self) -> "core.Index":
        return index_keys(self.keys)

    def score_block(self, block: Sentences) -> Scores:
        keys, offsets = self.templates.keys(block)
        features = look_up(self._index, keys, offsets)
        values = np.empty((len(block.words), self.outputs), np.float32)
        vectors = self.vectors.score_block(block.words).values if self.vectors else values[:, :0]
        core.score_tokens((features.id_lists, vectors, self.reach), block.bounds, self.table, values)
        return Scores(values, np.ones(len(block), np.bool_), block.bounds)


def word_shapes(words: Texts) -> Float32:
    import pyarrow.compute as pc

    return np.column_stack([pc.match_substring_regex(words.array, shape) for shape in SHAPES]).astype(np.float32)


def in_order(bounds: Indices) -> Ragged:
    """Sentences whose tokens each have a row of their own."""
    return Ragged(np.arange(bounds[-1], dtype=np.uint32), np.ones(bounds[-1], np.float32), bounds)


@dataclass(frozen=True, eq=False)
class ContextEmissions(Scorer, kind="context-emissions"):
    """A token's scores = head(its state in `context`, which reads each word's vector and `SHAPES`).

    `words` gives each word its vector, as if it were a text.
    """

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
