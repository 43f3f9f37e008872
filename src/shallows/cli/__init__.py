"""The command line. This much needs no library, so that it can name any that is missing."""

import atexit
import gc
import io
import os
import sys

from shallows.base.errors import ShallowsError
from shallows.base.lazy import naming_missing_libraries
from shallows.cli.advice import message_of


def main() -> None:
    # Collecting while imports make their many objects, and again on exit, is a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe would get the old code page, which lacks most letters.
    try:
        with naming_missing_libraries("This command"):
            from shallows.cli.app import COMMANDS, build_app

            named = [name for name in sys.argv[1:2] if name in COMMANDS]
            build_app(named or COMMANDS)(prog_name="shallows")
    except ShallowsError as error:
        print(f"Error: {message_of(error, sys.argv[1:])}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        # The reader has gone; without this, Python complains again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
