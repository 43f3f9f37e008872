"""Results on a terminal of 80 columns. Users' text is never markup, and its control characters are shown escaped."""

import io
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from shallows.base import wording
from shallows.models.explanation import Explanation
from shallows.report.goals import answers_in_words
from shallows.selection.copies import HARMLESS_SHARE
from shallows.selection.threshold_wording import threshold_in_words

Block = Table | Text
NARROWEST, _WIDEST = 80, 100
_MOST_LABELS = 30
_MOST_CONFUSIONS = 10
_BAR = 20
_WHY = {
    "doubtful": "it is doubtful: the likeliest label is below its threshold",
    "unfamiliar": "the text is unfamiliar: it is unlike the training rows",
}


def show(blocks: Iterable[Block]) -> None:
    width = min(max(shutil.get_terminal_size().columns, NARROWEST), _WIDEST)
    text, encoding = as_text(blocks, width, styled=sys.stdout.isatty()), sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))


def as_text(blocks: Iterable[Block], width: int = NARROWEST, *, styled: bool = False) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, force_terminal=styled, force_jupyter=False, highlight=False)
    for block in blocks:
        console.print(block)
        console.line()
    return "\n".join(line.rstrip() for line in buffer.getvalue().rstrip().split("\n"))


def plain(*lines: object, style: str = "") -> Text:
    def visible(character: str) -> str:
        return ascii(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character

    return Text("\n".join("".join(map(visible, str(line))) for line in lines), style)


def table_of(headings: Sequence[str], rows: Iterable[Sequence[object]], texts: int = 1, gap: int = 2) -> Table:
    """The first `texts` columns are text, which may wrap; the others are figures."""
    table = Table(box=None, padding=(0, 0, 0, gap), pad_edge=False, show_header=bool(headings), header_style="dim")
    rows = list(rows)
    for place, heading in enumerate(headings or [""] * (len(rows[0]) if rows else texts)):
        figures = place >= texts
        table.add_column(Text(heading), justify="right" if figures else "left", no_wrap=figures, overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def scores_in(summary: dict[str, Any]) -> dict[str, float | None]:
    figures = {name: value for name, value in summary.items() if name != "positive_label"}
    return {name: value for name, value in figures.items() if isinstance(value, float | None)}


def summary_blocks(summary: dict[str, Any]) -> list[Block]:
    """What `evaluate` prints."""
    blocks: list[Block] = [_scores_table(summary)]
    if "positive_label" in summary:
        blocks.append(plain(f"F1 is that of the label {summary['positive_label']}.", style="dim"))
    if "coverage" in summary:
        note = "Coverage is the share of rows answered, and precision the share of those that are right."
        blocks.append(plain(f"{note} The other scores count the likeliest label of every row.", style="dim"))
    if "thresholds" in summary:
        blocks.append(plain(" ".join([threshold_in_words(summary["thresholds"]), *answers_in_words(summary)])))
    if labels := weakest_first(summary):
        rows = [
            (label, *(wording.score("f1", own[name]) for name in ("precision", "recall", "f1")), f"{own['support']:,}")
            for label, own in labels[:_MOST_LABELS]
        ]
        blocks.append(table_of(["label", "precision", "recall", "F1", "rows"], rows))
        if len(labels) > _MOST_LABELS:
            blocks.append(plain(f"The weakest {_MOST_LABELS} of {len(labels):,} labels; --json has all.", style="dim"))
    if confusions := summary.get("confusions"):
        rows = [(c["label"], c["prediction"], f"{c['count']:,}") for c in confusions[:_MOST_CONFUSIONS]]
        blocks.append(table_of(["label", "mistaken for", "times"], rows, texts=2))
        if len(confusions) > _MOST_CONFUSIONS:
            blocks.append(plain(f"The {_MOST_CONFUSIONS} commonest mistakes; --json has more.", style="dim"))
    if unseen := summary.get("unseen_labels"):
        listed = wording.first_few([f"{label} ({count:,})" for label, count in unseen.items()], _MOST_LABELS)
        blocks.append(plain(f"Labels that the model never saw, counted as errors: {listed}"))
    return blocks


def _scores_table(summary: dict[str, Any]) -> Table:
    """Where training had enough of the rows to matter, the others get a column of their own."""
    scores, unseen = scores_in(summary), summary.get("unseen", {})
    share, headline = summary.get("share_in_training", 0), next(iter(scores))

    def figure(column: dict[str, Any], name: str) -> str:
        if name not in column:
            return ""
        return "no answers" if column[name] is None else wording.score_with_unit(name, column[name])

    columns = [summary]
    if unseen.get("rows"):
        if share > HARMLESS_SHARE or (share and figure(summary, headline) != figure(unseen, headline)):
            columns.append(unseen)
        else:
            del scores["share_in_training"]
    rows = [("rows", *(f"{column['rows']:,}" for column in columns))]
    rows += [(wording.metric_name(name), *(figure(column, name) for column in columns)) for name in scores]
    return table_of(["", "all", "unseen"] if len(columns) > 1 else [], rows)


def weakest_first(summary: dict[str, Any]) -> list[tuple[str, dict[str, float]]]:
    """The labels that occur, or a tagger's types of span, with their scores."""
    labels = summary.get("per_span_type") or summary.get("per_label", {})
    occurring = [(label, own) for label, own in labels.items() if own["support"]]
    return sorted(occurring, key=lambda item: (item[1]["f1"], -item[1]["support"]))


def explanation_blocks(text: str, explanation: Explanation, probability: float | None, top: int) -> list[Block]:
    parts, rest = explanation.parts[:top], explanation.parts[top:]
    rows = [(part or "(unnamed)", effect) for part, effect in parts]
    if rest:
        rows.append((f"({len(rest):,} more)", sum(effect for _, effect in rest)))
    exact = explanation.method == "exact"
    rows.append(("(base)" if exact else "(unexplained)", explanation.base))
    largest = max(abs(effect) for _, effect in rows) or 1.0
    table = table_of([], [], texts=1)
    for name, effect in rows:
        bar = ("+" if effect > 0 else "-") * round(_BAR * abs(effect) / largest)
        figure = Text(f"{effect:+.3f}", justify="right")
        table.add_row(plain(f"  {name}"), figure, Text(bar, "cyan" if effect > 0 else "red"))
    subject = "" if probability is None else f"{explanation.label}: probability {probability:.3f}, "
    method = "the exact sum of" if exact else "and its fall when each word is left out (omission)"
    heading = Text("\n").join(
        [plain(wording.clipped(text, 300), style="bold"), plain(f"{subject}score {explanation.score:+.3f}, {method}:")]
    )
    if explanation.abstention is None:
        return [heading, table]
    return [heading, table, plain(f"The model abstains, since {_WHY[explanation.abstention]}.")]
