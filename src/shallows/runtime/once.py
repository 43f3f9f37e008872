"""A cached property that threads can share."""

import threading
from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")


class computed_once(cached_property[Value]):
    """From Python 3.12, two threads may each compute a `cached_property`, and the second frees what the first uses."""

    def __get__(self, instance: Any, owner: Any = None) -> Value:  # type: ignore[override]
        if instance is None:
            return self  # type: ignore[return-value]
        own, name = vars(instance), str(self.attrname)
        with own.setdefault(f"{name} lock", threading.RLock()):
            if name not in own:
                own[name] = self.func(instance)
        own.pop(f"{name} lock", None)  # A lock cannot be pickled. After a failure it stays, for those who wait on it.
        return own[name]  # type: ignore[no-any-return]
