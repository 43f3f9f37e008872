"""Scores of an outcome against the truth. None of them weighs examples."""

from collections.abc import Sequence

from shallows.base.errors import SettingError
from shallows.base.tasks import Label, Task
from shallows.data.examples import Targets
from shallows.models.metrics import curves, labels, numbers, ranking, tagging
from shallows.models.metrics.metric import Metric

_METRICS = (*ranking.METRICS, *tagging.METRICS, *labels.METRICS, *curves.METRICS, *numbers.METRICS)


def metrics_for(task: Task, names: Sequence[Label]) -> dict[str, Metric]:
    """The metrics that suit a model of these labels, the usual one first."""
    known = {metric.name: metric for metric in _METRICS if task in metric.tasks and metric.suits(names)}
    return {"micro_f1": known["micro_f1"]} | known if task == "multi-label" else known


def metric_for(targets: Targets, name: str | None = None) -> Metric:
    """The named metric, or the task's usual one, for these training targets."""
    known = metrics_for(targets.task, targets.labels)
    chosen = next(iter(known)) if name is None else name.lower().replace("-", "_")
    if chosen not in known:
        raise SettingError(f"The metric {name!r} does not suit this {targets.task} data. Use: {', '.join(known)}.")
    return known[chosen]
