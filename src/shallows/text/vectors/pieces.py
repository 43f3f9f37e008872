"""Words as the pieces of a Hugging Face tokeniser."""

import json
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from shallows.base.ragged import Indices, offsets_of


class Pieces:
    def __init__(self, definition: str) -> None:
        from tokenizers import Tokenizer

        self._tokeniser = Tokenizer.from_str(definition)
        self._tokeniser.no_padding()
        self._tokeniser.no_truncation()
        model = json.loads(definition)["model"]
        added = self._tokeniser.get_added_tokens_decoder()
        unknown = self._tokeniser.token_to_id(model.get("unk_token") or ""), model.get("unk_id")
        self._special = {piece for piece, token in added.items() if token.special} | set(unknown)
        # Most tokenisers need the space before a word. Llama 2's adds its own, and would make a piece of ours.
        in_a_text = self._encode("the the")
        self._lead = "" if in_a_text != self._encode("the") + self._encode(" the") else " "

    def _encode(self, text: str) -> list[int]:
        return self._tokeniser.encode(text, add_special_tokens=False).ids  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return max(self._tokeniser.get_vocab().values(), default=-1) + 1

    def split(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's pieces as it would have them inside a text; none, if any is unknown."""
        # One at a time: the batch method starts a thread pool, which makes forking unsafe.
        encodings = (self._encode(self._lead + word) for word in words)
        return [ids if self._special.isdisjoint(ids) else [] for ids in encodings]

    def whole_words(self) -> tuple[list[str], Indices]:
        """The pieces that are words by themselves, and their ids. Tokenisers number common pieces first."""
        words = [self._tokeniser.decode([piece]).strip() for piece in range(len(self))]
        whole = [piece for piece, ids in enumerate(self.split(words)) if ids == [piece]]
        return [words[piece] for piece in whole], np.array(whole, np.int64)

    def compose(
        self, words: Sequence[str], table: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The mean of each word's pieces, and whether it has any."""
        from scipy.sparse import csr_array

        pieces = self.split(words)
        counts = np.array([len(ids) for ids in pieces], np.int64)
        weights = (1 / np.repeat(counts, counts)).astype(np.float32)
        ids = np.fromiter(chain.from_iterable(pieces), np.int64)
        return csr_array((weights, ids, offsets_of(counts)), (len(words), len(table))) @ table, counts > 0
