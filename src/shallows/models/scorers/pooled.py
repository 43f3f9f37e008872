"""The scorer of `SWEM` and `TTBB`: an encoder under a head."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import require
from shallows.base.ragged import NO_FLOATS
from shallows.base.tasks import Form, Pairing
from shallows.base.threads import computed_once
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.encoder import Encoder, TextEncoder
from shallows.models.scorers.head import Head
from shallows.models.scorers.tables import ByteRows


@dataclass(frozen=True, eq=False)
class Pooled(Scorer, kind="pooled"):
    """scores = head(encoder(text)).

    With a `pairing`, the encoder gives a pair's two texts the vectors u and v, and the head reads [u∘v; u; v; u − v]
    ("signed"), [u∘v; u; v; |u − v|] ("absolute") or [u∘v; |u − v|] ("symmetric").
    """

    encoder: TextEncoder
    head: Head
    pairing: Pairing | None = None

    def __post_init__(self) -> None:
        require(self.head.inputs == paired_width(self.encoder.width, self.pairing), "a head that fits the encoder")

    @property
    def form(self) -> Form:
        return "text" if self.pairing is None else "pair"

    @property
    def outputs(self) -> int:
        return self.head.outputs

    @property
    def parameters(self) -> int:
        return self.encoder.parameters + self.head.parameters

    @computed_once
    def compiled(self) -> "core.Scorer | None":
        encoder = self.encoder
        if not isinstance(encoder, Encoder) or not encoder.pooling.for_core:
            return None
        coded = [isinstance(section, ByteRows) for section in encoder.sections]
        if any(coded) != all(coded):
            return None
        sections = tuple((section.values, getattr(section, "scales", NO_FLOATS)) for section in encoder.sections)
        parts = encoder.vocabulary.for_core(), sections, encoder.pooling.for_core, encoder.max_tokens or 0
        layers = tuple((layer.weights, layer.bias) for layer in self.head.layers)
        return (core.pooled_codes if all(coded) else core.pooled_floats)(parts, self.pairing or "none", layers)

    def score_block(self, block: Any) -> Scores:
        if self.compiled:
            return super().score_block(block)
        features, known = head_inputs(self.encoder, self.pairing, block)
        return Scores(self.head.apply(features), known)

    def embed_block(self, block: Any) -> Float32:
        return head_inputs(self.encoder, self.pairing, block)[0]

    def rescaled(self, scale: float, shift: Float32) -> "Pooled":
        return replace(self, head=self.head.rescaled(scale, shift))


def head_inputs(encoder: TextEncoder, pairing: Pairing | None, block: Any) -> tuple[Float32, NDArray[np.bool_]]:
    """What the head reads of each text or pair, and whether anything in it is known."""
    if pairing is None:
        return encoder.encode(block.joined())
    (u, first_known), (v, second_known) = encoder.encode(block.first), encoder.encode(block.second)
    return pair_features(u, v, pairing), first_known | second_known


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
