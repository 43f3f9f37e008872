"""How a text's vectors become one vector. A new pooling is a module here and a row of `SWEM_POOLINGS`."""

from collections.abc import Callable

from shallows.models.pooling.base import Pooling
from shallows.models.pooling.swem import Concat, Mean, WindowMax

# By the name in a recipe; each is given the recipe's `window`.
SWEM_POOLINGS: dict[str, Callable[[int], Pooling]] = {
    "aver": lambda window: Mean(),
    "max": lambda window: WindowMax(1),
    "concat": lambda window: Concat((Mean(), WindowMax(1))),
    "hier": WindowMax,
}
