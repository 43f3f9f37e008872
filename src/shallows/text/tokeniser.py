"""The one tokeniser: Unicode folding from a frozen table, then words, punctuation and unspaced characters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, UnknownPartError
from shallows.base.ragged import Indices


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
        """What Unicode says of each character. The core is built with a copy."""
        from importlib.resources import files

        with (files("shallows.text") / f"unicode_{self.version}.npz").open("rb") as file:
            return np.load(file)["table"]  # type: ignore[no-any-return]

    def split(self, data: NDArray[np.uint8], offsets: Indices) -> Tokens:
        return Tokens(*core.tokenise((data, offsets)))
