"""Work on several cores that gives the same result on any number of them.

Pools and quotas are imported when they are first needed, as they would add a tenth to the start of a short job.
"""

import math
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Value = TypeVar("Value")
_PATIENCE = 1.0  # Seconds. A reader that waits on a silent pipe is left behind.


def thread_count(requested: int | None) -> int:
    """None, zero and negative numbers all mean every core that this process may use."""
    if requested is not None and requested > 0:
        return int(requested)
    from shallows.base.quotas import core_quota

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(min(cores, core_quota()))


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like `map`, for a stream: one thread draws items, and a pool works a few ahead of the caller.

    Each result comes when it is ready, even while the next item is still awaited. The pool lives for this call
    alone, so forking is safe.
    """
    if threads == 1:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor
    from queue import SimpleQueue

    pool = ThreadPoolExecutor(threads)
    room = threading.Semaphore(2 * threads)
    stopped = threading.Event()
    results: SimpleQueue[Future[Result] | BaseException | None] = SimpleQueue()

    def draw() -> None:
        try:
            for item in items:
                room.acquire()
                if stopped.is_set():
                    break
                results.put(pool.submit(function, item))
            results.put(None)
        except BaseException as error:
            results.put(error)
        finally:
            if isinstance(items, Generator):
                items.close()

    reader = threading.Thread(target=draw, daemon=True)
    reader.start()
    try:
        while (result := results.get()) is not None:
            if isinstance(result, BaseException):
                raise result
            yield result.result()
            room.release()
    finally:
        stopped.set()
        room.release()
        pool.shutdown(cancel_futures=True)
        reader.join(_PATIENCE)


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    on_failure: Callable[[], None] = lambda: None,
) -> list[Result]:
    """Every result at once. The caller works too, and no thread waits for its turn, which suits a short job.

    After an error or Ctrl-C no item is begun, and `on_failure` may stop those under way.
    """
    remaining = iter(items)
    first = list(islice(remaining, 2))
    if threads == 1 or len(first) < 2:
        return list(map(function, chain(first, remaining)))
    from concurrent.futures import ThreadPoolExecutor

    numbered, drawing = enumerate(chain(first, remaining)), threading.Lock()
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def work(helpers: int = 0) -> None:
        try:
            for _ in range(helpers):
                pool.submit(work)
            while not failures:
                with drawing:
                    drawn = next(numbered, None)
                if drawn is None:
                    return
                results[drawn[0]] = function(drawn[1])
        except BaseException as error:
            failures.append(error)
            on_failure()

    with ThreadPoolExecutor(threads - 1) as pool:
        work(helpers=threads - 1)
        try:
            pool.shutdown()
        except KeyboardInterrupt as error:  # The caller had finished its share, and was waiting.
            failures.append(error)
            on_failure()
    if failures:
        raise failures[0]
    return [results[place] for place in range(len(results))]


def map_with_turns(
    function: Callable[[Item, Callable[[], AbstractContextManager[None]]], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """`parallel_map` for `function(item, turn)`, whose `with turn():` blocks run one at a time, in the items' order.

    Unlike handing that step to one thread, it finds the item in its own core's cache.
    """
    from concurrent.futures import CancelledError

    done, changed = 0.0, threading.Condition()

    def advance(count: float) -> None:
        nonlocal done
        with changed:
            done += count
            changed.notify_all()

    def work(numbered: tuple[int, Item]) -> Result:
        @contextmanager
        def turn() -> Iterator[None]:
            with changed:
                changed.wait_for(lambda: done >= numbered[0])
            if done > numbered[0]:
                raise CancelledError
            yield
            advance(1)

        return function(numbered[1], turn)

    return parallel_map(work, enumerate(items), threads, on_failure=lambda: advance(math.inf))


class _BlasGuard:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limits: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        from threadpoolctl import threadpool_limits

        with self._lock:
            if self._holders == 0:
                self._limits = threadpool_limits(1, user_api="blas")
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limits.restore_original_limits()


# BLAS results vary with its thread count. The limit is process-wide, so the last holder lifts it.
single_threaded_blas = _BlasGuard()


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
