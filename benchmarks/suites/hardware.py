"""How far the default model's prediction is from what the processor and its memory allow."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

import shallows
from benchmarks.harness import Bench
from benchmarks.peer_data import read_shuffled
from benchmarks.timing import THREADS, alternating_seconds, one_core
from shallows.base.memory import aligned_zeros
from shallows.base.threads import parallel_map
from shallows.kernels import bag, dual, entries, index, network, sgd, tokens
from shallows.kernels.machinery.arena import HEAP
from shallows.kernels.machinery.compiler import OPTIONS
from shallows.kernels.machinery.simd import bytes_within_64, count_bits, prefetch
from shallows.text.conversion import as_texts

STEPS = ("Tokenising", "Making keys", "Finding rows", "Summing rows")
HOT = (tokens.tokenise, index.find_rows, bag.pool_bags, dual.dual_epoch, sgd.sgd_epoch, network.adam_rows)
LOADS = 1 << 20
_VECTOR_REGISTER = re.compile(r"%[yz]mm\d|\bv\d+\.(16b|8h|4s|2d)")


def run(bench: Bench) -> None:
    results = {name: bench.measured(name, partial(measure, bench, name)) for name in bench.sets("ag_news", "imdb")}
    figures = next(iter(results.values()), ())
    rows = [[figure, *(f"{own[figure]:.2f}" for own in results.values())] for figure in figures]
    bench.table("Prediction beside the hardware", ["", *results], rows)
    counts = bench.measured("vectors", lambda: {kernel.__name__: vector_instructions(kernel) for kernel in HOT})
    bench.table("Instructions on whole vectors", ["Kernel", "Count"], counts.items())


def measure(bench: Bench, name: str) -> dict[str, float]:
    train, test = bench.split(name)
    model, strings = shallows.Classifier().fit(*read_shuffled(train)).model_, read_shuffled(test)[0]
    texts, scorer = as_texts(strings), model.scorer
    features, table = scorer.vocabulary.features, (scorer.table, scorer.sizes, np.array(scorer.weightings[0].codes))
    reading = texts.data, texts.offsets, features.tokeniser.table, features.lengths, scorer.vocabulary.index
    keys, size = len(features.entries(texts, distinct=False).keys), int(texts.offsets[-1])
    # As many cache lines as the index has, each naming the next in one random cycle.
    lines, random = aligned_zeros(scorer.vocabulary.index.shape, np.uint32), np.random.default_rng(0)
    cycle = (random.permutation(len(lines) // index.BUCKET) * index.BUCKET).astype(np.uint32)
    lines[cycle] = np.roll(cycle, 1)
    works: list[Callable[[], object]] = [partial(_first_steps, steps, *reading, *table) for steps in (1, 2, 3, 4)]
    works += [partial(model.predict, strings, threads=1), partial(_scan, texts.data[:size])]
    works += [partial(_chase, lines), partial(_gather, lines, random.choice(cycle, LOADS))]
    with one_core():
        *totals, whole, scan, chase, gather = alternating_seconds(*works)
    steps, busy = np.diff(totals, prepend=0), [texts.data[: 1 << 14]] * 2
    one, two = alternating_seconds(*(partial(parallel_map, _rescan, busy, threads) for threads in (1, THREADS)))
    return {
        **{f"{step}, µs a text": 1e6 * seconds / len(texts) for step, seconds in zip(STEPS, steps, strict=True)},
        "The whole of `predict`, µs a text": 1e6 * whole / len(texts),
        "Tokenising, GB/s": size / steps[0] / 1e9,
        "A bare scan that counts spaces, GB/s": size / scan / 1e9,
        "Finding and summing a key's row, ns": 1e9 * steps[2:].sum() / keys,
        "A random load from as much memory as the index, one at a time, ns": 1e9 * chase / LOADS,
        "The same with many under way, ns": 1e9 * gather / LOADS,
        "Speed of two threads over one, for pure arithmetic": one / two,
    }


def vector_instructions(kernel: Any) -> int:
    """In the machine code for this processor, compiled afresh since cached code cannot be inspected."""
    (signature,) = kernel.compiled.signatures
    fresh = numba.njit(signature, **OPTIONS)(kernel.__wrapped__)
    return sum(bool(_VECTOR_REGISTER.search(line)) for line in fresh.inspect_asm(signature).splitlines())


@numba.njit(nogil=True)
def _first_steps(
    steps: int, data: Any, offsets: Any, unicode: Any, lengths: Any, buckets: Any, table: Any, sizes: Any, rules: Any
) -> None:
    """The first steps of `bag.score_texts`, on stretches of the same size."""
    first = 0
    while first < len(offsets) - 1:
        last = min(max(np.searchsorted(offsets, offsets[first] + bag.STRETCH), first + 1), len(offsets) - 1)
        spelling, starts, hashes, bounds = tokens.tokenise(data, offsets[first : last + 1], unicode, False, HEAP)
        if steps > 1:
            keys, counts, _, bounds = entries.entry_keys(spelling, starts, hashes, bounds, lengths, False, False, HEAP)
            if steps > 2:
                ids, counts, bounds, _ = index.find_rows(buckets, keys, counts, bounds, table, HEAP)
                if steps > 3:
                    pooled = np.empty((last - first, table.shape[1]), np.float32)
                    bag.pool_bags(ids, counts, bounds, table, sizes, rules, pooled, HEAP)
        first = last


@numba.njit(nogil=True)
def _scan(data: Any) -> int:
    spaces = 0
    for start in range(0, len(data) - 63, 64):
        spaces += count_bits(bytes_within_64(data, start, 32, 32))
    return spaces


@numba.njit(nogil=True)
def _rescan(data: Any) -> int:
    """Work that never leaves the nearest cache."""
    total = 0
    for repeat in range(20_000):
        total += _scan(data[repeat & 63 :])
    return total


@numba.njit(nogil=True)
def _chase(lines: Any) -> int:
    place = np.uint32(0)
    for _ in range(LOADS):
        place = lines[place]
    return place


@numba.njit(nogil=True)
def _gather(lines: Any, places: Any) -> int:
    total = 0
    for load in range(len(places) - index.AHEAD):
        prefetch(lines, places[load + index.AHEAD])
        total += lines[places[load]]
    return total
