"""Working through whatever users pass, a block of inputs at a time, on several threads."""

from collections.abc import Callable
from itertools import chain
from typing import Any, TypeVar

from shallows.base.errors import DataError
from shallows.base.tasks import Form
from shallows.base.threads import parallel_map
from shallows.text.conversion import as_inputs, as_texts
from shallows.text.inputs import BLOCK_BYTES, ROW_BYTES

Result = TypeVar("Result")

_SAMPLED_TEXTS = 64
_PART_BYTES = 2 * BLOCK_BYTES
_WORTH_A_THREAD = BLOCK_BYTES // 4


def map_blocks(function: Callable[[Any], Result], values: Any, form: Form | None, threads: int) -> list[Result]:
    """A long list of texts is converted in parts, so that each copy stays in cache and the threads share the work."""
    if not (form == "text" and isinstance(values, list) and len(values) > _SAMPLED_TEXTS and type(values[0]) is str):
        return parallel_map(function, as_inputs(values, form).blocks(), threads)
    step = _texts_in_a_part(values, threads)

    def part(start: int) -> list[Result]:
        return list(map(function, as_texts(values[start : start + step]).blocks(2 * _PART_BYTES)))

    try:
        return list(chain.from_iterable(parallel_map(part, range(0, len(values), step), threads)))
    except DataError:
        as_texts(values)  # Raises again, with the text's place in the whole list.
        raise


def _texts_in_a_part(texts: list[Any], threads: int) -> int:
    """For as many parts as the threads can share evenly."""
    sample = [len(text) for text in texts[:: len(texts) // _SAMPLED_TEXTS] if isinstance(text, str)]
    size = len(texts) * (sum(sample) // len(sample) + ROW_BYTES)
    parts = size // _PART_BYTES + 1
    return -(-len(texts) // (parts + -parts % min(threads, size // _WORTH_A_THREAD or 1)))
