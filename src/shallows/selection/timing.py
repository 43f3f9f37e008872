"""How fast a model scores, as the board gives it."""

import time

from shallows.models.model import Model, scores_of
from shallows.text.inputs import Inputs

_FEWEST_TIMED_BYTES, _MOST_TIMED_BYTES = 1 << 13, 1 << 19
_SLOW_PASS_SECONDS = 0.5
_TIMING_SECONDS = 0.03


def texts_per_second(model: Model, inputs: Inputs, seconds: float) -> float:
    """On one thread, from raw text, with nothing else running: the quickest of a few passes over a sample.

    Scoring all of `inputs` took `seconds`, by which a slow model gets a smaller sample.
    """
    bytes_a_second = int(inputs.offsets[-1] - inputs.offsets[0]) / max(seconds, 1e-9)
    size = int(min(max(bytes_a_second * _SLOW_PASS_SECONDS, _FEWEST_TIMED_BYTES), _MOST_TIMED_BYTES))
    sample, passes = next(inputs.blocks(size)), list[float]()
    while sum(passes) < _TIMING_SECONDS and len(passes) < 5:
        started = time.perf_counter()
        scores_of(model, sample)
        passes.append(time.perf_counter() - started)
    return len(sample) / min(passes)
