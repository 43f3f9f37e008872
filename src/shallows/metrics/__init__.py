"""Scores of an outcome against the truth. None of them weighs examples."""

from shallows.errors import SettingError
from shallows.examples import Targets
from shallows.metrics import labels, numbers
from shallows.metrics.metric import Metric
from shallows.tasks import Task

_METRICS = (*labels.METRICS, *numbers.METRICS)
_DEFAULTS: dict[Task, str] = {"single-label": "accuracy", "multi-label": "micro_f1", "regression": "pearson"}


def metrics_for(task: Task, label_count: int) -> dict[str, Metric]:
    return {m.name: m for m in _METRICS if task in m.tasks and (m.name != "f1" or label_count == 2)}


def metric_for(targets: Targets, name: str | None = None) -> Metric:
    """The named metric, or the task's usual one, for these training targets."""
    known = metrics_for(targets.task, len(targets.labels))
    chosen = _DEFAULTS[targets.task] if name is None else name.lower().replace("-", "_")
    if chosen not in known:
        raise SettingError(f"The metric {name!r} does not suit this {targets.task} data. Use: {', '.join(known)}.")
    return known[chosen]
