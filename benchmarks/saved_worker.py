"""Time a saved model from lists of raw strings, in a process of its own. Prints JSON.

Usage: python -m benchmarks.saved_worker MODEL TEST, where TEST is a JSON file of [texts, labels].
A model that may abstain is also timed without its thresholds and scope, in turns with itself.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import shallows
from benchmarks.timing import SINGLE_CALLS, alternating_seconds, measure_prediction, one_core


def one_by_one(predict: Callable[[str], object], texts: list[str]) -> list[object]:
    return [predict(text) for text in texts[:SINGLE_CALLS]]


if __name__ == "__main__":
    model, (texts, _) = shallows.load(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
    if model.decision.may_abstain:
        plain = replace(model, decision=replace(model.decision, abstain_below=None), scope=None)
        with one_core():
            seconds = alternating_seconds(*(partial(one_by_one, each.predict, texts) for each in (plain, model)))
        print(json.dumps({"plain": seconds[0], "abstaining": seconds[1]}))
    else:
        print(json.dumps(measure_prediction(model.predict, partial(model.predict, threads=1), texts)))
