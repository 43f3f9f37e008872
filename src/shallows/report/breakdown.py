"""What `evaluate` prints, with `--against` and `--by`."""

from typing import Any

from shallows.base import wording
from shallows.base.phrases import counted
from shallows.report.terminal import Block, plain, summary_blocks, table_of

_MOST_LABELS = 15
_VERDICTS = {"worse": "is clearly worse", "better": "is clearly better", "tied": "is neither clearly better nor worse"}


def evaluation_blocks(summary: dict[str, Any]) -> list[Block]:
    """Only the parts that were asked for, if any were."""
    blocks = _by_blocks(summary["by"], summary["rows"]) if "by" in summary else []
    blocks += _against_blocks(summary["against"]) if "against" in summary else []
    return blocks or summary_blocks(summary)


def _against_blocks(against: dict[str, Any]) -> list[Block]:
    metric = against["metric"]
    new, old = (wording.score_with_unit(metric, against[key]) for key in ("score", "old"))
    blocks: list[Block] = []
    if labels := sorted(against["per_label"].items(), key=lambda item: item[1]["difference"]):
        blocks.append(_table("label", "f1", dict(labels[:_MOST_LABELS])))
        if len(labels) > _MOST_LABELS:
            note = f"The {_MOST_LABELS} of {len(labels):,} labels that fared worst; --json has all."
            blocks.append(plain(note, style="dim"))
    verdict = (
        f"The new model {_VERDICTS[against['verdict']]}. On the {counted(against['rows'], 'row')} that neither "
        f"trained on, its {wording.metric_name(metric)} is {new} against {old} "
        f"(95% interval of the difference: {_span(metric, against['difference_interval'], '+')})."
    )
    return [*blocks, plain(verdict, style="bold")]


def _by_blocks(by: dict[str, Any], rows: int) -> list[Block]:
    """`rows` is how many the data has in all."""
    seen = rows - sum(figures["rows"] for figures in by["values"].values())
    note = [plain(f"Without the {counted(seen, 'row')} that training had, or nearly had.", style="dim")] if seen else []
    return [_table(by["column"], by["metric"], by["values"]), *note]


def _table(heading: str, metric: str, parts: dict[str, dict[str, Any]]) -> Block:
    def cells(figures: dict[str, Any]) -> dict[str, str]:
        own = {"rows": f"{figures['rows']:,}", wording.metric_name(metric): wording.score(metric, figures["score"])}
        if "old" not in figures:
            return own | {"95% interval": _span(metric, figures["interval"])}
        return own | {
            "old": wording.score(metric, figures["old"]),
            "change": wording.score(metric, figures["difference"], "+"),
            "95% interval": _span(metric, figures["difference_interval"], "+"),
        }

    rows = [{"": name or "(empty)", **cells(figures)} for name, figures in parts.items()]
    return table_of([heading, *list(rows[0])[1:]], [list(row.values()) for row in rows])


def _span(metric: str, bounds: list[float] | None, sign: str = "") -> str:
    return "too few rows" if bounds is None else wording.span(metric, (bounds[0], bounds[1]), sign)
