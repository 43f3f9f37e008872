"""Time a saved model from lists of raw strings, in a process of its own. Prints JSON.

Usage: python -m benchmarks.saved_worker MODEL TEST, where TEST is a JSON file of [texts, labels].
"""

import json
import sys
from functools import partial
from pathlib import Path

import shallows
from benchmarks.timing import measure_prediction

if __name__ == "__main__":
    model, (texts, _) = shallows.load(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
    print(json.dumps(measure_prediction(model.predict, partial(model.predict, threads=1), texts)))
