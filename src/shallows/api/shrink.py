"""`shallows.shrink`: a smaller copy of a model, and what it loses."""

from pathlib import Path
from typing import Any, Unpack

import numpy as np

from shallows.api.arguments import files_in, model_to_run, require_apart
from shallows.api.labelled import truth_for
from shallows.api.options import LabelOptions, checking_keywords
from shallows.base.errors import SettingError
from shallows.base.files import StrPath, write_file
from shallows.base.phrases import parse_size
from shallows.base.progress import log, track
from shallows.base.threads import thread_count
from shallows.data.examples import Examples
from shallows.data.places import Place
from shallows.loading import require_model_or_nothing
from shallows.models.container import names_fasttext
from shallows.models.metrics import metrics_for
from shallows.models.metrics.summary import summarise
from shallows.models.model import Model, scores_of
from shallows.selection.evaluation import unseen_rows
from shallows.selection.goals import Goals
from shallows.selection.model_thresholds import refit_thresholds
from shallows.selection.threshold_wording import warn_of_unmet
from shallows.selection.thresholds import never_answers
from shallows.training.shrinking import shrink_model


@checking_keywords
def shrink(
    model: Model | StrPath,
    *,
    size: int | str,
    data: Any = None,
    out: StrPath | None = None,
    **options: Unpack[LabelOptions],
) -> dict[str, Any]:
    """Write a smaller copy of a model, by dropping its least useful words and storing the rest in fewer bits.

    Parameters
    ----------
    model : Model or path
        A model that shallows trained.
    size : int or str
        The most that the file may take, in bytes or as in "500kB" and "2MB".
    data : path, frame, or a list of them, optional
        Labelled rows that training never saw, on which to measure the loss. A model with a precision target needs
        them, to set its thresholds again.
    out : path, optional
        Where to save the copy. By default it is NAME.small.safetensors, beside the model's file.
    **options
        Which columns of `data` to read (`text`, `label`), and how to read its files.

    Returns
    -------
    dict
        The copy's path (`out`), its `bytes` and the `bytes_before`. With `data`, also the `metric`, its value `before`
        and `after`, and the `agreement` between the two models' answers.

    Examples
    --------
    >>> report = shallows.shrink("model.safetensors", size="4kB", data="new-tickets.csv")
    >>> report["out"], report["bytes"] <= 4000
    ('model.small.safetensors', True)
    """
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
        report |= _measure_loss(original, shrunk, examples, thread_count(options.get("threads")))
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


def _measure_loss(original: Model, shrunk: Model, truth: Examples, threads: int) -> dict[str, Any]:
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
