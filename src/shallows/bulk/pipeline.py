"""Reading, working and writing at once."""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

Result = TypeVar("Result")
_PATIENCE = 1.0  # Seconds. A reader that waits on a silent pipe is left behind.


def in_order(steps: Generator[Callable[[], Result], None, None], threads: int) -> Iterator[Result]:
    """One thread draws steps and a pool runs them, a few ahead of the caller.

    Unlike `ordered_map`, it yields each result when it is ready, even while the next step is still awaited.
    """
    if threads == 1:
        yield from (step() for step in steps)
        return
    pool, room, stopped = ThreadPoolExecutor(threads), threading.Semaphore(2 * threads), threading.Event()
    results: SimpleQueue[Future[Result] | BaseException | None] = SimpleQueue()

    def draw() -> None:
        try:
            for step in steps:
                room.acquire()
                if stopped.is_set():
                    break
                results.put(pool.submit(step))
            results.put(None)
        except BaseException as error:
            results.put(error)
        finally:
            steps.close()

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
