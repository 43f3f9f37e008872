"""What a head reads of two texts' vectors, u and v."""

import numpy as np

from shallows.model.scorer import Float32
from shallows.recipes.embeddings import Pairing


def paired_width(width: int, pairing: Pairing | None) -> int:
    return width if pairing is None else 2 * width if pairing == "symmetric" else 4 * width


def pair_features(u: Float32, v: Float32, pairing: Pairing) -> Float32:
    sides = () if pairing == "symmetric" else (u, v)
    return np.concatenate([u * v, *sides, u - v if pairing == "signed" else np.abs(u - v)], axis=1)


def pair_gradients(u: Float32, v: Float32, pairing: Pairing, gradient: Float32) -> Float32:
    """The gradients of u, then below them those of v."""
    product, *sides, difference = np.hsplit(gradient, gradient.shape[1] // u.shape[1])
    if pairing != "signed":
        difference = difference * np.sign(u - v)
    both = np.concatenate([product * v + difference, product * u - difference])
    return both + np.concatenate(sides) if sides else both
