"""Data in the form that suits the peers best."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from shallows.text.conversion import as_texts


def read_shuffled(path: Path) -> tuple[list[str], list[Any]]:
    """fastText reads its file in order, and some sets are sorted by label."""
    table = pq.read_table(path)
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    return table["text"].to_pylist(), table["label"].to_pylist()


def normalise(texts: list[str]) -> list[str]:
    """Lower case, with punctuation and Chinese characters set apart: the tokens that our own models read."""
    return [text.rstrip() for text in as_texts(texts).normalised().array.to_pylist()]


def write_fasttext(path: Path, texts: list[str], labels: list[Any]) -> Path:
    lines = (
        f"__label__{str(label).replace(' ', '_')} {text}\n"
        for text, label in zip(normalise(texts), labels, strict=True)
    )
    path.write_text("".join(lines), "utf-8")
    return path
