from typing import Annotated

import typer

from shallows.cli.terminal import start_reporting

# fastText's flags have one dash, so they pass through untouched.
SETTINGS = {"context_settings": {"ignore_unknown_options": True, "allow_interspersed_args": False}}


def fasttext(arguments: Annotated[list[str] | None, typer.Argument(metavar="VERB [ARGUMENTS]...")] = None) -> None:
    """Run fastText's command line, with its flags and its output.

    The verbs are supervised, quantize, test, test-label, predict, predict-prob, print-word-vectors,
    print-sentence-vectors, print-ngrams, nn, analogies and dump. A verb alone lists its arguments.
    """
    from shallows.fasttext.verbs import run

    start_reporting(quiet=False)
    run(arguments or [])
