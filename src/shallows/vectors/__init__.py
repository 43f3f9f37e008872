"""Pretrained word vectors, from whichever file, folder or name holds them."""

from shallows.vectors.loading import load_vectors
from shallows.vectors.table import Vectors

__all__ = ["Vectors", "load_vectors"]
