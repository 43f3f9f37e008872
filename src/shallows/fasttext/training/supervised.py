"""fastText's supervised training, on the kernel that the `fasttext` preset uses."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallows import core
from shallows.base.arrow import spans
from shallows.base.errors import DataError, SettingError, TrainingError
from shallows.base.memory import require_memory
from shallows.base.progress import log, track
from shallows.base.ragged import NO_FLOATS, Ragged, join_offsets, offsets_of
from shallows.base.threads import ordered_map, thread_count
from shallows.fasttext.ranker import huffman_children, tree_paths
from shallows.fasttext.reading import SPACES, LineReader, Lists, PackedLines, file_lines
from shallows.fasttext.training.arguments import Arguments
from shallows.fasttext.weights import END_OF_LINE, Dictionary, Weights
from shallows.models.scorer import Float32
from shallows.training.bags.sgd import random_table
from shallows.training.objective import CoreLoss
from shallows.training.run import Run

_BLOCK_BYTES = 1 << 22
_TALLIES_HELD = 16
_SOLID = bytes(byte not in SPACES for byte in range(256))
_SCHEMA = pa.schema({"token": pa.large_binary(), "count": pa.int64()})
_LOSSES: dict[str, CoreLoss] = {"softmax": "softmax", "ova": "logistic", "hs": "listed", "ns": "listed"}
_WORK_PER_CALL = 1 << 28  # Multiplications between looks at the clock and at Ctrl-C.


def learn_dictionary(arguments: Arguments, extra_words: list[bytes]) -> Dictionary:
    """Words, then labels, each commonest first. `extra_words` join however rare they are."""
    tallies = [_SCHEMA.empty_table()]
    for tally in ordered_map(_tally, file_lines(arguments.input, _BLOCK_BYTES), thread_count(arguments.thread)):
        tallies.append(tally)
        if len(tallies) > _TALLIES_HELD:
            tallies = [_merged(tallies)]
    tally = _merged(tallies)
    is_label = pc.starts_with(tally["token"], arguments.label)
    labels = tally.filter(is_label).filter(pc.field("count") >= arguments.minCountLabel)
    words = tally.filter(pc.invert(is_label)).filter(pc.field("count") >= max(arguments.minCount, 1))
    if len(labels) == 0:
        raise DataError(
            f"{arguments.input}: found no label to learn. Start each line with one, such as {arguments.label}spam; "
            "or set `label` to the file's prefix, or lower minCountLabel."
        )
    words = _merged([words, pa.table([extra_words, np.ones(len(extra_words), np.int64)], schema=_SCHEMA)])
    order = [("count", "descending"), ("token", "ascending")]
    entries = pa.concat_tables([words.sort_by(order), labels.sort_by(order)])
    tokens = pc.sum(tally["count"]).as_py()
    return Dictionary.of(entries["token"].to_pylist(), entries["count"].to_numpy(), len(words), tokens)


def _tally(lines: PackedLines) -> pa.Table:
    text = lines.data.tobytes()
    solid = np.frombuffer(b"\0" + text.translate(_SOLID) + b"\0", np.bool_)
    edges = np.flatnonzero(solid[1:] != solid[:-1])
    tokens = spans(text.translate(None, SPACES), offsets_of(edges[1::2] - edges[::2]))
    counted = tokens.view(pa.large_binary()).value_counts()
    ends = pa.table([[END_OF_LINE], [(len(lines.bounds) - 1) * lines.ended]], schema=_SCHEMA)
    return pa.concat_tables([pa.table(counted.flatten(), schema=_SCHEMA), ends])


def _merged(tallies: list[pa.Table]) -> pa.Table:
    totals = pa.concat_tables(tallies).group_by("token", use_threads=False).aggregate([("count", "sum")])
    return pa.table([totals["token"], totals["count_sum"]], schema=_SCHEMA)


@dataclass(frozen=True, eq=False)
class TrainingFile:
    """What any number of trainings on one file share: its dictionary, and any pretrained vectors."""

    dictionary: Dictionary
    pretrained_words: list[bytes]
    pretrained: Float32

    @classmethod
    def of(cls, arguments: Arguments) -> "TrainingFile":
        if Path(arguments.input).exists() and not Path(arguments.input).is_file():
            raise DataError(
                f"{arguments.input} cannot be opened for training, which reads it twice. Give a plain file."
            )
        words, vectors = _pretrained(arguments)
        dictionary = learn_dictionary(arguments, words)
        log.info(f"Read {dictionary.tokens:,} tokens: {dictionary.words:,} words and {dictionary.labels:,} labels.")
        return cls(dictionary, words, vectors)


def _pretrained(arguments: Arguments) -> tuple[list[bytes], Float32]:
    if not arguments.pretrainedVectors:
        return [], np.empty((0, arguments.dim), np.float32)
    from shallows.text.vectors.word2vec import read_rows

    path = Path(arguments.pretrainedVectors)
    try:
        words, vectors = read_rows(path)
    except OSError as error:
        raise DataError(f"{path} cannot be opened ({error.strerror or error}). Check the path.") from error
    if vectors.shape[1] != arguments.dim:
        raise SettingError(
            f"{path}: its vectors have {vectors.shape[1]} dimensions, but dim is {arguments.dim}. "
            f"Set dim to {vectors.shape[1]}."
        )
    usable = [
        row for row, word in enumerate(words) if b"\0" not in word and not word.startswith(arguments.label.encode())
    ]
    return [words[row] for row in usable], vectors[usable]


def train(arguments: Arguments, corpus: TrainingFile, run: Run) -> Weights:
    header, dictionary = arguments.header(), corpus.dictionary
    table = random_table(
        dictionary.words + header.bucket,
        header.dim,
        run.random(),
        thread_count(arguments.thread),
        "Lower dim or bucket.",
    )
    if corpus.pretrained_words:
        table[LineReader(header, dictionary).entries(corpus.pretrained_words)] = corpus.pretrained
    weights = Weights(header, dictionary, table, np.zeros((dictionary.labels, header.dim), np.float32))
    return descend(weights, arguments, run)


def descend(weights: Weights, arguments: Arguments, run: Run) -> Weights:
    """Train dense weights in place, on one thread, in a fresh random order each epoch."""
    table, head, loss = weights.input, weights.output, weights.header.loss
    assert isinstance(table, np.ndarray) and isinstance(head, np.ndarray)
    rows, labels = _read_examples(LineReader(weights.header, weights.dictionary, arguments.label), arguments, run)
    lengths, random = np.diff(rows.offsets), run.random()
    usable = np.flatnonzero((lengths > 0) & (np.diff(labels.offsets) > 0))
    if len(usable) == 0:
        raise DataError(f"{arguments.input}: no line has both a label and a word. Check `label` and minCount.")
    ones, draw = np.ones(len(lengths), np.float32), _target_drawer(weights, labels, random)
    work = (len(rows.ids) + len(usable) * (1 if _LOSSES[loss] == "listed" else len(head))) * head.shape[1]
    total, done, parts = arguments.epoch * len(usable), 0, min(work // _WORK_PER_CALL + 1, len(usable))
    with track("Training", total) as update:
        for epoch in range(arguments.epoch):
            targets = draw()
            for order in np.array_split(random.permutation(usable), parts):
                run.check()
                rates = arguments.lr * (1 - done / total), arguments.lr * (1 - (done + len(order)) / total)
                problem = rows, NO_FLOATS, targets, ones, _LOSSES[loss], 0.0
                summed = core.sgd_epoch(problem, order, rates, table, head)
                if not (math.isfinite(summed) and np.isfinite(head).all()):
                    raise TrainingError(f"Encountered NaN: training diverged at lr={arguments.lr:g}. Lower lr.")
                done += len(order)
                update(done, f"epoch {epoch + 1}, loss {summed / len(order):.3f}")
    return replace(weights)


def _read_examples(reader: LineReader, arguments: Arguments, run: Run) -> tuple[Lists, Lists]:
    blocks, size = [], 0
    for block in ordered_map(reader.read, file_lines(arguments.input, 1 << 18), thread_count(arguments.thread)):
        run.check()
        blocks.append(block)
        size += block[0].ids.nbytes
        require_memory(size, f"Holding {arguments.input} as rows", "Use less text, fewer n-grams or no subwords.")
    if not blocks:
        raise DataError(f"{arguments.input}: it is empty. Give the labelled text to train on.")
    rows, labels = (
        Lists(np.concatenate([part.ids for part in parts]), join_offsets([part.offsets for part in parts]))
        for parts in zip(*blocks, strict=True)
    )
    return rows, labels


def _target_drawer(weights: Weights, labels: Lists, random: np.random.Generator) -> Callable[[], Ragged]:
    """One-vs-all learns all of a line's labels; the other losses learn one, drawn anew each epoch."""
    header, counts = weights.header, weights.dictionary.counts[weights.dictionary.words :]
    lines, choices = len(labels.offsets) - 1, np.maximum(np.diff(labels.offsets), 1)
    paths = tree_paths(huffman_children(counts)) if header.loss == "hs" else None
    negatives = header.neg if header.loss == "ns" and len(counts) > 1 else 0

    def draw() -> Ragged:
        if header.loss == "ova":
            return Ragged(labels.ids, np.ones(len(labels.ids), np.float32), labels.offsets)
        chosen = labels.ids.take(labels.offsets[:-1] + random.integers(choices), mode="clip")
        if paths is not None:
            return paths.take(chosen.astype(np.int64))
        ids = np.column_stack([chosen, _other_labels(chosen, np.sqrt(counts), negatives, random)]).astype(np.uint32)
        values = np.tile(np.arange(1 + negatives) == 0, lines).astype(np.float32)
        return Ragged(ids.ravel(), values, np.arange(lines + 1) * (1 + negatives))

    return draw


def _other_labels(chosen: np.ndarray, shares: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """For each chosen label, `count` others drawn in proportion to `shares`."""
    ends, own = np.cumsum(shares), shares[chosen, None]
    points = random.random((len(chosen), count)) * (ends[-1] - own)
    points += own * (points >= ends[chosen, None] - own)
    return np.searchsorted(ends[:-1], points, side="right")
