"""An explanation, on a terminal."""

from rich.text import Text

from shallows.comparison.report import wording
from shallows.comparison.report.terminal import Block, plain, table_of
from shallows.models.explanation import Explanation

_BAR = 20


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
    return [heading, table]
