"""The scorer of `FineTuned`: a transformer under a linear head."""

from dataclasses import dataclass, replace
from typing import Any

from shallows.base.parts import require
from shallows.base.pytorch import torch_threads
from shallows.base.ragged import Ragged
from shallows.base.tasks import Form
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.head import Head
from shallows.models.scorers.transformer import SentenceEncoder


@dataclass(frozen=True, eq=False)
class TransformerScorer(Scorer, kind="fine-tuned"):
    """scores = head(the encoder's pooled states), which keep their length. If `paired`, two texts are one input."""

    encoder: SentenceEncoder
    head: Head
    paired: bool = False

    def __post_init__(self) -> None:
        require(not self.encoder.layers and self.head.inputs == self.encoder.width, "a head that fits the encoder")

    @property
    def form(self) -> Form:
        return "pair" if self.paired else "text"

    @property
    def outputs(self) -> int:
        return self.head.outputs

    def score_block(self, block: Any) -> Scores:
        vectors, pieces = self._read(block)
        return Scores(self.head.apply(vectors), pieces.lengths > 0)

    def embed_block(self, block: Any) -> Float32:
        return self._read(block)[0]

    def _read(self, block: Any) -> tuple[Float32, Ragged]:
        tokeniser, network = self.encoder.built
        pieces = self.encoder.split(tokeniser, *texts_of(block, self.paired))
        with torch_threads(1):
            return self.encoder.pooled(network, pieces), pieces

    def rescaled(self, scale: float, shift: Float32) -> "TransformerScorer":
        return replace(self, head=self.head.rescaled(scale, shift))


def texts_of(inputs: Any, paired: bool) -> list[list[str]]:
    """One list of strings, or one for each side of the pairs."""
    return [side.array.to_pylist() for side in (inputs.sides if paired else [inputs.joined()])]
