"""The keys of a token's features: its own and its neighbours' words, shapes and affixes, alone and in pairs.

Saved models hold these keys, so none may change.
"""

import numpy as np

from shallows.kernels.machinery.arrays import Bytes, Ids, Ints, Keys, OutKeys
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import mix
from shallows.kernels.tokens import SPACE
from shallows.kernels.utf8 import decode

LONGEST_AFFIX = 4
# The traits of a token. PREFIX + n - 1 is its first n characters, and likewise SUFFIX.
WORD, SHAPE, PREFIX = range(3)
SUFFIX = PREFIX + LONGEST_AFFIX
TRAITS = SUFFIX + LONGEST_AFFIX
REACH = 8  # The farthest neighbour that a template may name.

_SEED = np.uint64(0x2D358DCCAA6C78A5)
_SALT = np.uint64(0x8BB84B93962EACC9)


@helper
def _then(key: np.uint64, value: int) -> np.uint64:
    return mix(key ^ np.uint64(value), _SALT)


@helper
def _shape(word: Bytes, classes: Bytes) -> np.uint64:
    """The classes of the characters as written, with runs cut to two: "McCain's" is "XxXxx'x"."""
    key, position, last, before_last = _SEED, 0, -1, -1
    while position < len(word):
        code, position = decode(word, position, len(word))
        kind = np.int64(classes[min(code, len(classes) - 1)])
        key = key if kind == last and kind == before_last else _then(key, kind)
        last, before_last = kind, last
    return key


@helper
def _affixes(folded: Bytes, backwards: bool, out: OutKeys) -> None:
    """A word shorter than an affix stands for it whole."""
    key, done = _SEED, 0
    for step in range(len(folded)):
        byte = folded[len(folded) - 1 - step if backwards else step]
        if byte == SPACE:
            continue
        key = _then(key, byte)
        if (byte if backwards else folded[min(step + 1, len(folded) - 1)]) & 0xC0 != 0x80:
            out[done] = key
            done += 1
            if done == LONGEST_AFFIX:
                break
    for length in range(done, LONGEST_AFFIX):
        out[length] = key


@kernel
def feature_keys(
    data: Bytes,
    word_offsets: Ints,
    spelling: Bytes,
    starts: Ids,
    hashes: Keys,
    piece_offsets: Ints,
    bounds: Ints,
    classes: Bytes,
    templates: Ints,
) -> Keys:
    """One key for each token and template. A template is a position and a trait, twice over.

    The words come as written (`data`) and from the tokeniser, which may have cut each into several pieces.
    """
    count, longest = len(templates) // 4, 0
    for sentence in range(len(bounds) - 1):
        longest = max(longest, bounds[sentence + 1] - bounds[sentence])
    traits, keys = np.empty((longest + 2 * REACH) * TRAITS, np.uint64), np.empty(bounds[-1] * count, np.uint64)
    for sentence in range(len(bounds) - 1):
        first, length = bounds[sentence], bounds[sentence + 1] - bounds[sentence]
        for index in range(REACH * TRAITS):
            traits[index] = traits[(REACH + length) * TRAITS + index] = 0
        for word in range(first, first + length):
            own, key = traits[(REACH + word - first) * TRAITS :], _SEED
            for piece in range(piece_offsets[word], piece_offsets[word + 1]):
                key = _then(key, hashes[piece])
            own[WORD], own[SHAPE] = key, _shape(data[word_offsets[word] : word_offsets[word + 1]], classes)
            folded = spelling[starts[piece_offsets[word]] : starts[piece_offsets[word + 1]]]
            _affixes(folded, False, own[PREFIX:])
            _affixes(folded, True, own[SUFFIX:])
        for template in range(count):
            left = (REACH + templates[4 * template]) * TRAITS + templates[4 * template + 1]
            right = (REACH + templates[4 * template + 2]) * TRAITS + templates[4 * template + 3]
            seed = _then(_SEED, template)
            for token in range(length):
                one, other = traits[np.uint64(left + token * TRAITS)], traits[np.uint64(right + token * TRAITS)]
                keys[np.uint64((first + token) * count + template)] = mix(one ^ seed, other ^ _SALT)
    return keys
