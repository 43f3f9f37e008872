"""Which rows belong together: copies, near copies and groups. Boilerplate recurs in new data, so it links nothing."""

from dataclasses import replace

import numpy as np

from shallows.base.ragged import Indices
from shallows.base.threads import parallel_map
from shallows.data.examples import Examples
from shallows.data.prose import is_heading_and_body
from shallows.kernels.shingles import join_sets
from shallows.selection.near_copies import longest_thread, near_copies
from shallows.text.inputs import Pairs, Texts
from shallows.text.tokeniser import Tokeniser

_BOILERPLATE = 6  # Times as many copies as the usual text has.
_FEWEST_TEXTS_OF_LABEL = 10


def fingerprints(block: Texts) -> np.ndarray:
    """A polynomial hash of each text's tokens."""
    _, _, hashes, offsets = block.tokens(Tokeniser())
    lengths = np.diff(offsets)
    powers = np.cumprod(np.full(lengths.max(initial=0), 0x9E3779B97F4A7C15, np.uint64))
    terms = hashes * powers[np.arange(len(hashes)) - np.repeat(offsets[:-1], lengths)]
    return np.diff(np.append(np.uint64(0), np.cumsum(terms))[offsets])


def text_prints(examples: Examples, threads: int = 1) -> np.ndarray:
    """Equal numbers for inputs that tokenise alike."""
    return np.concatenate(parallel_map(fingerprints, examples.inputs.joined().blocks(), threads))


def with_units(examples: Examples, threads: int = 1) -> Examples:
    return replace(examples, units=units_of(examples, threads)) if examples.units is None else examples


def units_of(examples: Examples, threads: int = 1) -> Indices:
    """A number for each set of rows that a split keeps together, and that an interval resamples as one."""
    if examples.units is not None:
        return examples.units
    rows = len(examples)
    _, firsts, codes = np.unique(text_prints(examples, threads), return_index=True, return_inverse=True)
    boilerplate = _boilerplate(examples, codes, firsts)
    quoted, quoting = _near_copies([examples], firsts, boilerplate, threads)
    # A bound on the sets keeps a chain of slight likenesses from joining most of the rows.
    sets = join_sets(codes[quoted], codes[quoting], len(firsts), 2 * longest_thread(len(firsts)))
    units = np.where(boilerplate[codes], rows + np.arange(rows), sets[codes])
    if examples.groups is not None:
        groups = 2 * rows + examples.groups
        items = int(groups.max()) + 1
        units = join_sets(units, groups, items, items)[units]
    return np.unique(units, return_inverse=True)[1]


def overlapping(held: Examples, train: Examples, threads: int = 1) -> np.ndarray:
    """Whether each held row is a copy or near copy of a training row. Boilerplate is neither."""
    prints = np.concatenate([text_prints(train, threads), text_prints(held, threads)])
    _, firsts, codes = np.unique(prints, return_index=True, return_inverse=True)
    trained = firsts < len(train)
    boilerplate = np.zeros(len(firsts), np.bool_)
    boilerplate[trained] = _boilerplate(train, (np.cumsum(trained) - 1)[codes[: len(train)]], firsts[trained])
    quoted, quoting = (codes[rows] for rows in _near_copies([train, held], firsts, boilerplate, threads))
    copied = trained.copy()
    for _ in range(2):  # Two replies may be linked only by the message that both quote.
        copied[np.concatenate([quoted[copied[quoting]], quoting[copied[quoted]]])] = True
    rows = (copied & ~boilerplate)[codes[len(train) :]]
    if held.targets.task == "ranking" and held.groups is not None:  # A query's candidates are judged together.
        return np.isin(held.groups, held.groups[rows])
    return rows


def boilerplate_rows(examples: Examples) -> np.ndarray:
    _, firsts, codes = np.unique(text_prints(examples), return_index=True, return_inverse=True)
    return _boilerplate(examples, codes, firsts)[codes]


def _boilerplate(examples: Examples, codes: Indices, firsts: Indices) -> np.ndarray:
    """Whether each distinct text has far more copies than is usual. Oversampling a label repeats all of its texts."""
    copies = np.bincount(codes)
    usual = np.full(len(copies), np.median(copies))
    if examples.targets.exclusive:
        labels = examples.targets.values[firsts]
        for label in np.unique(labels[copies >= _BOILERPLATE]):
            if (own := labels == label).sum() >= _FEWEST_TEXTS_OF_LABEL:
                usual[own] = np.median(copies[own])
    return copies >= _BOILERPLATE * usual


def _shares_texts_by_design(examples: Examples) -> bool:
    """Pairs repeat a question or a premise, but a subject and a body repeat only where one message quotes another."""
    inputs = examples.inputs
    return isinstance(inputs, Pairs) and (
        examples.targets.task == "ranking" or not is_heading_and_body(inputs.names[:2])
    )


def _near_copies(
    parts: list[Examples], firsts: Indices, boilerplate: np.ndarray, threads: int
) -> tuple[Indices, Indices]:
    """Among the first rows of the distinct texts."""
    if _shares_texts_by_design(parts[0]):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    counts = np.zeros(sum(map(len, parts)), np.int64)
    counts[firsts] = np.where(boilerplate, longest_thread(len(firsts)) + 1, 1)
    return near_copies([part.inputs.joined() for part in parts], counts, threads)
