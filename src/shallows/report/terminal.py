"""Results on a terminal."""

from typing import Any

from rich.console import Console
from rich.table import Table


def print_board(results: dict[str, Any]) -> None:
    table = Table("model", "dev", "test", "trials", "train s", "texts/s", "MB", box=None)
    for row in results["models"]:
        scores = f"{row['dev']:.4f}", f"{row['test']:.4f}", str(row["trials"])
        costs = f"{row['train_seconds']:.2f}", f"{row['texts_per_second']:,.0f}", f"{row['bytes'] / 1e6:.1f}"
        table.add_row(row["name"], *scores, *costs)
    Console(markup=False).print(
        table, *results["notes"], *(f"{k}: {v}" for k, v in results["skipped"].items()), sep="\n"
    )


def print_summary(summary: dict[str, Any]) -> None:
    table = Table(box=None, show_header=False)
    for name, value in summary.items():
        if isinstance(value, int | float):
            table.add_row(name, f"{value:.4f}" if isinstance(value, float) else f"{value:,}")
    Console(markup=False).print(table)
