"""The plots of a comparison."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from markupsafe import Markup

from shallows.base import wording
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics.answers import count_answers
from shallows.models.metrics.labels import correct
from shallows.models.metrics.summary import reliability
from shallows.report.depth import deep_and_shallow
from shallows.report.plots import INK, MUTED, PALETTE, log_axis, plot
from shallows.selection.presets import BASELINE, CASCADE
from shallows.selection.results import Comparison, Entry
from shallows.selection.thresholds import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLUE, _ORANGE = PALETTE[:2]
MOST_POINTS = 600
_NARROWEST_RANGE = 15  # A factor; it gives a logarithmic axis at least three ticks.
_FEWEST_IN_A_BIN = _FEWEST_IN_A_CURVE = 5
_MOST_CURVES, _POINTS_IN_A_CURVE = 100, 50


def score_against(
    comparison: Comparison, chosen: Entry, cost: Callable[[Entry], float | None], title: str, unit: str = ""
) -> Markup | None:
    """Test scores with their intervals, if there are two to compare.

    The baseline would squash the others into a corner, so it is left out.
    """
    metric = comparison.metric.name
    scale = 100 if wording.is_share(metric) else 1
    shown = [entry for entry in comparison.entries if entry.model and entry.name != BASELINE]
    if len(shown) < 2:
        return None

    def draw(axes: "Axes") -> None:
        points = [(cost(entry) or 1.0, scale * entry.test) for entry in shown]
        for entry, (x, y) in zip(shown, points, strict=True):
            colour = _BLUE if entry.tied else MUTED
            axes.plot([x, x], scale * np.array(entry.interval), color=colour, alpha=0.3, linewidth=1.5)
            axes.plot(x, y, "o", color=colour, markersize=8 if entry is chosen else 5)
        for entry in (entry for entry in comparison.entries if entry.model is None):
            axes.axhline(scale * entry.test, color=_ORANGE, linestyle="--", linewidth=1)
            place = {"xycoords": axes.get_yaxis_transform(), "xytext": (3, 3), "textcoords": "offset points"}
            axes.annotate(wording.clipped(entry.name, 24), (0, scale * entry.test), color=_ORANGE, **place)  # type: ignore[arg-type]
        least, most = min(x for x, _ in points), max(x for x, _ in points)
        room = max((most / least) ** 0.25, (_NARROWEST_RANGE * least / most) ** 0.5)
        axes.set_xlim(least / room, most * room)
        log_axis(axes, unit)
        axes.set(xlabel=title, ylabel=f"test {wording.metric_name(metric)}{' (%)' * (scale > 1)}")
        axes.locator_params("y", nbins=6)
        _name_points(axes, [entry.name for entry in shown], points)

    return plot(f"Test score against {title}", draw)


def score_against_deferral(comparison: Comparison) -> Markup | None:
    """The cascade's test score and time as its share moves, if the board has one."""
    if (deferral := comparison.deferral) is None or (pair := deep_and_shallow(comparison)) is None:
        return None
    metric, (deep, table) = comparison.metric.name, pair
    scale = 100 if wording.is_share(metric) else 1
    least, added = (1000 / (entry.texts_per_second or 1) for entry in (table, deep))
    times, scores = least + added * np.array(deferral.shares), scale * np.array(deferral.scores)
    chosen = deferral.shares.index(deferral.share)

    def draw(axes: "Axes") -> None:
        axes.plot(times, scores, color=_BLUE, linewidth=1.5)
        axes.plot(times[chosen], scores[chosen], "o", color=_BLUE, markersize=7, label=CASCADE)
        axes.plot(least, scale * table.test, "s", color=MUTED, markersize=6, label=table.name)
        axes.plot(added, scale * deep.test, "D", color=_ORANGE, markersize=6, label=deep.name)
        axes.set(xlabel="time per text (ms)", ylabel=f"test {wording.metric_name(metric)}{' (%)' * (scale > 1)}")
        axes.legend()
        to_share, to_time = lambda time: 100 * (time - least) / added, lambda share: least + added * share / 100
        axes.secondary_xaxis("top", functions=(to_share, to_time)).set_xlabel(f"texts passed to {deep.name} (%)")

    return plot("Test score against time, as the cascade passes on more texts", draw)


