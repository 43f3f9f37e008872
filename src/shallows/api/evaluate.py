"""`shallows.evaluate`: what a saved model scores."""

from dataclasses import replace
from typing import Any, Unpack

from shallows.api.arguments import files_in, mapping_in, model_to_run, places_of, rejecting
from shallows.api.labelled import truth_for
from shallows.api.options import LabelOptions, checking_keywords
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.threads import thread_count
from shallows.data.binding import require_known
from shallows.data.examples import Examples
from shallows.data.other_columns import values_in
from shallows.models.metrics import metric_for
from shallows.models.model import Model
from shallows.selection import breakdown
from shallows.selection.evaluation import evaluate_model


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
        A saved model, or fastText's .bin or .ftz.
    data : path, frame, or a list of them
        The labelled rows: files, patterns, folders or URIs.
    against : Model or path, optional
        An older model to compare with, on the rows that neither was trained on.
    by : str, optional
        A column, such as a language, whose values are scored apart. A date counts as its month.
    metric : str, optional
        What `against` and `by` measure, such as macro_f1. By default, what the model was tuned for.
    rejects : path, optional
        A file for the records that cannot be read. Without it, such a record is an error.
    **options
        Which columns to read (`text`, `label`), and how to read the files.

    Returns
    -------
    dict
        The number of `rows`, each metric of the task, and each label's figures in `per_label`. With `against`,
        `["against"]["verdict"]` is "better", "worse" or "tied".

    Examples
    --------
    >>> scores = shallows.evaluate("model.safetensors", "new-tickets.csv")
    >>> scores["rows"], scores["accuracy"]
    (90, 1.0)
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
