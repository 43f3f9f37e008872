"""The scorer of `SWEM` and `TTBB`: an encoder under a head."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shallows.base.parts import require
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.kernels.machinery.pinning import Pinned, sealed
from shallows.kernels.swem import PackedSwem, score_swem_text
from shallows.models.recipes.embeddings import Pairing
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.encoder import Encoder, TextEncoder
from shallows.models.scorers.head import Head
from shallows.models.scorers.tables import ByteRows
from shallows.text.conversion import as_bytes

_LONGEST_IN_ONE_CALL = 1 << 12  # In characters. That call copies a row for each token, repeats too.


@dataclass(frozen=True, eq=False)
class Pooled(Scorer, kind="pooled"):
    """With a `pairing` it reads pairs, both sides through the one encoder."""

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

    def score_block(self, block: Any) -> Scores:
        features, known = head_inputs(self.encoder, self.pairing, block)
        return Scores(self.head.apply(features), known)

    def score_text(self, text: str) -> Float32 | None:
        if self._packed is None or len(text) > _LONGEST_IN_ONE_CALL:
            return super().score_text(text)
        scores = np.empty(self.outputs, np.float32)
        return scores if score_swem_text.unchecked(as_bytes(text), scores, self._packed.address) else None

    @computed_once
    def _packed(self) -> Pinned | None:
        """None unless this is a SWEM as the presets make it."""
        encoder, layers = self.encoder, self.head.layers
        if not isinstance(encoder, Encoder) or encoder.max_tokens or not encoder.pooling.windows:
            return None
        sections = [section for section in encoder.sections if isinstance(section, ByteRows)]
        if len(sections) < len(encoder.sections):
            return None
        packed = PackedSwem(
            unicode=encoder.vocabulary.features.tokeniser.table,
            lengths=encoder.vocabulary.features.lengths,
            index=encoder.vocabulary.index,
            codes=np.concatenate([section.values for section in sections]),
            scales=np.concatenate([section.scales for section in sections]),
            windows=np.array(encoder.pooling.windows, np.int64),
            layers=np.concatenate([part.ravel() for layer in layers for part in (layer.weights, layer.bias)]),
            widths=np.array([len(layer.bias) for layer in layers], np.int64),
        )
        return Pinned(sealed(packed))

    def embed_block(self, block: Any) -> Float32:
        return head_inputs(self.encoder, self.pairing, block)[0]

    def rescaled(self, scale: float, shift: Float32) -> "Pooled":
        return replace(self, head=self.head.rescaled(scale, shift))


def head_inputs(encoder: TextEncoder, pairing: Pairing | None, block: Any) -> tuple[Float32, NDArray[np.bool_]]:
    """What the head reads of each text or pair, and whether anything in it is known."""
    if pairing is None:
        return encoder.encode(block)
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
