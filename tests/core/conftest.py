import os
import time
from itertools import count, takewhile
from random import Random

import numpy as np
import pytest


@pytest.fixture
def fuzz(tmp_path):
    """Calls `trial(random)` with one seed after another.

    SHALLOWS_FUZZ_SECONDS makes each test go on for that much CPU time, and SHALLOWS_FUZZ_SEED sets the first seed.
    After a crash, the seed is in the file `seed` in the test's temporary folder.
    """

    def run(trial, times):
        first = int(os.environ.get("SHALLOWS_FUZZ_SEED", "0"))
        end = time.process_time() + float(os.environ.get("SHALLOWS_FUZZ_SECONDS", "0"))
        seeds = takewhile(lambda seed: seed < first + times or time.process_time() < end, count(first))
        outcomes = set()
        with (tmp_path / "seed").open("wb", buffering=0) as note, np.errstate(all="ignore"):
            for seed in seeds:
                note.seek(0)
                note.write(b"%d\n" % seed)
                try:
                    outcomes.add(trial(Random(seed)))
                except Exception as error:
                    error.add_note(f"Repeat it with SHALLOWS_FUZZ_SEED={seed}")
                    raise
        return outcomes

    return run
