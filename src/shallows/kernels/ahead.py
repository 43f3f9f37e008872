"""Compiling the trainers' kernels on a second core, into the disk cache, while the first compiles those for text.

Numba compiles one function at a time in a process, so this takes a process of its own.
"""

import atexit
import subprocess
import sys
from contextlib import suppress

from shallows.kernels import bag, dual, lists, losses, network, pooling, sgd, tables
from shallows.kernels.machinery.compiler import on_first_compilation

# In the order that a comparison comes to need them.
_KERNELS = (
    *(bag.weigh_entries, dual.dual_epoch, dual.class_frequencies, lists.multiply_lists, sgd.sgd_epoch),
    *(tables.encode_rows, tables.number_rows, tables.decode_rows),
    *(network.multiply, losses.batch_gradient, network.adam_rows, network.drop_out),
    *(pooling.pool_windows, pooling.spread_windows, pooling.spread_sums),
)


def compile_ahead_if_needed() -> None:
    """For the command line only: a program that embeds Python may have no interpreter to start."""
    on_first_compilation[:] = [_start]


def _start() -> None:
    quiet = subprocess.DEVNULL
    with suppress(OSError):  # This process then compiles everything.
        other = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(other.wait)
        atexit.register(other.terminate)


if __name__ == "__main__":
    for each in _KERNELS:
        _ = each.compiled
