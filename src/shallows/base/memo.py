"""Work that is done once, for every thread and trial that needs it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")

_MOST_BYTES = 1 << 30


class Memo:
    """The least recently used results go when their `nbytes` add up. A pickled memo is empty."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()

    def __call__(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            result = self._results[key] = self._results.pop(key) if key in self._results else compute()
            while len(self._results) > 1 and self._bytes() > _MOST_BYTES:
                del self._results[next(iter(self._results))]
            return result  # type: ignore[no-any-return]

    def clear(self) -> None:
        with self._lock:
            self._results.clear()

    def _bytes(self) -> int:
        return sum(getattr(result, "nbytes", 0) for result in self._results.values())
