"""Text vectors for their own sake, and the similarity of pairs."""

from dataclasses import dataclass

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.threads import parallel_map
from shallows.models.scorer import Float32, Scorer
from shallows.models.scorers.encoder import TextEncoder
from shallows.models.scorers.fields import main_scorer
from shallows.models.scorers.pooled import Pooled
from shallows.models.scorers.shrunk import Shrunk
from shallows.text.inputs import Inputs, Pairs


@dataclass(frozen=True, eq=False)
class TextVectors:
    """One vector for each text, from a bare encoder or from a model, even one trained on pairs."""

    source: TextEncoder | Scorer
    of_pairs: bool = False

    @staticmethod
    def of(scorer: Scorer) -> "TextVectors":
        scorer = main_scorer(scorer.scorer if isinstance(scorer, Shrunk) else scorer)
        if isinstance(scorer, Pooled):
            return TextVectors(scorer.encoder, scorer.form == "pair")
        if scorer.form != "text":
            raise SettingError(
                "This model has no vector for a single text. Use one with a pooling, such as swem-concat."
            )
        return TextVectors(scorer)

    def __call__(self, inputs: Inputs, threads: int) -> Float32:
        """The vector of each text, or the cosine of each pair: zero where a side has no known word."""
        compute = self._cosines if isinstance(inputs, Pairs) else self._vectors
        return np.concatenate(parallel_map(compute, inputs.blocks(), threads))  # type: ignore[arg-type]

    def _vectors(self, block: Inputs) -> Float32:
        texts = block.joined()
        return self.source.embed_block(texts) if isinstance(self.source, Scorer) else self.source.encode(texts)[0]

    def _cosines(self, block: Pairs) -> Float32:
        u, v = (self._vectors(side).astype(np.float64) for side in (block.first, block.second))
        lengths = np.sqrt((u * u).sum(axis=1) * (v * v).sum(axis=1))
        return ((u * v).sum(axis=1) / np.where(lengths > 0, lengths, 1)).astype(np.float32)
