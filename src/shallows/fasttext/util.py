"""fastText's helpers."""

from collections.abc import Collection, Sequence
from typing import Any, NoReturn

import numpy as np

from shallows.base.errors import SettingError
from shallows.fasttext.model import _FastText

_PCA_ROWS = 100_000


def test(predictions: Sequence[Sequence[str]], labels: Sequence[Sequence[str]], k: int = 1) -> tuple[float, float]:
    """Precision and recall of `k` predictions for each text."""
    hits = sum(label in true for guessed, true in zip(predictions, labels, strict=True) for label in guessed)
    return hits / (k * len(labels)), hits / sum(map(len, labels))


def find_nearest_neighbor(
    query: np.ndarray, vectors: np.ndarray, ban_set: Collection[int], cossims: np.ndarray | None = None
) -> int:
    """The row of `vectors`, outside `ban_set`, whose product with `query` is largest. `cossims` gets the products."""
    products = np.matmul(vectors, query, out=cossims).astype(np.float64)
    products[list(ban_set)] = -np.inf
    return int(products.argmax())


def reduce_model(ft_model: _FastText, target_dim: int) -> _FastText:
    """Project both matrices, in place, on the principal components of the first input rows."""
    if not 0 < target_dim <= ft_model.get_dimension():
        raise SettingError(f"target_dim is {target_dim}; use a number from 1 to {ft_model.get_dimension()}.")
    rows = ft_model.get_input_matrix()
    components = np.linalg.eigh(np.atleast_2d(np.cov(rows[:_PCA_ROWS], rowvar=False))).eigenvectors
    projection = components[:, ::-1][:, :target_dim].astype(np.float32)
    ft_model.set_matrices(rows @ projection, ft_model.get_output_matrix() @ projection)
    return ft_model


def download_model(*positional: Any, **named: Any) -> NoReturn:
    raise SettingError("shallows does not download fastText's models. Fetch one from fasttext.cc and use load_model.")
