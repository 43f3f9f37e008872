"""The command line. This much needs no library, so that it can name any that is missing."""

import atexit
import gc
import os
import sys

from shallows.base.errors import ShallowsError
from shallows.base.lazy import naming_missing_libraries
from shallows.cli.advice import message_of
from shallows.cli.windows import reopen_redirected_output


def main() -> None:
    # Collecting while imports make their many objects, and again on exit, is a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if sys.platform == "win32":
        reopen_redirected_output()
    try:
        with naming_missing_libraries("This command"):
            from shallows.cli.app import COMMANDS, build_app

            named = [name for name in sys.argv[1:2] if name in COMMANDS]
            # On Windows, Click would expand patterns and variables in every argument, even a text.
            build_app(named or COMMANDS)(prog_name="shallows", windows_expand_args=False)
    except ShallowsError as error:
        print(f"Error: {message_of(error, sys.argv[1:])}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        # The reader has gone; without this, Python complains again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