def _name_points(axes: "Axes", names: list[str], points: list[tuple[float, float]]) -> None:
    """Each name goes beside its point, in the nearest place that no other name or point has."""
    axes.autoscale_view()
    spots = axes.transData.transform(points) * 72 / axes.figure.dpi
    taken = [(x - 4, x + 4, y) for x, y in spots]
    for name, point, (x, y) in zip(names, points, spots, strict=True):
        width = 5.2 * len(name)
        places = [(left, rise) for rise in (0, 10, -10, 20, -20, 30, -30) for left in (6, -6 - width)]
        free = (
            (left, rise)
            for left, rise in places
            if x + left > axes.bbox.x0 * 72 / axes.figure.dpi
            and not any(
                x + left < end and start < x + left + width and abs(y + rise - at) < 9 for start, end, at in taken
            )
        )
        left, rise = next(free, places[0])
        taken.append((x + left, x + left + width, y + rise))
        leader = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.4, "shrinkA": 0} if abs(rise) > 10 else None
        offset, side = ((6, rise), "left") if left > 0 else ((-6, rise), "right")
        label = axes.annotate(
            name, point, offset, textcoords="offset points", ha=side, va="center", color=INK, arrowprops=leader
        )
        label.set_in_layout(False)


def calibration(truth: Examples, outcome: Outcome) -> Markup | None:
    counts, claimed, earned = reliability(truth, outcome)
    shown = counts >= min(_FEWEST_IN_A_BIN, counts.max())
    if np.count_nonzero(counts[shown]) < 2:
        return None

    def draw(axes: "Axes") -> None:
        axes.plot([0, 100], [0, 100], color=MUTED, linestyle=":", linewidth=1)
        axes.plot(100 * claimed[shown], 100 * earned[shown], linewidth=1.2, color=_BLUE)
        areas = 8 + 90 * np.sqrt(counts[shown] / counts.max())
        axes.scatter(100 * claimed[shown], 100 * earned[shown], areas, color=_BLUE, linewidths=0)
        axes.set(xlabel="probability given (%)", ylabel="share right (%)")

    return plot("Calibration", draw)


def precision_against_coverage(truth: Examples, outcome: Outcome) -> Markup | None:
    assert outcome.probabilities is not None
    if not np.ptp(outcome.probabilities.max(axis=1)):
        return None
    right = correct(truth, outcome)
    order = np.argsort(-outcome.probabilities.max(axis=1), kind="stable")
    answered = np.unique(np.ceil(np.linspace(0.05, 1, 96) * len(order)).astype(int))

    def draw(axes: "Axes") -> None:
        axes.plot(100 * answered / len(order), 100 * np.cumsum(right[order])[answered - 1] / answered)
        if outcome.abstained is not None and not outcome.abstained.all():
            kept = ~outcome.abstained
            axes.plot(100 * kept.mean(), 100 * right[kept].mean(), "o", markersize=7, label="the stored threshold")
            axes.legend(loc="lower left")
        axes.set(xlabel="coverage: rows answered, surest first (%)", ylabel="precision (%)", xlim=(0, 102))

    return plot("Precision against coverage", draw)


class Curve(NamedTuple):
    """One label's precision against its recall. `points` and `chosen` are percentages, with recall first."""

    label: str
    points: list[tuple[float, float]]
    chosen: tuple[float, float] | None
    support: int


def precision_against_recall(truth: Examples, outcome: Outcome) -> list[Curve]:
    """For each of the commonest labels of a multi-label model, with the point at which its threshold stands."""
    assert outcome.probabilities is not None
    counts, curves = count_answers(truth, outcome, outcome.probabilities.shape[1]), []
    commonest = np.argsort(-counts.rows, kind="stable")[:_MOST_CURVES]
    for place in commonest[counts.rows[commonest] >= _FEWEST_IN_A_CURVE]:
        answers, right, rows = (int(column[place]) for column in counts)
        sweep = Sweep.of(outcome.probabilities[:, place], truth.targets.values[:, place])
        steps = np.unique(np.searchsorted(sweep.right, np.linspace(1, rows, _POINTS_IN_A_CURVE)))
        points = 100 * sweep.right[steps, None] / np.column_stack([np.full(len(steps), rows), sweep.answers[steps]])
        chosen = (100 * right / rows, 100 * right / answers) if answers else None
        curves.append(Curve(str(truth.targets.labels[place]), list(map(tuple, points.round(1).tolist())), chosen, rows))
    return curves


def predicted_against_true(truth: Examples, outcome: Outcome) -> Markup:
    step = len(truth) // MOST_POINTS + 1
    true, predicted = truth.targets.values[::step], outcome.values[::step]

    def draw(axes: "Axes") -> None:
        axes.plot(*[[true.min(), true.max()]] * 2, color=MUTED, linestyle=":", linewidth=1)
        axes.plot(true, predicted, "o", alpha=0.35, markeredgewidth=0, color=_BLUE)
        axes.set(xlabel="true value", ylabel="predicted value")

    return plot("Predicted against true values", draw)
