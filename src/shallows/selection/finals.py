"""Refitting the chosen settings on all training rows, and measuring the very models that can be saved."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import NamedTuple

from shallows.base.clock import clock
from shallows.base.errors import ShallowsError
from shallows.base.progress import track
from shallows.data.examples import Examples
from shallows.models.model import Model, scores_of
from shallows.models.scorer import Scorer
from shallows.selection.blending import Blueprint
from shallows.selection.results import Entry
from shallows.selection.trials import Trial
from shallows.text.inputs import Inputs
from shallows.training import fit_scorer
from shallows.training.run import Abandoned, Run

INTERRUPTED_REFIT = "Its refit was interrupted."
_FEWEST_TIMED_BYTES, _MOST_TIMED_BYTES = 1 << 13, 1 << 19
_SLOW_PASS_SECONDS = 0.5  # A slow model is timed on a smaller sample.
_TIMING_SECONDS = 0.03


class Refit(NamedTuple):
    scorer: Scorer
    seconds: float


def refit_all(bests: dict[str, Trial], train: Examples, run: Run) -> tuple[dict[Trial, Refit], dict[str, str]]:
    """Each on one thread, side by side, and why any failed. Ctrl-C keeps those that are done."""
    refits: dict[Trial, Refit] = {}
    failures = dict.fromkeys(bests, INTERRUPTED_REFIT)
    stop = threading.Event()

    def refit(name: str) -> None:
        started = clock.now()
        try:
            # Examples of its own, so that its time includes reading the text.
            fitted = fit_scorer(bests[name].recipe, replace(train), replace(run, threads=1, unwanted=stop.is_set))
        except Abandoned:
            return
        except ShallowsError as error:
            failures[name] = str(error)
        else:
            refits[bests[name]] = Refit(fitted.scorer, clock.now() - started + fitted.reused_seconds)
            del failures[name]

    slowest_first = sorted(bests, key=lambda name: -bests[name].training_rate)
    with ThreadPoolExecutor(run.threads) as pool, track("Refitting", len(bests)) as update:
        try:
            for done, future in enumerate(as_completed([pool.submit(refit, name) for name in slowest_first]), 1):
                future.result()
                update(done, "")
        except KeyboardInterrupt:
            stop.set()
            if not refits:
                raise
    return refits, failures


def measured_entry(
    name: str, blueprint: Blueprint, refits: dict[Trial, Refit], train: Examples, test: Examples, threads: int
) -> Entry:
    members = [refits[trial] for trial in blueprint.members]
    model = blueprint.build([member.scorer for member in members], train)
    started = clock.now()
    scores = scores_of(model, test.inputs, threads)
    bytes_a_second = int(test.inputs.offsets[-1] - test.inputs.offsets[0]) / max(clock.now() - started, 1e-9)
    timed_bytes = int(min(max(bytes_a_second * _SLOW_PASS_SECONDS, _FEWEST_TIMED_BYTES), _MOST_TIMED_BYTES))
    return Entry(
        name,
        model.decision.outcome(scores),
        model,
        dev_outcome=blueprint.outcome,
        train_seconds=sum(member.seconds for member in members),
        texts_per_second=_texts_per_second(model, test.inputs, timed_bytes),
        bytes=len(model.to_bytes()),
        blueprint=blueprint,
    )


def _texts_per_second(model: Model, inputs: Inputs, size: int) -> float:
    """On one thread, from raw text, with nothing else running: the quickest of a few passes over a sample."""
    sample, passes = next(inputs.blocks(size)), list[float]()
    while sum(passes) < _TIMING_SECONDS and len(passes) < 5:
        started = time.perf_counter()
        scores_of(model, sample)
        passes.append(time.perf_counter() - started)
    return len(sample) / min(passes)
