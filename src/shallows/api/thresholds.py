"""`shallows.thresholds`: read or change the probability at which a saved model gives each label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from shallows.api.arguments import files_in, model_to_run, require_apart
from shallows.api.labelled import truth_for
from shallows.api.options import LabelOptions, Shares, checking_keywords
from shallows.api.origin import labelled_data
from shallows.base.errors import DataError, SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.base.threads import thread_count
from shallows.data.examples import Examples
from shallows.data.places import Place
from shallows.loading import require_model_or_nothing
from shallows.models.container import names_fasttext
from shallows.models.model import Model, scores_of
from shallows.selection.evaluation import unseen_rows
from shallows.selection.goals import Goals, require_labels
from shallows.selection.model_thresholds import against_goals, describe_thresholds, require_answers, with_goals
from shallows.selection.threshold_wording import warn_of_unmet


@checking_keywords
def thresholds(
    model: Model | StrPath,
    *,
    data: Any = None,
    precision: Shares | None = None,
    recall: Shares | None = None,
    settings: Mapping[Any, float | str] | Sequence[str] | None = None,
    out: StrPath | None = None,
    **options: Unpack[LabelOptions],
) -> dict[str, Any]:
    """List each label's threshold, or change it without training again.

    A threshold is the least probability at which the model gives a label.

    Parameters
    ----------
    model : Model or path
        A saved model, or fastText's .bin or .ftz.
    data : path, frame, or a list of them, optional
        Labelled rows on which to fit and measure the thresholds. Those that the model was trained on are left out.
    precision : float, str, list or dict, optional
        The share of answers that must be right on `data`, such as 0.9, or "billing=0.97" for one label.

        A dict maps labels to their shares. Each must be shown with 95% confidence.
    recall : float, str, list or dict, optional
        The share of a label's rows that must be found in `data`, such as 0.9, or "spam=0.95" for one label.
    settings : float, str, list or dict, optional
        The threshold itself, such as 0.5, or "spam=0.2" for one label. With "spam=never" that label is never given.
    out : path, optional
        Where to save the changed model, which may be its own file. Without it, you only see what would change.
    **options
        Which columns of `data` to read (`text`, `label`), and how to read its files.

    Returns
    -------
    dict
        The `thresholds` by label, their `goals`, and the goals that were `unmet`. With `data`, also each label's
        precision and recall, in `per_answer`.

    Examples
    --------
    >>> report = shallows.thresholds("model.safetensors", settings={"billing": 0.8}, out="strict.safetensors")
    >>> report["thresholds"]["billing"]
    0.8
    """
    loaded, threads = model_to_run(model, options.get("device")), thread_count(options.get("threads"))
    require_labels(loaded.task, "A threshold")
    goals = Goals.asked(loaded.decision, precision=precision, recall=recall, threshold=settings)
    if data is None and goals.measures() - {"threshold"}:
        raise SettingError("--precision and --recall are shown on labelled rows. Give some new ones with --data FILE.")
    if out is not None:
        _require_room(out, data, goals)
    held = None if data is None else _new_rows(loaded, truth_for(loaded, data, options))
    if goals:
        loaded = with_goals(loaded, goals, held, threads)
        require_answers(loaded)
        if goals.measures() - {"threshold"}:
            tables = *loaded.origin.get("data", ()), *labelled_data(threads, thresholds=held)
            loaded = replace(loaded, origin=loaded.origin | {"data": tables})
    warn_of_unmet(loaded.tuning)
    report = describe_thresholds(loaded)
    if held is not None:
        outcome = loaded.decision.outcome(scores_of(loaded, held.inputs, threads))
        report |= {"rows": len(held), **against_goals(loaded, held, outcome)}
    if out is not None:
        loaded.save(out)
        log.info(f"Saved {out}.")
    elif goals:
        log.info("The model's file is unchanged. To keep these thresholds, add --out FILE.")
    return report


def _require_room(out: StrPath, data: Any, goals: Goals) -> None:
    if not goals:
        raise SettingError("--out saves changed thresholds, but none is changed. Give --precision, --recall or --set.")
    if names_fasttext(out):
        raise SettingError(f"--out {out} names a fastText file, which holds no thresholds. End it with .safetensors.")
    require_apart(files_in(data), out=Place.parse(out))
    require_model_or_nothing(out)


def _new_rows(model: Model, truth: Examples) -> Examples:
    """A model is surer and more often right on its training rows, so those would set the thresholds too low."""
    held = truth.take(unseen_rows(model, truth))
    if not held.targets.counts()[: len(model.labels)].any():
        fault = "no row has one of the model's labels" if len(held) else "the model was trained on all of these rows"
        raise DataError(f"{truth.source}: {fault}. Give --data rows that training never saw, with the same labels.")
    if seen := len(truth) - len(held):
        log.info(f"{truth.source}: left out {seen:,} of {len(truth):,} rows, which the model knows from training.")
    return held
