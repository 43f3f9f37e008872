"""The commands. Only the one that runs is built, and it imports what it needs as it runs."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

import click

from shallows import __version__
from shallows.cli.options import as_command
from shallows.cli.terminal import start_reporting

# Each command's module, in the order that --help lists them.
COMMANDS = {
    "demo": "comparing",
    "compare": "comparing",
    "train": "models",
    "evaluate": "models",
    "thresholds": "upkeep",
    "info": "upkeep",
    "predict": "scoring",
    "explain": "scoring",
    "embed": "scoring",
    "shrink": "models",
    "export": "models",
    "serve": "scoring",
    "study": "comparing",
}

_OPENING = """Text models that are simple, fast and hard to beat.

Start with `shallows demo`, or with `shallows compare FILE` on your own labelled texts. `shallows COMMAND --help` has
each command's options and an example."""


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)  # As shells expect. Click would exit with 1.


def build_app(names: Iterable[str] = COMMANDS) -> click.Group:
    app = _Group("shallows", help=_OPENING)
    click.version_option(__version__, message="shallows %(version)s", help="Print the version.")(app)
    for name in names:
        function = getattr(import_module(f"shallows.cli.{COMMANDS[name]}"), name)
        app.add_command(as_command(function), name)
    app.add_command(fasttext)
    return app


# fastText's flags have one dash, so they pass through untouched.
@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, metavar="VERB [ARGUMENTS]...")
def fasttext(arguments: tuple[str, ...]) -> None:
    """Run fastText's command line, with its flags and its output.

    The verbs are supervised, quantize, test, test-label, predict, predict-prob, print-word-vectors,
    print-sentence-vectors, print-ngrams, nn, analogies and dump. A verb alone lists its arguments.
    """
    from shallows.fasttext.verbs import run

    start_reporting(quiet=False)
    run(list(arguments))
