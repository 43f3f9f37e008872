"""Answering together the small requests that arrive together. None ever waits for another to come."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import islice
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)


class Gatherer(Generic[Key]):
    """Calls `answer(key, inputs)` once for each key in a turn of the event loop, as a call costs more than a text."""

    def __init__(self, answer: Callable[[Key, list[Any]], list[Any]]) -> None:
        self._answer = answer
        self._waiting: dict[Key, list[tuple[list[Any], asyncio.Future[list[Any] | None]]]] = {}

    async def answer(self, key: Key, inputs: list[Any]) -> list[Any]:
        loop = asyncio.get_running_loop()
        if key not in self._waiting:
            self._waiting[key] = []
            loop.call_soon(self._answer_all, key)
        future = loop.create_future()
        self._waiting[key].append((inputs, future))
        answers: list[Any] | None = await future
        return self._answer(key, inputs) if answers is None else answers

    def _answer_all(self, key: Key) -> None:
        waiting, answers = self._waiting.pop(key), None
        with suppress(Exception):  # Each then tries alone, so that the error goes only to the request that caused it.
            answers = iter(self._answer(key, [item for inputs, _ in waiting for item in inputs]))
        for inputs, future in waiting:
            own = None if answers is None else list(islice(answers, len(inputs)))
            if not future.cancelled():
                future.set_result(own)
