"""Counting the words and labels of a training file."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallows.base.arrow import spans
from shallows.base.errors import DataError
from shallows.base.ragged import offsets_of
from shallows.base.threads import ordered_map, thread_count
from shallows.fasttext.kernels.rows import SPACES
from shallows.fasttext.reading import PackedLines, file_lines
from shallows.fasttext.training.arguments import Arguments
from shallows.fasttext.weights import END_OF_LINE, Dictionary

_BLOCK_BYTES = 1 << 22
_TALLIES_HELD = 16
_SOLID = bytes(byte not in SPACES for byte in range(256))
_SCHEMA = pa.schema({"token": pa.large_binary(), "count": pa.int64()})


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
