"""A weighted sum of scorers: an ensemble, or one scorer calibrated."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from shallows import core
from shallows.base.parts import require, require_shape
from shallows.base.tasks import Form
from shallows.base.threads import computed_once
from shallows.models.scorer import Float32, Scorer, Scores
from shallows.models.scorers.bag import Bag
from shallows.text.inputs import Inputs, Texts


@dataclass(frozen=True, eq=False)
class Blend(Scorer, kind="blend"):
    """scores = Σ weight · member + shift. Each member reads a record in its own form."""

    members: tuple[Scorer, ...]
    weights: tuple[float, ...]
    shift: Float32

    def __post_init__(self) -> None:
        require(0 < len(self.members) == len(self.weights), "one weight for each member")
        agreeing = {(member.form == "tokens", member.outputs) for member in self.members}
        require(len(agreeing) == 1, "members that agree")
        require_shape("shift", self.shift, self.members[0].outputs)

    @property
    def form(self) -> Form:
        return max((member.form for member in self.members), key=get_args(Form).index)

    @property
    def outputs(self) -> int:
        return len(self.shift)

    @property
    def parameters(self) -> int:
        return sum(member.parameters for member in self.members)

    @computed_once
    def compiled(self) -> "core.Scorer | None":
        members = tuple((member.compiled, weight) for member, weight in zip(self.members, self.weights, strict=True))
        return core.blend(members, self.shift) if all(member for member, _ in members) else None  # type: ignore[arg-type]

    def score_block(self, block: Inputs) -> Scores:
        if self.compiled:
            return super().score_block(block)
        scores = [member.score_block(block.read_as(member.form)) for member in self.members]
        return blend_scores(scores, self.weights, self.shift)

    def embed_block(self, block: Inputs) -> Float32:
        return np.concatenate([member.embed_block(block.read_as(member.form)) for member in self.members], axis=1)

    def contributions(self, block: Inputs, direction: Float32) -> tuple[dict[str, float], float] | None:
        parts: dict[str, float] = defaultdict(float)
        rest = float(self.shift @ direction)
        for member, weight in zip(self.members, self.weights, strict=True):
            own = member.contributions(block.read_as(member.form), np.float32(weight) * direction)
            if own is None:
                return None
            for entry, effect in own[0].items():
                parts[entry] += effect
            rest += own[1]
        return parts, rest

    def rescaled(self, scale: float, shift: Float32) -> "Blend":
        weights = tuple(scale * weight for weight in self.weights)
        return Blend(self.members, weights, np.float32(scale) * self.shift + shift)


def blend_scores(members: Sequence[Scores], weights: Sequence[float], shift: Float32) -> Scores:
    values = shift + np.float32(weights[0]) * members[0].values
    for member, weight in zip(members[1:], weights[1:], strict=True):
        values += np.float32(weight) * member.values
    return Scores(values, np.logical_or.reduce([member.known for member in members]), members[0].offsets)


def blend(members: Sequence[Scorer], weights: Sequence[float], shift: Float32) -> Scorer:
    """The quickest scorer of Σ weight · member + shift. Bags that read alike fold into one table."""
    families: dict[object, list[Bag]] = defaultdict(list)
    kept: list[tuple[Scorer, float]] = []
    for member, weight in zip(members, weights, strict=True):
        if len(members) > 1 and isinstance(member, Bag) and not (len(member.head) or member.stands_alone):
            family = replace(member.vocabulary.features, ngrams=0)
            families[family].append(member.rescaled(weight, np.zeros_like(shift)))
        else:
            kept.append((member, float(weight)))
    scorers, factors = zip(*[(_fold(bags), 1.0) for bags in families.values()], *kept, strict=True)
    alone = scorers[0].rescaled(factors[0], shift) if len(scorers) == 1 else None
    return alone or Blend(scorers, factors, shift)


def _fold(bags: list[Bag]) -> Bag:
    """One vocabulary and one table. Each bag keeps its own panels, as each scales a text's sum its own way."""
    if len(bags) == 1:
        return bags[0]
    features = max((bag.vocabulary.features for bag in bags), key=lambda features: features.ngrams)
    vocabulary = bags[0].vocabulary
    for bag in bags[1:]:
        vocabulary = vocabulary.union(bag.vocabulary, features)
    weightings = tuple(weighting for bag in bags for weighting in bag.weightings)
    table = np.zeros((len(vocabulary), len(weightings) * bags[0].width), np.float32)
    sizes, panel = np.zeros((len(weightings), len(vocabulary)), np.float32), 0
    for bag in bags:
        rows, panels = vocabulary.rows_of(bag.vocabulary.keys), len(bag.weightings)
        table[rows, panel * bag.width : (panel + panels) * bag.width] = bag.table
        sizes[panel : panel + panels, rows] = bag.sizes if bag.sizes.size else 1
        panel += panels
    return Bag(vocabulary, table, weightings, np.sum([bag.bias for bag in bags], axis=0), sizes)


def margins(values: Float32) -> np.ndarray:
    """How far each row's best label leads the next. A lone score is the lead of one of two labels."""
    return core.margins(np.ascontiguousarray(values, np.float32))


@dataclass(frozen=True, eq=False)
class Cascade(Scorer, kind="cascade"):
    """The table's scores where its best label leads by `least_margin`; elsewhere table_weight · table + others."""

    table: Bag
    table_weight: float
    others: Scorer
    least_margin: float

    def __post_init__(self) -> None:
        require((self.others.form, self.others.outputs) == ("text", self.outputs), "members that agree")

    @property
    def outputs(self) -> int:
        return self.table.outputs

    @property
    def parameters(self) -> int:
        return self.table.parameters + self.others.parameters

    @computed_once
    def compiled(self) -> "core.Scorer | None":
        others = self.others.compiled
        return others and core.cascade((self.table.compiled, self.table_weight), others, self.least_margin)

    def score_block(self, block: Texts) -> Scores:
        if self.compiled:
            return super().score_block(block)
        scores = self.table.score_block(block)
        doubtful = np.flatnonzero(margins(scores.values) < self.least_margin)
        if len(doubtful):
            others = self.others.score_block(block.take(doubtful))
            scores.values[doubtful] = np.float32(self.table_weight) * scores.values[doubtful] + others.values
            scores.known[doubtful] |= others.known
        return scores

    def embed_block(self, block: Texts) -> Float32:
        return np.concatenate([self.table.embed_block(block), self.others.embed_block(block)], axis=1)

    def contributions(self, block: Texts, direction: Float32) -> tuple[dict[str, float], float] | None:
        if margins(self.table.score_block(block).values)[0] >= self.least_margin:
            return self.table.contributions(block, direction)
        both = Blend((self.table, self.others), (self.table_weight, 1.0), np.zeros(self.outputs, np.float32))
        return both.contributions(block, direction)
