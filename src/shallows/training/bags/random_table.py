"""Where fastText's rows start: uniform within ±1 / dim."""

import numpy as np

from shallows.base.memory import aligned_zeros, require_memory
from shallows.base.threads import parallel_map
from shallows.models.scorer import Float32

_FLOATS_PER_DRAW = 1 << 17  # They are scaled while still in cache.


def random_table(rows: int, dim: int, random: np.random.Generator, threads: int, advice: str) -> Float32:
    """`advice` says how to make it smaller, should it not fit."""
    require_memory(8 * rows * dim, f"A table of {rows:,} rows by {dim}", advice)  # A snapshot or a save copies it.
    table = aligned_zeros((rows, dim), np.float32)
    blocks = np.array_split(table.ravel(), table.size // _FLOATS_PER_DRAW + 1)

    def fill(job: tuple[np.random.Generator, Float32]) -> None:
        own, block = job
        own.random(dtype=np.float32, out=block)
        block -= np.float32(0.5)
        block *= np.float32(2 / dim)

    parallel_map(fill, zip(random.spawn(len(blocks)), blocks, strict=True), threads)
    return table
