"""Makes a pipe on Windows behave as one does elsewhere."""

import errno
import io
import sys
from typing import Any


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:  # What Windows says when the reader has gone.
                raise BrokenPipeError(errno.EPIPE, "the pipe is closed") from error
            raise


def reopen_redirected_output() -> None:
    """In UTF-8, since it would get the old code page, which lacks most letters."""
    if sys.stdout and sys.stdout is sys.__stdout__ and not sys.stdout.isatty():
        pipe = _Pipe(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(pipe), "utf-8", line_buffering=True)
