"""The rows that an embedding model starts from, shared by every trial on the same texts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.base.errors import TrainingError
from shallows.base.memory import require_memory
from shallows.base.ragged import Ragged
from shallows.models.recipes.embeddings import EmbeddingRecipe
from shallows.models.scorer import Float32
from shallows.models.scorers.encoder import first_tokens
from shallows.models.scorers.tables import StoredRows, stored
from shallows.text.corpus import learn_corpus
from shallows.text.features import Features
from shallows.text.inputs import Inputs, Pairs, Texts
from shallows.text.vectors.loading import load_vectors
from shallows.text.vocabulary import Vocabulary

_ADVICE = "Lower max_rows or extra_words, or raise min_count."


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The training entries come first in `vocabulary`, with their `pretrained` rows (zeros unless `found`).

    After them come `extra` words, which training never saw. `texts` holds all first sides, then any second ones.
    """

    texts: Texts
    vocabulary: Vocabulary
    pretrained: Float32
    found: NDArray[np.bool_]
    extra: tuple[StoredRows, ...] = ()

    @property
    def nbytes(self) -> int:
        return self.pretrained.nbytes + sum(rows.values.nbytes for rows in self.extra) + 2 * self.texts.array.nbytes

    @cached_property
    def entries(self) -> Ragged:
        """Each text's rows among the training entries, in order."""
        trained = Vocabulary(self.vocabulary.features, self.vocabulary.keys[: len(self.found)])
        return Ragged.join([trained.encode(block) for block in self.texts.blocks()])


def lexicon_key(recipe: EmbeddingRecipe) -> tuple[object, ...]:
    names = "vectors", "ngrams", "min_count", "max_rows", "extra_words", "max_tokens", "quantise"
    return "lexicon", recipe.table == "tuned", *(getattr(recipe, name) for name in names)


def build_lexicon(recipe: EmbeddingRecipe, inputs: Inputs, threads: int) -> Lexicon:
    """Unless the table is tuned, only entries with a pretrained row are kept, so n-grams vanish."""
    sides = (inputs.first, inputs.second) if isinstance(inputs, Pairs) else ()
    texts = Texts(pa.concat_arrays([side.array for side in sides])) if sides else inputs.joined()
    texts, tuned = first_tokens(texts, recipe.max_tokens), recipe.table == "tuned"
    features, min_count = Features(recipe.ngrams if tuned else 1), recipe.min_count or 1
    corpus = learn_corpus(
        texts, features, distinct=False, min_count=min_count, max_rows=recipe.max_rows, threads=threads
    )
    vocabulary = corpus.vocabulary
    if recipe.vectors is None:
        return Lexicon(texts, vocabulary, np.empty((len(vocabulary), 0), np.float32), np.zeros(len(vocabulary), bool))
    vectors = load_vectors(recipe.vectors)
    rows = len(vocabulary) + min(recipe.extra_words, len(vectors.vocabulary))
    require_memory(8 * rows * vectors.dim, f"A table of {rows:,} rows by {vectors.dim}", _ADVICE)
    pretrained, found = vectors.lookup(vocabulary, corpus.frequencies)
    if not tuned and not found.all():
        vocabulary, pretrained, found = vocabulary.take(np.flatnonzero(found)), pretrained[found], found[found]
    vocabulary, extra = vectors.extended(vocabulary, recipe.extra_words)
    lexicon = Lexicon(texts, vocabulary, pretrained, found, (stored(extra, recipe.quantise),))
    if not (tuned or len(found) or any(len(vocabulary.encode(block).ids) for block in texts.blocks())):
        raise TrainingError(
            f"{vectors.name} has a vector for no word of these texts. Use other vectors, or table=random."
        )
    return lexicon
