"""Figures as people read them, the same on the terminal, in tables and on the page."""

from collections.abc import Sequence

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
_ROUNDING_ERROR = 5e-6  # Scores of a fixed range that are this close differ only in how they were summed.
_IN_THE_TARGETS_UNITS = ("rmse", "mae")


def metric_name(metric: str) -> str:
    return _NAMES.get(metric, metric.replace("_", " "))


def is_share(metric: str) -> bool:
    """Whether it is shown as a percentage."""
    return metric not in _NOT_SHARES


def is_nil(metric: str, difference: float) -> bool:
    return difference == 0 if metric in _IN_THE_TARGETS_UNITS else abs(difference) < _ROUNDING_ERROR


def score(metric: str, value: float, sign: str = "") -> str:
    """The bare figure. `sign` is "+" for a difference, which reads as zero only if it is."""
    scaled = 100 * value if is_share(metric) else value
    places = 1 if is_share(metric) else 3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0
    if sign and is_nil(metric, value):
        return f"{0:.{places}f}"
    if value and abs(value) < 0.01 and metric in _IN_THE_TARGETS_UNITS:
        return f"{value:{sign}.2g}"
    while sign and not round(scaled, places):
        places += 1
    return f"{scaled:{sign}z,.{places}f}"


def score_with_unit(metric: str, value: float) -> str:
    return score(metric, value) + "%" * is_share(metric)


def gap(metric: str, difference: float) -> str:
    return score(metric, abs(difference), "+").removeprefix("+") + " points" * is_share(metric)


def span(metric: str, bounds: tuple[float, float], sign: str = "") -> str:
    if sign and all(is_nil(metric, bound) for bound in bounds):
        return "no difference"
    return (" to " if sign or bounds[0] < 0 else "–").join(score(metric, bound, sign) for bound in bounds)


def duration(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 100 else 0}f} s"


def compact(number: float) -> str:
    """Three figures at most: 0.25, 940, 12.5k, 3.1M."""
    rounded = float(f"{number:.3g}")
    scale, suffix = next(((scale, suffix) for scale, suffix in _SUFFIXES if rounded >= scale), (1, ""))
    return f"{rounded / scale:.3g}{suffix}"


def rounded(number: float) -> str:
    """For a sentence about a timing, which is good to two figures: 7.5, 270,000, 2.9 million."""
    figure = float(f"{number:.2g}")
    return f"{figure / 1e6:,.10g} million" if figure >= 1e6 else f"{figure:,.10g}"


def size(count: float) -> str:
    figure = compact(count)
    return f"{figure[:-1]} {figure[-1]}B" if figure[-1].isalpha() else f"{figure} B"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def first_few(items: Sequence[str], most: int) -> str:
    """With a count of any that are left out."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
