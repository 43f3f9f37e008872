"""The optional PyTorch: whether it is there, its threads and its device. Importing this does not import it."""

import copy
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, Self, TypeVar

from shallows.base.clock import clock
from shallows.base.errors import MissingExtraError, SettingError
from shallows.base.parts import Part, map_parts, parts_in
from shallows.base.progress import log
from shallows.base.threads import computed_once

Whole = TypeVar("Whole", bound=Part)


def require_extra(feature: str, package: str = "torch") -> None:
    if find_spec("torch") is None or find_spec(package) is None:
        raise MissingExtraError.naming(feature, "torch")


def let_idle_threads_sleep() -> None:
    """Call it before PyTorch loads, which is when OpenMP reads this.

    By default a thread spins while it waits for another. On a busy machine that makes training ten times as slow.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def import_extra(module: str = "torch") -> Any:
    """Import a module of the `torch` extra. That takes seconds, for which no budget or timing is charged."""
    if sys.modules.get(module) is None:
        require_extra("This model", module.partition(".")[0])
        let_idle_threads_sleep()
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
    """The named device. Without a name, CUDA where it works, and otherwise the CPU."""
    torch = import_extra()
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        (torch.ones(1, device=device) + 1).cpu()  # A card too old for this build still allocates, but cannot add.
    except (RuntimeError, AssertionError, ImportError) as error:  # Which one depends on the device and the build.
        reason = str(error).partition("\n")[0][:120]
        if name:
            raise SettingError(f"--device {name}: PyTorch cannot use it ({reason}). Try --device cpu.") from error
        _warn_once(f"PyTorch cannot use the GPU ({reason}), so this runs on the CPU.")
        return torch.device("cpu")
    return device


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


class TorchPart(Part):
    """A part that PyTorch runs. Its device is a circumstance, so it is neither a field nor saved."""

    @computed_once
    def device(self) -> Any:
        """The CPU unless it was placed, since a process that has used a GPU cannot fork."""
        return choose_device("cpu")

    def on(self, device: Any) -> Self:
        """A copy that runs on `device`, and shares this one's arrays."""
        placed = copy.copy(self)
        vars(placed)["device"] = device
        return placed


def on_device(part: Whole, name: str | None) -> Whole:
    """`part` with whatever PyTorch runs of it on the device that `choose_device` gives. A shallow one is unchanged."""
    return map_parts(part, lambda own: own.on(choose_device(name)) if isinstance(own, TorchPart) else own)  # type: ignore[no-any-return]


def needs_pytorch(part: Part) -> bool:
    return any(isinstance(own, TorchPart) for own in parts_in(part))
