"""How a text's vectors become one vector. A new pooling is a module here and a row of `SWEM_POOLINGS`."""

from collections.abc import Callable

from shallows.model.pooling.base import Pooling
from shallows.model.pooling.concat import Concat
from shallows.model.pooling.mean import Mean
from shallows.model.pooling.windows import WindowMax

# By the name in a recipe; each is given the recipe's `window`.
SWEM_POOLINGS: dict[str, Callable[[int], Pooling]] = {
    "aver": lambda window: Mean(),
    "max": lambda window: WindowMax(1),
    "concat": lambda window: Concat((Mean(), WindowMax(1))),
    "hier": WindowMax,
}
