"""The module as a whole: its stubs, its instruction sets, the sanitisers, and Ctrl-C."""

import ast
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import workload

from shallows import core

OVERRUN = """
import numpy as np
from shallows import core

core.hash_word(np.lib.stride_tricks.as_strided(np.zeros(2000, np.uint8), [2001]))
"""

ENDLESS_FIT = """
import signal
from support import topics
import shallows
from shallows import core

def announced(*arguments):
    core.sgd_epoch = epoch
    print("training", flush=True)
    return epoch(*arguments)

signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background inherits a deaf ear.
epoch, core.sgd_epoch = core.sgd_epoch, announced
shallows.Classifier(shallows.FastText(epochs=1_000_000), n_jobs=2).fit(*topics(3000))
"""


def test_the_stubs_name_all_that_the_module_has_and_no_more():
    statements = ast.parse(Path(core.__file__).with_name("core.pyi").read_bytes()).body
    functions = {each.name: len(each.args.posonlyargs) for each in statements if isinstance(each, ast.FunctionDef)}
    constants = {each.target.id for each in statements if isinstance(each, ast.AnnAssign) and each.value is None}
    assert {*functions, *constants} == {name for name in vars(core) if not name.startswith("_")}
    for name, count in functions.items():
        with pytest.raises((TypeError, ValueError)) as refusal:
            getattr(core, name)(*[object()] * count)
        assert "number of arguments" not in str(refusal.value), name


@pytest.mark.skipif(core.INSTRUCTION_SET != "avx2", reason="this processor has only one instruction set")
def test_avx2_and_the_baseline_train_and_predict_the_same_bits():
    output = subprocess.check_output([sys.executable, workload.__file__], env=os.environ | {"SHALLOWS_NO_AVX2": "1"})
    assert json.loads(output) == {"instruction set": "sse2", **workload.digests()}


@pytest.mark.skipif("libasan" not in os.environ.get("LD_PRELOAD", ""), reason="only `make sanitise` runs it")
def test_the_sanitisers_stop_a_read_one_byte_too_far():
    done = subprocess.run([sys.executable, "-c", OVERRUN], capture_output=True, text=True)
    assert done.returncode != 0 and "heap-buffer-overflow" in done.stderr
    assert b"__ubsan_handle_add_overflow_abort" in Path(core.__file__).read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="Windows sends Ctrl-C to a whole console")
def test_ctrl_c_stops_a_long_fit():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FIT], cwd=Path(workload.__file__).parent, **pipes) as process:
        try:
            assert process.stdout.readline() == "training\n"
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
