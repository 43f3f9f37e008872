"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from shallows import __version__
from shallows.base.errors import ShallowsError
from shallows.cli.advice import message_of
from shallows.cli.comparing import compare, demo, study
from shallows.cli.help import GroupedCommand
from shallows.cli.models import evaluate, export, shrink, train
from shallows.cli.options import as_command
from shallows.cli.scoring import embed, explain, predict, serve
from shallows.cli.terminal import start_reporting
from shallows.cli.upkeep import info, thresholds

# fastText's flags have one dash, so they pass through untouched.
_UNPARSED = {"ignore_unknown_options": True, "allow_interspersed_args": False}


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_shallows)
    for function in (
        demo,
        compare,
        train,
        evaluate,
        thresholds,
        info,
        predict,
        explain,
        embed,
        shrink,
        export,
        serve,
        study,
    ):
        app.command(cls=GroupedCommand)(as_command(function))
    app.command(context_settings=_UNPARSED)(fasttext)
    return app


def fasttext(arguments: Annotated[list[str] | None, typer.Argument(metavar="VERB [ARGUMENTS]...")] = None) -> None:
    """Run fastText's command line, with its flags and its output.

    The verbs are supervised, quantize, test, test-label, predict, predict-prob, print-word-vectors,
    print-sentence-vectors, print-ngrams, nn, analogies and dump. A verb alone lists its arguments.
    """
    from shallows.fasttext.verbs import run

    start_reporting(quiet=False)
    run(arguments or [])


def main() -> None:
    # Collecting while Numba's imports make their many objects, and again on exit, is a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        build_app()(prog_name="shallows")
    except ShallowsError as error:
        print(f"Error: {message_of(error, sys.argv[1:])}", file=sys.stderr)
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
