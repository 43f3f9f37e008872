"""Hugging Face models: a static table such as Model2Vec's, or the input table of a transformer."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from shallows.base.errors import DataError
from shallows.base.progress import log, track
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.text.vectors.pieces import Pieces
from shallows.text.vectors.repository import PINNED, Repository
from shallows.text.vectors.table import Matrix, Vectors

_TOKENISER, _WEIGHTS, _SHARDS = "tokenizer.json", "model.safetensors", "model.safetensors.index.json"
_STATIC_MODULE = "0_StaticEmbedding"  # Where Sentence Transformers keeps a static table.
_TABLES = ("embeddings", "embedding.weight", "word_embeddings.weight", "tok_embeddings.weight")
_TABLES_OF_DECODERS = ("embed_tokens.weight", "wte.weight", "shared.weight")
_DTYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8", "BF16": "<u2", "I8": "i1", "I32": "<i4", "I64": "<i8"}
DEFAULT_ENCODER = "intfloat/e5-small-v2"
DEFAULT_REVISION = PINNED[DEFAULT_ENCODER]
DEFAULT_STAMP = f"{DEFAULT_ENCODER} {DEFAULT_REVISION}"
_SPREAD = 0.35  # About GloVe's, for which the papers chose their learning rates.


def download(name: str, notice: str = "") -> Path:
    """The folder with a model's tokeniser and table. Of a model in several files, only the table's is fetched."""
    log.info(notice or f"Downloading {name} from Hugging Face; later runs reuse it.")
    fetch = Repository(name).fetch
    with track("Downloading", None):
        if tokeniser := fetch(_TOKENISER):
            if fetch(_WEIGHTS):
                return tokeniser.parent
            if fetch(_SHARDS) and fetch(files(tokeniser.parent)[1].name):
                return tokeniser.parent
        if (tokeniser := fetch(f"{_STATIC_MODULE}/{_TOKENISER}")) and fetch(f"{_STATIC_MODULE}/{_WEIGHTS}"):
            return tokeniser.parents[1]
    raise DataError(f"{name}: Hugging Face has no {_TOKENISER} with {_WEIGHTS} under this name. Choose another model.")


def files(folder: Path) -> list[Path]:
    """The tokeniser and the file with the table; nothing if `folder` is not a Hugging Face model's."""
    for home in (folder / _STATIC_MODULE, folder):
        if (home / _TOKENISER).is_file() and (home / _WEIGHTS).is_file():
            return [home / _TOKENISER, home / _WEIGHTS]
    if (folder / _TOKENISER).is_file() and (folder / _SHARDS).is_file():
        shards = json.loads((folder / _SHARDS).read_bytes())["weight_map"]
        return [folder / _TOKENISER, folder / Path(shards[_table_name(shards, folder)]).name]
    return []


def read(name: str, folder: Path) -> Vectors:
    tokeniser, weights = files(folder)
    tensors = Tensors(weights)
    matrix = tensors[_table_name(tensors, weights)]
    # Model2Vec may share rows between pieces, and scale each piece.
    if "mapping" in tensors:
        matrix = matrix[tensors["mapping"].astype(np.int64)]
    if "weights" in tensors:
        matrix = matrix * tensors["weights"].reshape(-1, 1)
    return with_pieces(name, tokeniser.read_text("utf-8"), matrix)


def with_pieces(name: str, tokeniser: str, matrix: Matrix) -> Vectors:
    pieces = Pieces(tokeniser)
    if matrix.ndim != 2 or len(matrix) < len(pieces) or not np.isfinite(matrix).all():
        raise ValueError(f"the tokeniser has {len(pieces):,} pieces, and the table no finite row for each")
    words, places = pieces.whole_words()
    return Vectors.of(name, words, matrix, places, tokeniser)


def _table_name(names: Iterable[str], path: Path) -> str:
    endings = tuple(f".{table}" for table in _TABLES + _TABLES_OF_DECODERS)
    for name in names:
        if f".{name}".endswith(endings):
            return name
    raise DataError(f"{path}: found no table of token vectors in it. Choose a text model.")


class Tensors(Mapping[str, Matrix]):
    """A safetensors file, each tensor read as float32 on demand. The library's NumPy loader refuses bfloat16."""

    def __init__(self, path: Path) -> None:
        data = np.memmap(path, np.uint8, "r")
        start = 8 + int(data[:8].view("<u8")[0])
        if start > len(data):
            raise ValueError(f"{path.name} is not a whole safetensors file")
        self._header, self._data = json.loads(data[8:start].tobytes()), data[start:]

    def __len__(self) -> int:
        return len(self._header)

    def __iter__(self) -> Iterator[str]:
        return iter(self._header)

    def __getitem__(self, name: str) -> Matrix:
        entry = self._header[name]
        array = self._data[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        if entry["dtype"] == "BF16":
            array = (array.astype(np.uint32) << 16).view(np.float32)
        return np.array(array, np.float32)


def build_default() -> Vectors:
    notice = f"Downloading the default vectors ({DEFAULT_ENCODER}, 130 MB) from Hugging Face; later runs reuse them."
    vectors = read(DEFAULT_VECTORS, download(DEFAULT_ENCODER, notice))
    return replace(vectors, matrix=vectors.matrix * np.float32(_SPREAD / vectors.matrix.std()))
