"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from shallows import __version__
from shallows.base.errors import ShallowsError
from shallows.cli import commands


def build_app() -> typer.Typer:
    """Each module of `commands` is one command: a function of its name, and optional Typer `SETTINGS`."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_shallows)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        app.command(**getattr(module, "SETTINGS", {}))(getattr(module, found.name))
    return app


def main() -> None:
    # Collecting while Numba's imports make their many objects, and again on exit, is a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        build_app()(prog_name="shallows")
    except ShallowsError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        # The reader has gone; without this, Python complains again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"shallows {__version__}")
        raise typer.Exit


def _shallows(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Text models that are simple, fast and hard to beat. Start with `shallows demo`."""
