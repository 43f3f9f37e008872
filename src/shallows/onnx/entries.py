"""The keys of `core/text/entries.hpp`, and a way from them to rows, in whole-array steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.onnx.graph import Graph, Value, joined
from shallows.onnx.tokens import SPACE, Tokens

_LOW_HALF = (1 << 32) - 1
_BLOCK = 16
_CHARACTERS_SEED = 0x8EBC6AF09C88C6E3
# What each byte of a block is worth in its low and its high 64 bits.
_LOW_WORTH = np.array([256**place for place in range(8)] + [0] * 8, np.uint64)
_HIGH_WORTH = np.roll(_LOW_WORTH, 8)


class Text(NamedTuple):
    """A text's tokens, and their keys."""

    tokens: Tokens
    words: Value


def mix(left: Value, right: Any) -> Value:
    """The two halves of a 128-bit product, XORed. ONNX has 64 bits, so the high half is a long multiplication."""
    left_low, left_high, right_low, right_high = left & _LOW_HALF, left >> 32, right & _LOW_HALF, right >> 32
    first = left_high * right_low + (left_low * right_low >> 32)
    second = left_low * right_high + (first & _LOW_HALF)
    return left * right ^ left_high * right_high + (first >> 32) + (second >> 32)


def word_keys(tokens: Tokens) -> Value:
    """Each turn absorbs the next sixteen bytes of the tokens that are long enough to have any."""
    starts, ends = tokens.data_spaces[:-1] + 1, tokens.data_spaces[1:]

    def absorb(turn: Value, states: Value) -> Value:
        firsts = starts + turn * _BLOCK
        (unfinished,) = (firsts < ends).nonzero()
        places = firsts[unfinished].column() + np.arange(_BLOCK)
        inside = places < ends[unfinished].column()
        block = (tokens.data[inside.choose(places, 0)] * inside.astype(np.int64)).astype(np.uint64)
        low, high = block @ _LOW_WORTH, block @ _HIGH_WORTH
        absorbed = mix(mix(low ^ core.LOW_SALT, high ^ core.HIGH_SALT) ^ states[unfinished], core.FINISH_SALT)
        return states.apply("ScatterElements", unfinished, absorbed)

    turns = (joined(ends - starts, [0]).max() + (_BLOCK - 1)) // _BLOCK
    return starts.graph.repeat(turns, starts.filled(0, np.uint64), absorb)


def ngram_keys(words: Value, longest: int) -> list[Value]:
    """The words, then the bigrams, and so on."""
    orders = [words]
    for order in range(1, longest):
        orders.append(mix(orders[-1][:-1] ^ core.LEFT_SALT, words[order:] ^ core.RIGHT_SALT))
    return orders[:longest]


def character_keys(tokens: Tokens, length: int) -> Value:
    """The character n-grams of one length above 1, across words."""
    characters = tokens.characters.astype(np.uint64)
    keys = mix(characters ^ _CHARACTERS_SEED, core.RIGHT_SALT)
    for later in range(1, length):
        keys = mix(keys[:-1] ^ characters[later:], core.RIGHT_SALT)
    return keys


def subword_keys(tokens: Tokens, wanted: Value, shortest: int, longest: int) -> tuple[Value, Value]:
    """The subwords of the tokens in the mask `wanted`, and the token that each comes from."""
    owners = (tokens.characters.equals(SPACE).seen() - 1)[:-1]  # A space goes with the token after it.
    (firsts,) = wanted[owners].nonzero()
    owners = owners[firsts]
    room = tokens.spaces[owners + 1] - firsts + 1
    characters = joined(tokens.characters, [SPACE] * longest)
    keys, found, sources = firsts.filled(core.SUBWORDS_SEED, np.uint64), [], []
    for length in range(1, longest + 1):
        last = characters[firsts + (length - 1)]
        keys = mix(keys ^ last.astype(np.uint64), core.RIGHT_SALT)
        if length >= shortest:
            fits = room > length - 1 if length > 1 else ~last.equals(SPACE)
            found.append(keys[fits])
            sources.append(owners[fits])
    return joined(*found), joined(*sources)


class Index:
    """A vocabulary's keys, sorted. A key's top bits say where in them to look, and a short window is compared.

    `order` holds the vocabulary's row for each sorted place, and what `find` gives are those places.
    """

    def __init__(self, graph: Graph, keys: NDArray[np.uint64]) -> None:
        self.order = np.argsort(keys)
        bits = max(len(keys).bit_length() - 2, 1)
        self._shift, keys = 64 - bits, keys[self.order]
        bounds = np.searchsorted((keys >> np.uint64(self._shift)).astype(np.int64), np.arange((1 << bits) + 1))
        width = int(np.diff(bounds).max())
        self._window = np.arange(width)
        self._starts = graph.constant(bounds[:-1].clip(max=len(keys) - width), np.int32)
        self._keys = graph.constant(keys.view(np.int64))

    def find(self, keys: Value) -> tuple[Value, Value]:
        """The positions of the keys that it has, and their places."""
        starts = self._starts[(keys >> self._shift).astype(np.int64)].astype(np.int64)
        matches = self._keys[starts.column() + self._window].equals(keys.astype(np.int64).column())
        found, steps = matches.nonzero(2)
        return found, starts[found] + steps
