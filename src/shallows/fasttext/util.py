"""fastText's helpers."""

from collections.abc import Collection, Sequence
from typing import Any, NoReturn

import numpy as np

from shallows.base.errors import SettingError
from shallows.fasttext.model import _FastText

_PCA_ROWS = 100_000


def test(predictions: Sequence[Sequence[str]], labels: Sequence[Sequence[str]], k: int = 1) -> tuple[float, float]:
    """Measure some predictions.

    Parameters
    ----------
    predictions : list of lists of str
        The labels predicted for each text.
    labels : list of lists of str
        Each text's true labels.
    k : int, default 1
        How many labels were asked for.

    Returns
    -------
    precision, recall : float
    """
    hits = sum(label in true for guessed, true in zip(predictions, labels, strict=True) for label in guessed)
    return hits / (k * len(labels)), hits / sum(map(len, labels))


def find_nearest_neighbor(
    query: np.ndarray, vectors: np.ndarray, ban_set: Collection[int], cossims: np.ndarray | None = None
) -> int:
    """Find the vector whose dot product with a query is largest.

    Parameters
    ----------
    query : ndarray
        One vector.
    vectors : ndarray
        A vector in each row.
    ban_set : set of int
        The rows to leave out.
    cossims : ndarray, optional
        An array in which to put every row's product.

    Returns
    -------
    int
        The row.
    """
    products = np.matmul(vectors, query, out=cossims).astype(np.float64)
    products[list(ban_set)] = -np.inf
    return int(products.argmax())


def reduce_model(ft_model: _FastText, target_dim: int) -> _FastText:
    """Narrow a model's vectors, in place, to their principal components.

    Parameters
    ----------
    ft_model : _FastText
        A model that is not pruned.
    target_dim : int
        The new width.

    Returns
    -------
    _FastText
        The same model.
    """
    if not 0 < target_dim <= ft_model.get_dimension():
        raise SettingError(f"target_dim is {target_dim}; use a number from 1 to {ft_model.get_dimension()}.")
    rows = ft_model.get_input_matrix()
    components = np.linalg.eigh(np.atleast_2d(np.cov(rows[:_PCA_ROWS], rowvar=False))).eigenvectors
    projection = components[:, ::-1][:, :target_dim].astype(np.float32)
    ft_model.set_matrices(rows @ projection, ft_model.get_output_matrix() @ projection)
    return ft_model


def download_model(*positional: Any, **named: Any) -> NoReturn:
    """Raise an error, since shallows does not download fastText's models."""
    raise SettingError("shallows does not download fastText's models. Fetch one from fasttext.cc and use load_model.")
