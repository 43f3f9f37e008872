import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(find_spec("torch") is None, reason="It needs the torch extra.")

# It ends at the moment that PyTorch would load, since that is when OpenMP reads its settings.
WATCH = """
import os, sys

def watch(event, arguments):
    if event == "exec" and getattr(arguments[0], "co_filename", "").endswith(os.path.join("torch", "__init__.py")):
        print(os.environ.get("OMP_WAIT_POLICY"), flush=True)
        os._exit(0)

sys.addaudithook(watch)
"""


@pytest.mark.parametrize(
    ("loads", "given", "policy"),
    [
        ("import shallows.training.neural.finetuning", None, "PASSIVE"),
        ("from shallows.base.pytorch import import_extra; import_extra()", None, "PASSIVE"),
        ("from shallows.base.pytorch import import_extra; import_extra()", "ACTIVE", "ACTIVE"),
    ],
)
def test_waiting_threads_sleep_unless_the_user_says_otherwise(loads, given, policy):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    environment |= {"OMP_WAIT_POLICY": given} if given else {}
    done = subprocess.run([sys.executable, "-c", WATCH + loads], env=environment, capture_output=True, check=True)
    assert done.stdout.decode().strip() == policy
