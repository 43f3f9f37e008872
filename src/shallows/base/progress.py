"""How long work reports itself. The library is silent; the command line installs a display.

Notices and warnings go to `log`. Worker threads start without a display, so only the outermost job shows.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

log = logging.getLogger("shallows")

Update = Callable[[float, str], None]
Display = Callable[[str, float | None], AbstractContextManager[Update]]
display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def track(description: str, total: float | None) -> Iterator[Update]:
    """Yields `update(completed, note)`. Jobs tracked inside this one stay hidden."""
    show = display.get()
    if show is None:
        yield lambda completed, note: None
        return
    token = display.set(None)
    try:
        with show(description, total) as update:
            yield update
    finally:
        display.reset(token)
