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
    original = sys.__stdout__
    is_ours = sys.stdout is original  # A caller may have put another stream in its place.
    if is_ours and original is not None and not original.isatty():
        pipe = _Pipe(original.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(pipe), "utf-8", line_buffering=True)
