"""`core/text/tokens.hpp` in whole-array steps, on bytes, since ONNX's string operators follow the locale."""

from typing import NamedTuple

import numpy as np

from shallows.core import ALONE, EXPANDS, LOW_BITS, MARK, MOST_MARKS, PAGE_BITS
from shallows.onnx.graph import Value, joined
from shallows.text.tokeniser import Tokeniser

SPACE = ord(" ")
_CLASS = 1 << 24  # An entry of the Unicode table, divided by this, is its combining class or its expansion's length.
_LAST_CODE = 0x10FFFF

# UTF-8, with a row for each number of continuation bytes and a column for each byte.
_PAYLOADS = np.array([[0x7F, 0, 0, 0], [0x1F, 0x3F, 0, 0], [0x0F, 0x3F, 0x3F, 0], [0x07, 0x3F, 0x3F, 0x3F]], np.int64)
_MARKERS = np.array([[0, 0, 0, 0], [0xC0, 0x80, 0, 0], [0xE0, 0x80, 0x80, 0], [0xF0, 0x80, 0x80, 0x80]], np.int64)
_BYTES_AFTER = np.subtract.outer(np.arange(4), np.arange(4)).clip(0)
_FOLLOWING = np.searchsorted([0xC0, 0xE0, 0xF0], np.arange(256), side="right")

# For each ASCII character, and last for all the others.
_IN_WORDS = np.array([chr(code) in "abcdefghijklmnopqrstuvwxyz0123456789_" for code in range(0x80)] + [True])
_PUNCTUATION = np.array([SPACE < code < 0x7F for code in range(0x81)]) & ~_IN_WORDS


class Tokens(NamedTuple):
    """The spelling is a space, then each token followed by a space.

    `characters` has it with each character's bytes as one number, and `data` as bytes. `spaces` and `data_spaces`
    say where the spaces are in each.
    """

    characters: Value
    spaces: Value
    data: Value
    data_spaces: Value


def tokenise(utf8: Value, tokeniser: Tokeniser) -> Tokens:
    # With a space at each end, no step meets an empty array, and every mark follows a character that is not one.
    codes = _decoded(joined([SPACE], utf8.astype(np.int64), [SPACE]))
    spelling = _spelling(_marks_in_order(_folded(codes, tokeniser.table)))
    following = (spelling.column() > [0x7F, 0x7FF, 0xFFFF]).astype(np.int64).sum(axis=1)
    payloads = following.pick(_PAYLOADS)
    encoded = spelling.column() // following.pick(64**_BYTES_AFTER) & payloads | following.pick(_MARKERS)
    characters = (encoded * following.pick(256**_BYTES_AFTER)).sum(axis=1)
    data = encoded.flat()[(payloads > 0).flat()]
    (spaces,), (data_spaces,) = spelling.equals(SPACE).nonzero(), data.equals(SPACE).nonzero()
    return Tokens(characters, spaces, data, data_spaces)


def _decoded(data: Value) -> Value:
    """Code points. Malformed bytes still give some in range."""
    (firsts,) = (~(data & 0xC0).equals(0x80)).nonzero()
    following = data[firsts].pick(_FOLLOWING)
    windows = joined(data, [0, 0, 0])[firsts.column() + np.arange(4)]
    return ((windows & following.pick(_PAYLOADS)) * following.pick(64**_BYTES_AFTER)).sum(axis=1).at_most(_LAST_CODE)


def _folded(codes: Value, unicode: np.ndarray) -> Value:
    """The table's entry for each character of the folded text, with its code point in the low bits."""
    table, page = codes.graph.constant(unicode), 1 << PAGE_BITS
    found = table[table[codes // page].astype(np.int64) + codes % page].astype(np.int64)
    expands = found & EXPANDS > 0
    lengths = expands.choose(found // _CLASS, 1)
    sources, steps = (lengths.column() > codes.graph.range(lengths.max())).nonzero(2)
    replacements = table[(found & LOW_BITS)[sources] + steps].astype(np.int64)
    return expands[sources].choose(replacements, (found | codes)[sources])


def _marks_in_order(entries: Value) -> Value:
    """Sort each run of combining marks by class, `MOST_MARKS` at a time."""
    classes, places = entries // _CLASS, entries.graph.range(entries.size())
    is_base = classes.equals(0)
    marks_before = places - places[is_base][is_base.seen() - 1] - 1
    groups = is_base.choose(places, places - marks_before % MOST_MARKS)
    inputs = groups * 256 + classes, entries.size().flat()
    _, order = entries.graph.several("TopK", inputs, [np.int64, np.int64], largest=0)  # Ties keep their order.
    return entries[order]


def _spelling(entries: Value) -> Value:
    codes, is_base, alone = entries & LOW_BITS, (entries & MARK).equals(0), entries & ALONE > 0
    in_word, punctuation = (codes.at_most(0x80).pick(kind) for kind in (_IN_WORDS, _PUNCTUATION))
    after_alone = joined([False], alone[is_base])[is_base.seen() - 1]
    after_word = joined([False], in_word[:-1])
    begins = punctuation | in_word & (~after_word | is_base & (alone | after_alone))
    # Each character has two places: one for the space before it, and its own.
    wanted = begins.column().apply("Concat", (in_word | punctuation).column(), axis=1)
    return joined((codes.column() * [0, 1] + [SPACE, 0]).flat()[wanted.flat()], [SPACE])
