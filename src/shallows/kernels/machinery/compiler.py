"""The decorators that own every choice about compiling and caching."""

import copy
import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
from llvmlite.binding import add_symbol
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from shallows.base.clock import clock
from shallows.base.progress import log

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that NaN cannot occur, and so hide a diverged run.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
on_first_compilation: list[Callable[[], None]] = []

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}


class Kernel(Generic[Arguments, Result]):
    """A function compiled on first use, for the one signature that its annotations give."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self._function = function
        update_wrapper(self, function)
        # Numba names its cache files after the function, and notices edits to its own file only. The digest is taken
        # at import, so that an upgrade during a run cannot file old code under the new name.
        function.__qualname__ = f"{function.__name__}_{_source_digest(function.__module__)}"

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return self.compiled(*arguments, **keywords)

    @cached_property
    def compiled(self) -> Callable[Arguments, Result]:
        # Numba's own lock, since kernels call each other and a second lock could deadlock with it.
        with clock.paused(), global_compiler_lock:
            if "compiled" not in vars(self):
                for callee in self.callees:
                    _ = callee.compiled
                vars(self)["compiled"] = _exported(_compile(self._function), self._function.__qualname__)
            return cast(Callable[Arguments, Result], vars(self)["compiled"])

    @property
    def callees(self) -> list["Kernel[..., Any]"]:
        named = map(self._function.__globals__.get, self._function.__code__.co_names)
        return [value for value in named if isinstance(value, Kernel)]

    @cached_property
    def unchecked(self) -> Callable[Arguments, Result]:
        """The machine code's own entry, for very short calls. Give it exactly the annotated types, by position."""
        dispatcher: Any = self.compiled
        return cast(Callable[Arguments, Result], dispatcher.get_overload(dispatcher.signatures[0]))

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return numba.typeof(self.compiled)


def kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """Compile a loop that Python calls. Annotate it with `int`, `float`, `bool` and `kernels.arrays`."""
    return Kernel(function)


def helper(function: Function) -> Function:
    """Compile a step of a kernel, inlined into it. It cannot allocate, so its slices count no references."""
    dispatcher = numba.njit(**OPTIONS, no_cpython_wrapper=True, forceinline=True, _nrt=False)(function)
    template = dispatcher.get_call_template
    # Numba would compile it once more for each constant that an argument starts as.
    dispatcher.get_call_template = lambda given, named: template(tuple(map(numba.types.unliteral, given)), named)
    return cast(Function, dispatcher)


def _compile(function: Callable[..., Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_SCALARS.get(p.annotation) or p.annotation.__metadata__[0] for p in parameters)
    dispatcher = numba.njit(**OPTIONS)(function)
    try:
        dispatcher._cache = _QuickCache(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself, and none can help another.
        on_first_compilation.clear()
    with event.install_listener("numba:compile", _FirstCompilation()):
        try:
            dispatcher.compile(signature)
        except OSError:  # The disk is full: the code is ready, and only caching it failed.
            if not dispatcher.signatures:
                raise
    dispatcher.disable_compile()
    return dispatcher


def _exported(dispatcher: Any, symbol: str) -> Any:
    """Make other kernels call this one by a name that every process agrees on.

    Numba would copy its code into each caller and optimise it again there, which doubles the time to compile.
    """
    (result,) = dispatcher.overloads.values()
    add_symbol(symbol, result.library.get_pointer_to_function(result.fndesc.mangled_name))
    declaration = copy.copy(result.fndesc)
    declaration.mangled_name = symbol
    result.target_context.remove_user_function(result.entry_point)
    result.target_context.insert_user_function(result.entry_point, declaration)
    return dispatcher


@cache
def _source_digest(module: str) -> str:
    """A digest of a module, of the kernel modules that it imports from, and of bounds checking."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    digest = hashlib.sha256(source + bytes([bool(numba.config.BOUNDSCHECK)]))
    for origin in re.findall(rb"^from (shallows\.(?:\w+\.)?kernels\.[\w.]+) import", source, re.MULTILINE):
        digest.update(_source_digest(origin.decode()).encode())
    return digest.hexdigest()[:10]


class _QuickCache(FunctionCache):
    """Loads machine code without first importing the whole compiler and SciPy, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        unrefreshed = copy.copy(context)
        unrefreshed.refresh = lambda: None
        return super().load_overload(signature, unrefreshed)


class _FirstCompilation(event.Listener):
    begun = False

    def on_start(self, _: event.Event) -> None:
        if not _FirstCompilation.begun:
            _FirstCompilation.begun = True
            log.info("Compiling kernels for this processor; later runs reuse them.")
            for action in on_first_compilation:
                action()

    def on_end(self, _: event.Event) -> None:
        pass
