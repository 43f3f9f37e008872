"""A table of strings as Markdown, and as LaTeX for a two-column paper."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

# In points, for `\small` in an 11-point document, with the narrowest of the usual templates' columns and pages.
_CHARACTER, _PADDING, _COLUMN, _PAGE = 5.0, 4, 218, 455
_BOLD = 1.15
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "–": "--", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$!]")


class Table(NamedTuple):
    """The first row of `cells` is the header, and the first column names the rows. `bold` has (row, column) places."""

    cells: Sequence[Sequence[str]]
    bold: Collection[tuple[int, int]]
    caption: str


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)

    def cell(row: int, column: int) -> str:
        text = escaped(table.cells[row][column])
        return f"**{text}**" if (row, column) in table.bold else text

    columns = range(len(table.cells[0]))
    header, *rows = (f"| {' | '.join(cell(row, column) for column in columns)} |" for row in range(len(table.cells)))
    return "\n".join([header, "|:--|" + "--:|" * (len(columns) - 1), *rows, "", escaped(table.caption), ""])


def latex(table: Table, label: str) -> str:
    """It is never scaled: a wide table spans both columns of the page, and a wider one is cut into parts."""
    widths = [_width(table, column) for column in range(len(table.cells[0]))]
    kind = "table" if sum(widths) <= _COLUMN else "table*"
    parts = [_tabular(table, columns) for columns in _columns_that_fit(widths)]
    lines = [
        r"% \usepackage{booktabs}",
        rf"\begin{{{kind}}}[t]",
        rf"\centering\small\setlength{{\tabcolsep}}{{{_PADDING}pt}}",
        "\n\\par\\medskip\n".join(parts),
        rf"\caption{{{table.caption.translate(_ESCAPES)}}}",
        rf"\label{{{label}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _width(table: Table, column: int) -> float:
    lengths = (
        len(cells[column]) * (_BOLD if (row, column) in table.bold else 1) for row, cells in enumerate(table.cells)
    )
    return _CHARACTER * max(lengths) + 2 * _PADDING


def _columns_that_fit(widths: list[float]) -> list[list[int]]:
    """Every part repeats the first column."""
    parts = [[0]]
    for column in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[place] for place in (*parts[-1], column)) > _PAGE:
            parts.append([0])
        parts[-1].append(column)
    return parts


def _tabular(table: Table, columns: list[int]) -> str:
    def cell(row: int, column: int) -> str:
        text = table.cells[row][column].translate(_ESCAPES)
        return rf"\textbf{{{text}}}" if (row, column) in table.bold else text

    header, *rows = (" & ".join(cell(row, column) for column in columns) + r" \\" for row in range(len(table.cells)))
    opening = rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}"
    return "\n".join([opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])
