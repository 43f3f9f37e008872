"""Each experiment's training, development and test rows, cut from the data folder."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shallows.data.examples import Examples
from shallows.data.values import as_examples


class Source(NamedTuple):
    """`folders` are tried in order. `rows` is how many the training file must hold for a like-for-like figure."""

    title: str
    folders: tuple[str, ...]
    rows: int | None


SOURCES = {
    "mr": Source("MR", ("mr",), 10_662),
    "subj": Source("Subj", ("subj",), 10_000),
    "imdb": Source("IMDB", ("imdb",), 25_000),
    "sst1": Source("SST-1", ("sst1",), 8544),
    "sst2": Source("SST-2", ("sst2",), 6920),
    "trec": Source("TREC", ("trec",), 5452),
    "ag2": Source("AG News, 2 topics", ("ag_news",), 6000),
    "amazon": Source("Amazon", ("amazon_polarity", "amazon_full"), 3_600_000),
    "yahoo": Source("Yahoo", ("yahoo_answers", "yahoo_titles"), 1_400_000),
    "ag": Source("AG News", ("ag_news",), 120_000),
    "yelp_p": Source("Yelp P.", ("yelp_polarity", "yelp_full"), 560_000),
    "yelp_f": Source("Yelp F.", ("yelp_full",), 650_000),
    "dbpedia": Source("DBpedia", ("dbpedia14",), 560_000),
    "chinese": Source("Chinese", ("zh_shopping",), None),
    "snli": Source("SNLI", ("snli",), 549_367),
    "mrpc": Source("MSRP", ("mrpc",), 4076),
    "wikiqa": Source("WikiQA", ("wikiqa",), 20_360),
    "mnli": Source("MultiNLI", ("mnli",), 392_702),
    "quora": Source("Quora", ("quora",), 384_348),
}
_TOPICS = "World", "Sports", "Business", "Sci/Tech"
_RATINGS = "very negative", "negative", "neutral", "positive", "very positive"
_WORD = re.compile(r"\w[\w']*\w")
_FOLDS, _SAMPLE, _SAMPLE_DEV = 10, 5000, 1000


class Split(NamedTuple):
    """`available` counts the rows of the training file."""

    train: Examples
    dev: Examples | None
    test: Examples
    available: int


def folder_of(data: Path, name: str) -> Path | None:
    return next((data / folder for folder in SOURCES[name].folders if (data / folder).is_dir()), None)


def is_cross_validated(name: str) -> bool:
    return name in ("mr", "subj")


@lru_cache(maxsize=1)  # Neighbouring cells then share what `Examples` remembers.
def split(folder: Path, name: str, protocol: str, repeat: int, file_rows: int | None) -> Split:
    """`protocol` is "untuned" (no development rows), "sampled" (5,000 and 1,000 rows) or "tuned"."""
    train, dev, test = _files(folder, name, protocol == "sampled", file_rows)
    available = len(train)
    if test is None:
        places = np.empty(len(train), np.int64)  # Counting through each label in turn keeps the folds balanced.
        places[pc.sort_indices(train["label"]).to_numpy()] = np.arange(len(train))
        held = places % _FOLDS == repeat if is_cross_validated(name) else places % 5 == 4
        train, test = train.filter(~held), train.filter(held)
    if protocol == "sampled":
        lent = min(max(_SAMPLE + _SAMPLE_DEV - len(train), 0), len(test) // 2)
        train, test = pa.concat_tables([train, test[:lent]]), test[lent:]
        train = _shuffled(train, repeat)[: _SAMPLE + _SAMPLE_DEV]
        dev, train = train[: len(train) // 6], train[len(train) // 6 :]
    elif protocol == "tuned" and dev is None:
        train = _shuffled(train, repeat)
        dev, train = train[: len(train) // 10], train[len(train) // 10 :]
    examples = _examples(train)
    labels = examples.targets.labels
    return Split(
        examples, None if dev is None else _examples(dev).aligned(labels), _examples(test).aligned(labels), available
    )


@lru_cache(maxsize=4)
def _files(folder: Path, name: str, words_only: bool, most: int | None) -> list[pa.Table | None]:
    def read(part: str) -> pa.Table:
        table = _shuffled(pq.read_table(folder / f"{part}.parquet"), 0)
        if name == "ag2":
            table = table.filter(_places(table["label"], _TOPICS, folder) % 2 == 1)
        if name in ("amazon", "yelp_p") and folder.name.endswith("_full"):
            ratings = _places(table["label"], _RATINGS, folder)
            table = pa.table({"text": table["text"], "label": (ratings > 2).astype(np.int64)}).filter(ratings != 2)
        table = table[:most]
        if words_only:
            texts = [" ".join(_WORD.findall(text)) for text in table["text"].to_pylist()]
            table = pa.table({"text": texts, "label": table["label"]})
        return table

    parts = {part: read(part) for part in ("all", "train", "dev", "test") if (folder / f"{part}.parquet").exists()}
    train = parts.pop(next(part for part in ("all", "train", "dev") if part in parts))
    test = parts.pop("test") if "test" in parts else parts.pop("dev", None)
    return [train, parts.get("dev"), test]


def _places(labels: pa.ChunkedArray, names: tuple[str, ...], folder: Path) -> np.ndarray:
    """Each label's place in `names`. Copies of these sets number them in that order, some from 0 and some from 1."""
    labels = pc.cast(labels, pa.string())
    found = set(labels.unique().to_pylist())
    for spellings in names, *([str(first + place) for place in range(len(names))] for first in (0, 1)):
        if found == set(spellings):
            return pc.index_in(labels, pa.array(spellings)).to_numpy()
    raise ValueError(f"{folder}: expected all of the labels {', '.join(names)}, or their numbers, but found {found}.")


def _shuffled(table: pa.Table, seed: int) -> pa.Table:
    return table.take(np.random.default_rng(seed).permutation(len(table)))


def _examples(table: pa.Table) -> Examples:
    inputs = table["text"] if "text" in table.column_names else table.select(["text_a", "text_b"])
    if "group" in table.column_names:
        return as_examples(inputs, table["label"], "ranking", groups=table["group"])
    return as_examples(inputs, table["label"], "single-label")
