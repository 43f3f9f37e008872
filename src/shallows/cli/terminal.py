"""Notices and progress on standard error. Results alone go to standard output."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from shallows.base import progress


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a live progress bar redirects the stream.
        print(f"{'Warning: ' if record.levelno >= logging.WARNING else ''}{record.getMessage()}", file=sys.stderr)


def start_reporting(quiet: bool) -> None:
    progress.log.handlers = [_Handler()]
    progress.log.propagate = False
    progress.log.setLevel(logging.WARNING if quiet else logging.INFO)
    progress.display.set(_progress_bar if not quiet and sys.stderr.isatty() else None)


@contextmanager
def _progress_bar(description: str, total: float | None) -> Iterator[progress.Update]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn(description, markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda completed, note: bar.update(task, completed=completed, description=note)
