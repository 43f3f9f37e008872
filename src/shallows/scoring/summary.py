"""The end of a run: what each condition dropped and how each score is spread, as JSON and as lines to print."""

from collections.abc import Iterator
from typing import Any

from shallows.base.phrases import counted
from shallows.scoring.pipeline import Pipeline
from shallows.scoring.statistics import Statistics

Summary = dict[str, Any]
_SHOWN_PERCENTILES = (1, 10, 25, 50, 75, 90, 99)


def summarise(stats: Statistics, pipeline: Pipeline) -> Summary:
    """A condition's `tested` and a score's `count` leave out the records that were dropped before."""
    conditions, tested = [], stats.records
    for condition in map(str, [*pipeline.conditions, *([pipeline.top] if pipeline.top else [])]):
        conditions.append({"condition": condition, "tested": tested, "dropped": stats.dropped[condition]})
        tested -= stats.dropped[condition]
    scores = {name: stats.scores[name] for name in pipeline.names if name in stats.scores}
    return {
        **{name: count for name, count in vars(stats).items() if isinstance(count, int)},
        "conditions": conditions,
        "scores": {name: {"count": own.count, "percentiles": own.percentiles()} for name, own in scores.items()},
        "refusals": {
            name: {"share": stats.flagged[name] / stats.checked[name], "in_validation": expected}
            for name, expected in pipeline.watched.items()
            if stats.checked[name]
        },
    }


def summary_lines(summary: Summary, target: str | None) -> Iterator[str]:
    kept = f" and kept {summary['written']:,}" if summary["conditions"] else ""
    yield f"Scored {counted(summary['records'], 'record')}{kept}{f', into {target}' if target else ''}."
    if summary["unfinished_shards"]:
        yield f"Other parts have yet to finish {counted(summary['unfinished_shards'], 'shard')}."
    dropped = [
        [own["condition"], f"{own['tested']:,}", f"{own['dropped']:,}", f"{own['dropped'] / (own['tested'] or 1):.1%}"]
        for own in summary["conditions"]
    ]
    yield from _aligned(["condition", "tested", "dropped", ""], dropped)
    scores = [
        [name, f"{own['count']:,}", *(f"{own['percentiles'][place]:g}" for place in _SHOWN_PERCENTILES)]
        for name, own in summary["scores"].items()
        if own["count"]
    ]
    yield from _aligned(["score", "count", *(f"{place}%" for place in _SHOWN_PERCENTILES)], scores)
    refusals = [
        [name, *("" if share is None else f"{share:.1%}" for share in own.values())]
        for name, own in summary["refusals"].items()
    ]
    yield from _aligned(["share", "here", "in validation"], refusals)


def _aligned(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for name, *figures in [header, *rows] if rows else ():
        yield "  ".join(["", name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip()
