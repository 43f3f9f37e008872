"""Kernels check no bounds, so a stray index would otherwise pass unseen."""

import os
import subprocess
import sys
from pathlib import Path

KERNEL_TESTS = (
    "kernels",
    "selection/test_copies.py",
    "text/test_conversion.py",
    "text/test_tokeniser.py",
    "text/test_vocabulary.py",
    "scoring/test_json_lines.py",
    "fasttext_mode/test_parity.py",
    "fasttext_mode/test_training.py",
    "training/embeddings/test_network.py",
    "models/test_pooling.py",
    "training/test_overlap.py",
    "training/test_tagger.py",
    "training/test_fused.py",
    "training/test_linear.py",
    "training/test_spilling.py",
)
STRAY = """
import numpy as np
from shallows.kernels.index import tally_rows

tally_rows(np.array([2], np.uint32), np.zeros(9, np.uint32)[:2], 1)
"""


def checked(*arguments):
    """Checked kernels are cached under names of their own."""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    environment.pop("SHALLOWS_SHARED", None)
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


def test_the_check_catches_a_stray_index():
    assert "IndexError" in checked("-c", STRAY).stderr


def test_the_kernel_tests_pass_with_bounds_checked():
    paths = [Path(__file__).parent / name for name in KERNEL_TESTS]
    done = checked("-m", "pytest", "-q", "-p", "no:cacheprovider", *paths)
    assert done.returncode == 0, done.stdout + done.stderr
