"""Which rows resemble each other. A split keeps them together where it can, and `seen_rows` checks what is left."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shallows.base.ragged import Indices
from shallows.base.threads import parallel_map
from shallows.core import join_sets
from shallows.data.examples import Examples, Targets
from shallows.data.other_columns import as_read_by
from shallows.models.key_filter import KeyFilter
from shallows.models.model import Model
from shallows.models.seen import recognised, share_seen
from shallows.selection.near_copies import LONG_THREAD, largest_family, near_copies
from shallows.text.inputs import Inputs, Texts
from shallows.text.tokeniser import Tokeniser

HARMLESS_SHARE = 0.01  # Of some rows, for a model to have trained on.
_USUAL_QUANTILE = 0.9


def seen_rows(held: Examples, texts: Sequence[Inputs], models: Sequence[Model] = (), threads: int = 1) -> np.ndarray:
    """Whether each held-out row resembles any of `texts`, or a row that one of the saved `models` trained on."""
    known = np.zeros(len(held), np.bool_)
    for model in models:
        if model.training_rows is not None:
            known |= recognised(model.training_rows, as_read_by(model.columns, held).inputs)
    if known.all() or not (texts or known.any()):
        return known
    return with_whole_queries(resembling(held.inputs, [*texts, held.inputs.take(np.flatnonzero(known))], threads), held)


def share_trained_on(sketch: KeyFilter, rows: Examples) -> float:
    """`sketch` is a model's, of its training rows."""
    return share_seen(sketch, float(np.mean(~recognised(sketch, rows.inputs))))


def with_whole_queries(marked: np.ndarray, examples: Examples) -> np.ndarray:
    """In a ranking, a query's candidates are judged together, so one marked row marks them all."""
    if examples.targets.task != "ranking" or examples.groups is None:
        return marked
    return np.isin(examples.groups, examples.groups[marked])


def resembling(rows: Inputs, others: Sequence[Inputs], threads: int = 1) -> np.ndarray:
    """Whether each row is a copy or near copy of any of the `others`."""
    firsts, codes, (quoted, quoting) = _likenesses([*others, rows], threads)
    start = len(codes) - len(rows)
    marked = firsts < start
    for _ in range(2):  # Two replies may be linked only by the message that both quote.
        marked[np.concatenate([quoted[marked[quoting]], quoting[marked[quoted]]])] = True
    return marked[codes[start:]]


def with_units(examples: Examples, threads: int = 1) -> Examples:
    return replace(examples, units=units_of(examples, threads)) if examples.units is None else examples


def units_of(examples: Examples, threads: int = 1) -> Indices:
    """A number for each family of copies and near copies. Boilerplate recurs in new data, so it is broken up."""
    if examples.units is not None:
        return examples.units
    firsts, codes, links = _likenesses([examples.inputs], threads)
    texts = len(firsts)
    # The bound keeps a chain of slight likenesses from joining most of the rows.
    families = join_sets(*links, texts, largest_family(texts))[codes]
    threads_within = texts + join_sets(*links, texts, LONG_THREAD)[codes].astype(np.int64)
    own = 2 * texts + np.arange(len(codes))
    pieces = np.where(np.bincount(codes)[codes] > LONG_THREAD, own, threads_within)
    units = np.where(_is_boilerplate(families, strata(examples.targets)), pieces, families)
    return np.unique(units, return_inverse=True)[1]


def strata(targets: Targets) -> Indices:
    """A class for each row, whatever the task."""
    if targets.task == "single-label":
        return targets.values
    if targets.task == "multi-label":  # By each row's rarest label.
        return targets.values[:, np.argsort(targets.counts(), kind="stable")].argmax(axis=1)
    if targets.task == "regression":
        bands = min(10, len(targets.values) // 20 + 1)
        return np.argsort(np.argsort(targets.values, kind="stable")) * bands // len(targets.values)
    return np.zeros(len(targets.values) if targets.offsets is None else len(targets.offsets) - 1, np.int64)


def text_hashes(inputs: Inputs, threads: int = 1) -> np.ndarray:
    """Equal numbers for inputs that tokenise alike."""
    return np.concatenate(parallel_map(_block_hashes, inputs.joined().blocks(), threads))


def distinct_texts(parts: Sequence[Inputs], threads: int = 1) -> tuple[Indices, Indices]:
    """Each distinct text's first row, ordered by hash, and each row's text. Rows run on through `parts`."""
    hashes = np.concatenate([text_hashes(part, threads) for part in parts])
    _, firsts, codes = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts, codes


def _block_hashes(block: Texts) -> np.ndarray:
    """A polynomial hash of each text's tokens."""
    _, _, hashes, offsets = block.tokens(Tokeniser())
    lengths = np.diff(offsets)
    powers = np.cumprod(np.full(lengths.max(initial=0), 0x9E3779B97F4A7C15, np.uint64))
    terms = hashes * powers[np.arange(len(hashes)) - np.repeat(offsets[:-1], lengths)]
    return np.diff(np.append(np.uint64(0), np.cumsum(terms))[offsets])


def _likenesses(parts: Sequence[Inputs], threads: int) -> tuple[Indices, Indices, tuple[Indices, Indices]]:
    """Each distinct text's first row, each row's text, and the pairs of texts that are near copies."""
    firsts, codes = distinct_texts(parts, threads)
    quoted, quoting = near_copies([part.joined() for part in parts], firsts[codes] == np.arange(len(codes)), threads)
    return firsts, codes, (codes[quoted], codes[quoting])


def _is_boilerplate(families: np.ndarray, classes: Indices) -> np.ndarray:
    """Whether each row's family is far larger than is usual in its class. Oversampling enlarges all of them alike."""
    _, firsts, codes, sizes = np.unique(families, return_index=True, return_inverse=True, return_counts=True)
    # Kept whole, a family of this size would sway a score on a fifth of the rows as much as chance does.
    large = max(math.sqrt(len(sizes) / 5), LONG_THREAD)
    usual, classes = np.ones(len(sizes)), classes[firsts]
    for label in np.unique(classes[sizes > large]):
        usual[classes == label] = np.quantile(sizes[classes == label], _USUAL_QUANTILE, method="lower")
    return (sizes > large * usual)[codes]
