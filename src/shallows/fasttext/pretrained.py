"""The word vectors of a fastText model: each word's own row averaged with those of its subwords."""

import mmap
from pathlib import Path

from shallows.fasttext.file_format import is_fasttext, parse_fasttext
from shallows.fasttext.reading import LineEncoder
from shallows.text.vectors.table import Vectors


def holds(path: Path) -> bool:
    with path.open("rb") as file:
        return is_fasttext(file.read(4))


def read(name: str, path: Path) -> Vectors:
    with path.open("rb") as file:
        weights = parse_fasttext(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)), str(path))
    words = weights.dictionary.entries(0, weights.dictionary.words)
    return Vectors.of(name, [word.decode(errors="replace") for word in words], LineEncoder(weights).word_vectors(words))
