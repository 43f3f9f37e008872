"""A record's scores: those of its joined text, plus those of side members that each read a part of it."""

from dataclasses import dataclass

from shallows import core
from shallows.base.parts import require
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.models.explanation import in_field
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.blend import Blend
from shallows.text.fields import blank
from shallows.text.inputs import Fields, Inputs, Texts


@dataclass(frozen=True, eq=False)
class WithSides(Blend, kind="with-sides"):
    """scores = Σ weight · member + shift. The first member gives the text's vector, and the others are its sides."""

    def embed_block(self, block: Inputs) -> Float32:
        return self.members[0].embed_block(block.read_as(self.members[0].form))

    def rescaled(self, scale: float, shift: Float32) -> "WithSides":
        blend = super().rescaled(scale, shift)
        return WithSides(blend.members, blend.weights, blend.shift)


def main_scorer(scorer: Scorer) -> Scorer:
    return scorer.members[0] if isinstance(scorer, WithSides) else scorer


@dataclass(frozen=True, eq=False)
class FieldScorer(Scorer, kind="field-scorer"):
    """A scorer of texts that reads the one field at `place`."""

    scorer: Scorer
    place: int

    def __post_init__(self) -> None:
        require(self.scorer.form == "text" and self.place >= 0, "a scorer of texts, and a field's place")

    @property
    def form(self) -> Form:
        return "fields"

    @property
    def outputs(self) -> int:
        return self.scorer.outputs

    @computed_once
    def compiled(self) -> "core.Scorer | None":
        return self.scorer.compiled and core.field_scorer(self.scorer.compiled, self.place)

    def score_block(self, block: Inputs) -> Scores:
        return self.scorer.score_block(self._field(block))

    def contributions(self, block: Inputs, direction: Float32) -> tuple[dict[str, float], float] | None:
        own = self.scorer.contributions(self._field(block), direction)
        return own and ({in_field(self.place, entry): effect for entry, effect in own[0].items()}, own[1])

    def _field(self, block: Inputs) -> Texts:
        return (
            block.texts[self.place]
            if isinstance(block, Fields) and self.place < len(block.texts)
            else blank(len(block))
        )
