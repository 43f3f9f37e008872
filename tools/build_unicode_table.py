"""Write the tokeniser's Unicode table. Version 1 came from Python 3.11 (Unicode 14) and is frozen.

Saved models name the version they were trained with, so a new table gets a new version and a new file.
Usage: python tools/build_unicode_table.py src/shallows/text/unicode_1.npz
"""

import sys
import unicodedata

import numpy as np
import regex

from shallows.core import ALONE, EXPANDS, MARK, PAGE_BITS

IGNORED = regex.compile(r"\p{Default_Ignorable_Code_Point}")
UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Yi}\p{Extended_Pictographic}]"
)
ASCII_TWINS = str.maketrans("‘’“”‐", "''\"\"-")


def fold(character: str) -> str:
    if character == "\u200b" or character.isspace() or unicodedata.category(character) in ("Cc", "Cs"):
        return " "
    for _ in range(2):  # A compatibility form can hide capitals, and folding can undo a normal form.
        character = unicodedata.normalize("NFKD", character.casefold())
    return IGNORED.sub("", character).translate(ASCII_TWINS)


def flags(character: str) -> int:
    category = unicodedata.category(character)[0]
    if category == "M":
        return MARK | unicodedata.combining(character) << 24
    return ALONE if not character.isascii() and (category in "PS" or UNSPACED.match(character)) else 0


def build() -> np.ndarray:
    page_count = 0x110000 >> PAGE_BITS
    table = [0] * page_count
    entries = []
    for character in map(chr, range(0x110000)):
        folded = fold(character)
        if folded == character:
            entries.append(flags(character))
        else:
            entries.append(len(folded) << 24 | EXPANDS | (len(table) if folded else 0))
            table += [flags(part) | ord(part) for part in folded]
    positions: dict[tuple[int, ...], int] = {}
    for number in range(page_count):
        page = tuple(entries[number << PAGE_BITS : number + 1 << PAGE_BITS])
        if page not in positions:
            positions[page] = len(table)
            table += page
        table[number] = positions[page]
    return np.array(table, np.uint32)


if __name__ == "__main__":
    np.savez_compressed(sys.argv[1], table=build())
