"""Figures as people read them, the same on the terminal, in tables and on the page."""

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
_SUFFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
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


def span(metric: str, bounds: tuple[float, float], sign: str = "") -> str:
    return (" to " if sign or bounds[0] < 0 else "–").join(score(metric, bound, sign) for bound in bounds)


def duration(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"


def compact(number: float) -> str:
    """Three figures at most: 0.25, 940, 12.5k, 3.1M."""
    rounded = float(f"{number:.3g}")
    scale, suffix = next(((scale, suffix) for scale, suffix in _SUFFIXES if rounded >= scale), (1, ""))
    return f"{rounded / scale:.3g}{suffix}"


def size(count: float) -> str:
    figure = compact(count)
    return f"{figure[:-1]} {figure[-1]}B" if figure[-1].isalpha() else f"{figure} B"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"
