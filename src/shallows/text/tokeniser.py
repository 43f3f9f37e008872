"""The one tokeniser: Unicode folding from a frozen table, then words, punctuation and unspaced characters."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.base.parts import Part, UnknownPartError
from shallows.base.ragged import Indices
from shallows.kernels.machinery.arena import HEAP
from shallows.kernels.tokens import tokenise


class Tokens(NamedTuple):
    """The tokens of some texts. `token_bytes` is a space, then each token followed by a space."""

    token_bytes: NDArray[np.uint8]
    starts: NDArray[np.uint32]
    hashes: NDArray[np.uint64]
    offsets: Indices


@dataclass(frozen=True)
class Tokeniser(Part, kind="tokeniser"):
    """Names the rules that a model was trained with, so that no upgrade of Python or Arrow moves them."""

    version: int = 1

    def __post_init__(self) -> None:
        if self.version != 1:
            raise UnknownPartError(f"tokeniser version {self.version}")

    @property
    def table(self) -> NDArray[np.uint32]:
        return _unicode_table(self.version)

    def split(self, data: NDArray[np.uint8], offsets: Indices) -> Tokens:
        return Tokens(*tokenise(data, offsets, self.table, True, HEAP))


@cache
def _unicode_table(version: int) -> NDArray[np.uint32]:
    with (files("shallows.text") / f"unicode_{version}.npz").open("rb") as file:
        table: NDArray[np.uint32] = np.load(file)["table"]
    table.flags.writeable = False
    return table
