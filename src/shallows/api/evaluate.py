"""`shallows.evaluate` and `shallows.shrink`: what a saved model scores, and what it loses by shrinking."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from shallows.api.arguments import files_in, mapping_in, model_to_run, places_of, rejecting, require_apart
from shallows.api.inputs import truth_for
from shallows.api.options import LabelOptions, checking_keywords
from shallows.base.errors import SettingError
from shallows.base.files import StrPath, write_file
from shallows.base.phrases import parse_size
from shallows.base.progress import log, track
from shallows.base.threads import thread_count
from shallows.data.binding import require_known
from shallows.data.examples import Examples
from shallows.data.other_columns import values_in
from shallows.data.places import Place
from shallows.loading import require_model_or_nothing
from shallows.models.container import names_fasttext
from shallows.models.metrics import metric_for, metrics_for
from shallows.models.metrics.summary import summarise
from shallows.models.model import Model, scores_of
from shallows.selection import breakdown
from shallows.selection.evaluation import evaluate_model, unseen_rows
from shallows.selection.goals import Goals
from shallows.selection.model_thresholds import refit_thresholds
from shallows.selection.thresholds import never_answers, warn_of_unmet
from shallows.training.shrinking import shrink_model


@checking_keywords
def evaluate(
    model: Model | StrPath,
    data: Any,
    *,
    against: Model | StrPath | None = None,
    by: str | None = None,
    metric: str | None = None,
    rejects: StrPath | None = None,
    **options: Unpack[LabelOptions],
) -> dict[str, Any]:
    """Score a saved model on labelled data.

    Parameters
    ----------
    model : Model or path
    data : path, frame, or a list of them
    against : Model or path, optional
        An older model, to compare with on the rows that neither trained on.
    by : str, optional
        A column whose values are scored apart. A date stands for its month.
    metric : str, optional
        What `against` and `by` measure. By default, what the model was tuned for.
    rejects : path, optional
        A file for the records that cannot be read, which otherwise stop the run.
    **options
        How to read the data, as for `shallows evaluate`.

    Returns
    -------
    dict
        What `shallows evaluate --json` prints. `["against"]["verdict"]` is "better", "worse" or "tied".
    """
    if against is None and by is None and metric is not None:
        raise SettingError("--metric chooses what --against or --by measures. Add one, or leave it out.")
    loaded, threads = model_to_run(model, options.get("device")), thread_count(options.get("threads"))
    old = None if against is None else model_to_run(against, options.get("device"))
    require_known(mapping_in(options.get("column")), [own.columns for own in (loaded, old) if own is not None])
    with rejecting(rejects, [*files_in(data), *places_of(model, against)]):
        return _evaluation(loaded, old, truth_for(loaded, data, options), by, metric, threads)


def _evaluation(
    loaded: Model, old: Model | None, truth: Examples, by: str | None, metric: str | None, threads: int
) -> dict[str, Any]:
    summary = evaluate_model(loaded, truth, threads)
    if old is None and by is None:
        return summary
    models = {"MODEL": loaded} | ({} if old is None else {"--against": old})
    chosen = metric_for(replace(truth.targets, labels=tuple(loaded.labels)), metric or loaded.tuning.get("metric"))
    answers = breakdown.unseen_answers(models, truth, chosen, threads)
    if old is not None:
        summary["against"] = breakdown.against(answers)
    if by is not None:
        values = values_in(by, answers.truth)
        summary["by"] = {"column": by, "metric": chosen.name, "values": breakdown.by_value(answers, values)}
    return summary


@checking_keywords
def shrink(
    model: Model | StrPath,
    *,
    size: int | str,
    data: Any = None,
    out: StrPath | None = None,
    **options: Unpack[LabelOptions],
) -> dict[str, Any]:
    """Write a copy of at most `size`, and return what `shallows shrink --json` prints."""
    limit, original = parse_size(str(size), "--size"), model_to_run(model, options.get("device"))
    if not out:
        if isinstance(model, Model):
            raise SettingError(
                "This model has no file to put its copy beside. Name one, as in out='small.safetensors'."
            )
        out = Path(model).with_suffix(".small.safetensors")
    if names_fasttext(out):
        raise SettingError(
            f"--out {out} names a fastText file, which shrink does not write. End the name with .safetensors. "
            "For fastText, use `shallows train DATA --out model.ftz` or `shallows fasttext quantize`."
        )
    require_apart(files_in(data), out=Place.parse(out))
    require_model_or_nothing(out)
    examples = None if data is None else truth_for(original, data, options)
    with track("Shrinking", None):
        shrunk = _shrunk_to(limit, original, examples, thread_count(options.get("threads")))
    content = shrunk.to_bytes()
    before = len(model.to_bytes()) if isinstance(model, Model) else Path(model).stat().st_size
    report: dict[str, Any] = {"out": str(out), "bytes": len(content), "bytes_before": before}
    if examples is not None:
        report |= measure_loss(original, shrunk, examples, thread_count(options.get("threads")))
    write_file(out, content)
    if shrunk is original:
        log.info("The model already fits, so it is unchanged.")
    elif examples is None:
        log.info("To see what this cost, pass --data with labelled rows that training never saw.")
    return report


def _shrunk_to(limit: int, original: Model, examples: Examples | None, threads: int) -> Model:
    """Shrinking changes the probabilities, so the old thresholds no longer meet their goals."""
    inputs = None if examples is None else examples.inputs
    shrunk = shrink_model(original, limit, inputs)
    if shrunk is original or not Goals.saved_in(original.tuning).measures() - {"threshold"}:
        return shrunk
    held = None if examples is None else examples.take(unseen_rows(original, examples))
    if held is None or not held.targets.counts()[: len(shrunk.labels)].any():
        raise SettingError(
            "This model's thresholds promise a precision or a recall, which shrinking would lose. "
            "Pass --data with labelled rows that training never saw, to set them again."
        )
    shrunk, room = refit_thresholds(shrunk, held, threads), limit
    # The new thresholds may take more bytes than the old.
    while not never_answers(shrunk.decision) and (excess := len(shrunk.to_bytes()) - limit) > 0:
        room -= excess
        shrunk = refit_thresholds(shrink_model(original, room, inputs), held, threads)
    if never_answers(shrunk.decision):
        raise SettingError(
            f"At this size, no threshold shows the model's precision on {held.source}. Raise --size, or give more rows."
        )
    warn_of_unmet(shrunk.tuning)
    log.info(f"Set the thresholds again, on {len(held):,} rows.")
    return shrunk


def measure_loss(original: Model, shrunk: Model, truth: Examples, threads: int) -> dict[str, Any]:
    """The task's usual metric `before` and `after`, and how far the answers agree.

    That is the share of equal answers (for a tagger, of equal tags), or for a regression their correlation.
    """
    old, new = (model.decision.outcome(scores_of(model, truth.inputs, threads)) for model in (original, shrunk))
    before, after = (summarise(truth, outcome, len(original.labels)) for outcome in (old, new))
    if unseen := before.get("unseen_labels"):
        listed = ", ".join(list(unseen)[:5])
        log.warning(f"{truth.source}: the model lacks the labels {listed}. Both scores count them as wrong.")
    metric = next(name for name in metrics_for(original.task, original.labels) if name in before)
    same = (old.values == new.values).reshape(len(old.values), -1).all(axis=1)
    if old.abstained is not None and new.abstained is not None:
        same = np.where(old.abstained | new.abstained, old.abstained == new.abstained, same)
    agreement = same.mean()
    if original.task == "regression" and old.values.std() * new.values.std() > 0:
        agreement = np.corrcoef(old.values, new.values)[0, 1]
    scores = {"metric": metric, "before": before[metric], "after": after[metric]}
    return {"rows": len(truth), "agreement": float(agreement), **scores}
