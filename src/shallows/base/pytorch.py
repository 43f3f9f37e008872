"""The optional PyTorch: whether it is there, its threads and its device. Importing this does not import it."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from shallows.base.clock import clock
from shallows.base.errors import MissingExtraError, SettingError


def require_extra(feature: str, package: str = "torch") -> None:
    if find_spec("torch") is None or find_spec(package) is None:
        raise MissingExtraError.naming(feature, "torch")


def import_extra(module: str = "torch") -> Any:
    """Import a module of the `torch` extra. That takes seconds, for which no budget or timing is charged."""
    if sys.modules.get(module) is None:
        require_extra("This model", module.partition(".")[0])
        with clock.paused():
            return importlib.import_module(module)
    return importlib.import_module(module)  # Waits, if another thread is part-way through it.


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Hold PyTorch's work for the calling thread to `count` cores, so that trials can run side by side."""
    torch = import_extra()
    if (before := torch.get_num_threads()) == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def choose_device(name: str | None) -> Any:
    """The named device, or CUDA where there is one."""
    torch = import_extra()
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # Which one depends on the device and the build.
        reason = str(error).partition("\n")[0][:120]
        raise SettingError(f"--device {name}: PyTorch cannot use it ({reason}). Try --device cpu.") from error
    return device
