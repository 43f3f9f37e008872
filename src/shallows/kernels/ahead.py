"""Compiling kernels on a second core, into the disk cache, while the first compiles those that read text.

Numba compiles one function at a time in a process, so this takes a process of its own.
"""

import atexit
import sys
from contextlib import suppress
from typing import Any

from shallows.base.threads import thread_count
from shallows.kernels.machinery.compiler import Kernel, on_first_compilation


def compile_ahead_if_needed(threads: int | None) -> None:
    """For the command line only: a program that embeds Python may have no interpreter to start."""
    if thread_count(threads) > 1:
        on_first_compilation[:] = [_start]


def later_kernels() -> list[Kernel[..., Any]]:
    """In the order that they come to be needed: by prediction, then by a comparison."""
    from shallows.kernels import bag, dual, entries, index, lists, losses, network, pooling, sgd, tables

    return [
        *(index.find_rows, entries.unseen_subword_keys, lists.append_lists, bag.pool_bags),
        *(bag.weigh_entries, dual.dual_epoch, dual.class_frequencies, lists.multiply_lists, sgd.sgd_epoch),
        *(tables.encode_rows, tables.number_rows, tables.decode_rows),
        *(network.multiply, losses.batch_gradient, network.adam_rows, network.drop_out),
        *(pooling.pool_windows, pooling.spread_windows, pooling.spread_sums),
    ]


def _start() -> None:
    import subprocess

    quiet = subprocess.DEVNULL
    with suppress(OSError):  # This process then compiles everything.
        other = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(other.wait)
        atexit.register(other.terminate)


if __name__ == "__main__":
    for each in later_kernels():
        _ = each.compiled
