"""fastText's autotune, with the tuner that `compare` uses."""

import math
import re
from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from shallows import core
from shallows.base.clock import clock
from shallows.base.errors import DataError, SettingError, TrainingError
from shallows.base.phrases import parse_size
from shallows.base.progress import log, track
from shallows.base.tasks import Profile
from shallows.fasttext.file_format import fasttext_size
from shallows.fasttext.meter import Meter
from shallows.fasttext.ranker import Ranker
from shallows.fasttext.reading import file_lines
from shallows.fasttext.training.arguments import Arguments
from shallows.fasttext.training.quantise import cutoff_for_size, quantise
from shallows.fasttext.training.supervised import TrainingFile, train
from shallows.fasttext.weights import Weights
from shallows.models.recipes.base import Choice, Preset, Space, Span
from shallows.models.scorer import Scores
from shallows.selection.trials import Trial
from shallows.selection.tuner import Tuner
from shallows.training.run import Abandoned, Run

_SPACE: Space = {
    "epoch": Span(2, 100),
    "lr": Span(0.05, 2.0),
    "dim": Span(8, 128),
    "wordNgrams": Choice((1, 2, 3)),
    "maxn": Choice((0, 5, 6)),
    "bucket": Span(50_000, 4_000_000),
    "dsub": Choice((2, 4, 8)),
}
_MOST_TRIALS = 200  # More would only fit the noise in the validation file.
_METRIC = re.compile(r"(?:f1|(precisionAtRecall|recallAtPrecision):(\d+(?:\.\d*)?))(?::(.+))?")
_UNUSED_SCORES = Scores(np.empty((0, 0), np.float32), np.empty(0, np.bool_))  # Nothing here is blended.


def autotune(arguments: Arguments, fixed: Collection[str]) -> tuple[Weights, Arguments]:
    """The best model found, and the arguments that train it again. Those named in `fixed` are left alone."""
    metric = _metric(arguments.autotuneMetric)
    size = parse_size(arguments.autotuneModelSize, "autotuneModelSize") if arguments.autotuneModelSize else None
    validation, corpus = list(file_lines(arguments.autotuneValidationFile)), TrainingFile.of(arguments)
    fixed = {*fixed, *["dim"] * bool(arguments.pretrainedVectors), *["dsub"] * (size is None)}
    if not arguments.bucket:
        fixed |= {"wordNgrams", "maxn"}  # They would have no rows.
    profile = Profile("single-label", "text", 0, corpus.dictionary.labels, 0)
    space = {name: setting for name, setting in _SPACE.items() if name not in fixed}
    tuner = Tuner(Preset("fastText", arguments, ""), profile, space, seed=arguments.seed)
    started, best = clock.now(), None

    def out_of_time() -> bool:
        return best is not None and clock.now() - started > arguments.autotuneDuration

    def attempt(chosen: Arguments) -> tuple[float, tuple[Weights, Arguments]]:
        if "minn" not in fixed and "maxn" not in fixed:
            chosen = chosen.replace(minn=max(chosen.maxn - 3, 0))
        run = Run(seed=chosen.seed, unwanted=out_of_time)
        weights, chosen = _within(size, train(chosen, corpus, run), chosen, run)
        meter = Meter(Ranker(weights, chosen.label), validation, chosen.autotunePredictions)
        if not meter.examples:
            raise DataError(f"{chosen.autotuneValidationFile}: no line has a label from the training file. Check it.")
        return float(np.nan_to_num(metric(meter))), (weights, chosen)

    with track("Tuning", arguments.autotuneDuration) as update:
        while tuner.started < _MOST_TRIALS and not out_of_time() and (asked := tuner.ask()):
            (recipe, ticket), record = asked, tuner.best.merit if tuner.best else -math.inf
            assert isinstance(recipe, Arguments)
            try:
                merit, result = attempt(recipe)
            except (Abandoned, KeyboardInterrupt):
                if best is None:
                    raise
                break
            except (TrainingError, MemoryError) as error:
                tuner.tell(ticket, Trial(recipe, 0.0, error=str(error)))
                if clock.now() - started > arguments.autotuneDuration:
                    break
                continue
            tuner.tell(ticket, Trial(recipe, 0.0, _UNUSED_SCORES, merit))
            best = result if merit > record else best
            del result  # Or a third model would be in memory during the next trial.
            update(clock.now() - started, f"{tuner.finished} trials; best {max(merit, record):.4f}")
            if merit == 1:
                break
    if best is None or tuner.best is None:
        raise TrainingError(f"No trial succeeded. The last: {tuner.errors[-1]}")
    log.info(f"Best of {tuner.finished} trials: {arguments.autotuneMetric} {tuner.best.merit:.4f}, with {best[1]}.")
    return best


def _within(size: int | None, weights: Weights, arguments: Arguments, run: Run) -> tuple[Weights, Arguments]:
    if size is None or fasttext_size(weights) <= size:
        return weights, arguments
    arguments = arguments.replace(qnorm=True, retrain=True, qout=weights.dictionary.labels >= core.CENTROIDS)
    arguments = arguments.replace(cutoff=cutoff_for_size(weights, arguments, size))
    if not arguments.cutoff:
        raise TrainingError(f"No model with dim={arguments.dim} fits in {size:,} bytes. Raise autotuneModelSize.")
    return quantise(weights, arguments, run), arguments


def _metric(name: str) -> Callable[[Meter], float]:
    if not (match := _METRIC.fullmatch(name)):
        raise SettingError(
            f"autotuneMetric is {name!r}; use f1, precisionAtRecall:30 or recallAtPrecision:30, "
            "each optionally followed by :LABEL."
        )
    kind, percent, label = match.groups()
    if kind is None:
        return lambda meter: meter.summary(label)["f1score"]
    if kind == "precisionAtRecall":
        return partial(Meter.precision_at_recall, recall=float(percent) / 100, label=label)
    return partial(Meter.recall_at_precision, precision=float(percent) / 100, label=label)
