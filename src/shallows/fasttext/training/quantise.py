"""Making a model small as fastText does: keep the longest rows, then code them in pieces (Joulin et al. 2016)."""

from dataclasses import replace

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.progress import track
from shallows.base.ragged import Indices
from shallows.base.threads import ordered_map, thread_count
from shallows.fasttext.file_format import fasttext_size
from shallows.fasttext.reading import LineReader
from shallows.fasttext.training.arguments import Arguments
from shallows.fasttext.training.supervised import descend
from shallows.fasttext.weights import END_OF_LINE, Dictionary, Quantised, Weights
from shallows.models.scorer import Float32
from shallows.training.run import Run
from shallows.training.shrinking.codes import codes_of, k_means

_OUTPUT_WIDTH = 2


def quantise(weights: Weights, arguments: Arguments, run: Run) -> Weights:
    """The weights given are left as they are."""
    if not weights.supervised:
        raise SettingError("Only supervised models can be quantised; this one holds word vectors.")
    if isinstance(weights.input, Quantised):
        raise SettingError("The model is already quantised. Start from its .bin file.")
    if 0 < arguments.cutoff < len(weights.input):
        weights = _pruned(weights, _rows_by_worth(weights)[: arguments.cutoff])
        if arguments.retrain:
            weights = descend(weights, arguments, run)
    output = _code(weights.output[:], _OUTPUT_WIDTH, arguments, run) if arguments.qout else weights.output
    return replace(weights, input=_code(weights.input[:], arguments.dsub, arguments, run), output=output)


def cutoff_for_size(weights: Weights, arguments: Arguments, size: int) -> int:
    """The most rows that `quantise` can keep in a file of `size` bytes; perhaps none."""
    rows, dictionary, dim = _rows_by_worth(weights), weights.dictionary, weights.header.dim
    smallest = quantise(weights, arguments.replace(cutoff=1, retrain=False), Run())
    # A word brings its spelling, count and type; a bucket, its pair in the map of those kept.
    entry_bytes = np.where(rows < dictionary.words, np.diff(dictionary.starts).take(rows, mode="clip") + 9, 8)
    totals = np.cumsum(entry_bytes + -(-dim // arguments.dsub) + arguments.qnorm)
    return int(np.searchsorted(totals - totals[0] + fasttext_size(smallest), size, side="right"))


def _lengths(matrix: Float32) -> Float32:
    return np.sqrt(np.einsum("rd,rd->r", matrix, matrix))


def _rows_by_worth(weights: Weights) -> Indices:
    lengths = _lengths(weights.input[:])
    (end,) = LineReader(weights.header, weights.dictionary).entries([END_OF_LINE])
    if 0 <= end < weights.dictionary.words:
        lengths[end] = np.inf  # Without it, a text of unknown words has no rows and gets no answer.
    return np.argsort(-lengths, kind="stable")


def _pruned(weights: Weights, rows: Indices) -> Weights:
    rows, old = np.sort(rows), weights.dictionary
    words, buckets = rows[rows < old.words], rows[rows >= old.words] - old.words
    entries, spellings = np.concatenate([words, np.arange(old.words, len(old.counts))]), old.entries()
    kept = np.column_stack([buckets, np.arange(len(buckets))]).astype(np.int32)
    dictionary = Dictionary.of(
        [spellings[entry] for entry in entries], old.counts[entries], len(words), old.tokens, kept
    )
    return Weights(weights.header, dictionary, weights.input[rows], weights.output[:].copy())


def _code(matrix: Float32, width: int, arguments: Arguments, run: Run) -> Quantised:
    norms, lengths = None, np.ones((1, 1), np.float32)
    if arguments.qnorm:
        lengths = _lengths(matrix)[:, None]
        norms = _code(lengths, 1, arguments.replace(qnorm=False), run)
    width, divisors = min(width, matrix.shape[1]), np.where(lengths > 0, lengths, np.float32(1))
    firsts = range(0, matrix.shape[1], width)

    def code_piece(job: tuple[int, np.random.Generator]) -> tuple[Float32, np.ndarray]:
        points = np.divide(matrix[:, job[0] : job[0] + width], divisors, dtype=np.float32)
        centroids = k_means(points, job[1])
        return centroids.ravel(), codes_of(points, centroids)

    books, codes = [], np.empty((len(matrix), len(firsts)), np.uint8)
    jobs = zip(firsts, run.random().spawn(len(firsts)), strict=True)
    with track("Quantising", len(firsts)) as update:
        for piece, (book, column) in enumerate(ordered_map(code_piece, jobs, thread_count(arguments.thread))):
            run.check()
            books.append(book)
            codes[:, piece] = column
            update(piece + 1, "")
    return Quantised(codes, np.concatenate(books), width, norms)
