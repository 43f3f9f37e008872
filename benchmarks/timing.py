"""One way of timing, for us and for every peer. It needs only the standard library, as peers import it too."""

import gc
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

THREADS = 2
FASTTEXT_SETTINGS = {"dim": 16, "wordNgrams": 2, "epoch": 5, "lr": 0.5}
SINGLE_CALLS = 3000
ROUNDS = 3  # Rivals take turns, so that a busy spell on the host does not fall on one of them.


def median_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """At least `repeats` runs, and up to nine while they take under a second in all."""
    seconds: list[float] = []
    gc.collect()  # Not between runs: in a process with many modules it empties the processor's caches.
    while len(seconds) < repeats or (len(seconds) < 9 and sum(seconds) < 1):
        seconds.append(_seconds(work))
    return statistics.median(seconds)


def alternating_seconds(*works: Callable[[], object], rounds: int = 15) -> list[float]:
    """The median for each of several jobs, taken in turns so that a busy host slows them alike."""
    times = [[_seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@contextmanager
def one_core() -> Iterator[None]:
    """Hold every thread of this process on one core, whatever pools a library has started."""
    cores = os.sched_getaffinity(0)

    def allow(allowed: set[int]) -> None:
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), allowed)

    allow({min(cores)})
    try:
        yield
    finally:
        allow(cores)


def resident_bytes(field: str) -> int:
    """VmRSS now, or VmHWM at its peak. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


def measure_speed(
    train: Callable[[], Any],
    predictor: Callable[[Any], Callable[[Any], object]],
    texts: list[str],
    repeats: int = 3,
    timed_training: bool = True,
) -> tuple[Any, dict[str, float]]:
    """Train, then predict on one core: all `texts` at once, and some one at a time."""
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak that reading the data made.
    before, peaks, models = resident_bytes("VmRSS"), [], []

    def retrain() -> None:
        models.clear()
        models.append(train())
        peaks.append(resident_bytes("VmHWM"))

    results = {
        "train": median_seconds(retrain, repeats) if timed_training else _seconds(retrain),
        "peak": peaks[0],
        "growth": peaks[0] - before,
    }
    predict = predictor(models[0])
    return models[0], results | measure_prediction(predict, predict, texts, repeats)


def measure_prediction(
    one: Callable[[str], object], many: Callable[[list[str]], object], texts: list[str], repeats: int = 3
) -> dict[str, float]:
    """Seconds for each text, on one core."""
    some = texts[:SINGLE_CALLS]
    with one_core():
        many(some), one(some[0])
        return {
            "batch": median_seconds(lambda: many(texts), repeats) / len(texts),
            "single": median_seconds(lambda: [one(text) for text in some], repeats) / len(some),
        }
