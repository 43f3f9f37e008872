"""Figures as people read them, the same on the terminal, in tables and on the page."""

from shallows.report.plots import compact
from shallows.selection.significance import Interval

_NAMES = {
    "f1": "F1",
    "macro_f1": "macro F1",
    "micro_f1": "micro F1",
    "span_f1": "span F1",
    "map": "MAP",
    "mrr": "MRR",
    "roc_auc": "ROC AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "pearson": "Pearson's r",
}
_NOT_SHARES = frozenset({"pearson", "rmse", "mae", "log_loss"})


def metric_name(metric: str) -> str:
    return _NAMES.get(metric, metric.replace("_", " "))


def is_share(metric: str) -> bool:
    """Whether it is shown as a percentage."""
    return metric not in _NOT_SHARES


def score(metric: str, value: float, sign: str = "") -> str:
    """The bare figure; `sign` is "+" for a difference."""
    if is_share(metric):
        return f"{100 * value:{sign}.1f}"
    if value and abs(value) < 0.01 and metric in ("rmse", "mae"):
        return f"{value:{sign}.2g}"
    return f"{value:{sign},.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"


def score_with_unit(metric: str, value: float) -> str:
    return score(metric, value) + "%" * is_share(metric)


def gap(metric: str, difference: float) -> str:
    size = score(metric, abs(difference))
    return f"{'under 0.1' if size == '0.0' else size} points" if is_share(metric) else size


def span(metric: str, bounds: Interval, sign: str = "") -> str:
    return (" to " if sign or bounds[0] < 0 else "–").join(score(metric, bound, sign) for bound in bounds)


def duration(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"


def size(count: float) -> str:
    figure = compact(count)
    return f"{figure[:-1]} {figure[-1]}B" if figure[-1].isalpha() else f"{figure} B"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"
