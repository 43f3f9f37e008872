"""How probable each row's entry is, from the training texts or from a file of counts."""

import numpy as np
import pyarrow as pa

from shallows.base.errors import DataError
from shallows.base.ragged import Ragged
from shallows.models.scorer import Float32
from shallows.text.conversion import as_texts
from shallows.text.corpus import Corpus, learn_corpus
from shallows.text.features import Features
from shallows.text.inputs import Texts
from shallows.text.vocabulary import Vocabulary


def row_probabilities(vocabulary: Vocabulary, texts: Texts, counts_file: str | None) -> Float32:
    """A word without a count has probability zero, and an n-gram that of its rarest word."""
    if counts_file is None:
        corpus = learn_corpus(texts, Features(1), distinct=False)
        counts, total = corpus.frequencies.astype(np.float64), float(len(corpus.entries.ids))
    else:
        corpus, counts, total = _read_counts(counts_file)
    shares = np.append(counts / max(total, 1e-300), 0).astype(np.float32)  # Row -1 stands for a word not counted.
    if vocabulary.features.ngrams == 1 or not len(vocabulary):
        return shares[corpus.vocabulary.rows_of(vocabulary.keys)]
    spelled = learn_corpus(as_texts(vocabulary.spell()), Features(1), distinct=False)
    return _smallest(spelled.entries, shares[corpus.vocabulary.rows_of(spelled.vocabulary.keys)])


def _smallest(lists: Ragged, values: Float32) -> Float32:
    smallest = np.minimum.reduceat(np.append(values[lists.ids], np.float32(1)), lists.offsets[:-1])
    return np.where(lists.lengths > 0, smallest, np.float32(0))


def _read_counts(path: str) -> tuple[Corpus, np.ndarray, float]:
    """Spellings that fold alike add up. A line of several tokens counts only towards the total."""
    try:
        with pa.input_stream(path, compression="detect") as stream:
            lines = stream.read().decode("utf-8-sig", "replace").split("\n")
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"{path}: cannot read the word counts ({error}). Check the path.") from error
    parsed = [_parse_line(line, path, number) for number, line in enumerate(lines, 1) if line.strip()]
    counts = np.array([count for _, count in parsed])
    if not counts.any():
        raise DataError(f"{path}: there are no counts. Give each line a word and how often it occurs.")
    corpus = learn_corpus(as_texts([word for word, _ in parsed]), Features(1), distinct=False)
    single = corpus.entries.lengths == 1
    rows = corpus.entries.ids[corpus.entries.offsets[:-1][single]]
    return corpus, np.bincount(rows, counts[single], len(corpus.vocabulary)), float(counts.sum())


def _parse_line(line: str, path: str, number: int) -> tuple[str, float]:
    try:
        word, count = line.rsplit(maxsplit=1)
        if 0 <= float(count) < 1e100:
            return word, float(count)
    except ValueError:
        pass
    raise DataError(
        f"{path}:{number}: expected a word, white space and its count, but found {line[:40]!r}. Mend the line."
    )
