"""Which texts a language model is asked about: a few at random, and then rounds of those that a table doubts."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import DataError
from shallows.base.progress import track
from shallows.base.ragged import Indices
from shallows.data.examples import Examples, Outcome, Targets
from shallows.models.recipes.bags import Fused
from shallows.selection.to_label import most_useful
from shallows.text.inputs import Inputs
from shallows.training import fit_model
from shallows.training.run import Run
from shallows.training.teaching.language_model.answers import Answers, digest
from shallows.training.teaching.pseudo_labels import PseudoLabels, Teacher

MOST_ASKS = 2000
_APART_SHARE = 0.1
_MOST_APART = 1000
_ROUNDS = 6
_LARGEST_ROUND = 500


class Answered(NamedTuple):
    """The `rows` of some inputs that got a usable answer."""

    rows: Indices
    targets: Targets


@dataclass(eq=False)
class LanguageModelTeacher(Teacher):
    """Its answers depend on no label, so every fold shares them.

    `apart` are rows drawn at random, which no model learns: test rows if `has_test`, or else unlabelled ones.
    """

    answers: Answers
    unlabelled: Inputs
    taught: Answered
    apart: Answered
    has_test: bool
    unasked: Indices
    summary: str = ""

    def pseudo_labels(self, labelled: Examples) -> PseudoLabels:
        return PseudoLabels(*self.taught)

    def tested(self, labelled: Examples, pseudo: PseudoLabels, test: Inputs) -> tuple[Outcome, Indices] | None:
        rows, answers = self.apart
        if not (self.has_test and len(rows)):
            return None
        values = np.zeros((len(test), *answers.values.shape[1:]), answers.values.dtype)
        values[rows] = answers.values
        return Outcome(values), rows


def ask_language_model(
    answers: Answers,
    unlabelled: Inputs,
    labelled: Examples,
    test: Inputs | None,
    most_asks: int,
    recipe: Fused,
    run: Run,
) -> LanguageModelTeacher:
    """Every cached answer is used, and counts as an ask. So a rerun asks nothing, whatever it would have chosen."""
    texts = _texts(unlabelled)
    pool = texts if test is None else _texts(test)
    apart = _shuffled(pool)[: min(round(_APART_SHARE * min(most_asks, len(texts))), _MOST_APART)]
    candidates = _shuffled(texts)[len(apart) if test is None else 0 :]
    budget = min(most_asks - len(apart), len(candidates))
    apart_texts = [pool[row] for row in apart]
    candidate_texts = [texts[row] for row in candidates]

    def answered(among: list[str], rows: Indices) -> Answered:
        found = {row: answers.get(among[row]) for row in np.sort(rows).tolist()}
        values = {row: answer.value for row, answer in found.items() if answer and answer.status == "answered"}
        targets = answers.question.targets(list(values.values())).aligned(labelled.targets.labels)
        return Answered(np.array(list(values), np.int64), replace(targets, positive=labelled.targets.positive))

    def teacher() -> LanguageModelTeacher:
        taught = answered(texts, candidates)
        unasked = np.sort(candidates[~is_asked])
        return LanguageModelTeacher(answers, unlabelled, taught, answered(pool, apart), test is not None, unasked)

    def chosen(rest: Indices, count: int) -> Indices:
        """At random, until there is something to learn from."""
        so_far = teacher()
        if budget == len(candidates) or not len(so_far.taught.rows):
            return rest[:count]
        # Weighed to other shares, the table would doubt other texts than the final model does.
        examples = replace(so_far.joined(labelled, so_far.pseudo_labels(labelled)), weights=None)
        try:
            model = fit_model(recipe, examples, run)
        except DataError:
            return rest[:count]
        return rest[most_useful(model, unlabelled.take(rest), count, run.threads)]

    is_asked = np.array([answers.get(text) is not None for text in candidate_texts], np.bool_)
    step = min(math.ceil(budget / _ROUNDS), _LARGEST_ROUND)
    asks = max(budget - int(is_asked.sum()), 0) + sum(answers.get(text) is None for text in apart_texts)
    with clock.paused(), track(f"Asking {answers.server.model}", asks) as update:
        while (done := int(is_asked.sum())) < budget:
            rows = chosen(candidates[~is_asked], min(step - done % step, budget - done))
            answers.ask([texts[row] for row in rows], update)
            is_asked |= np.isin(candidates, rows)
        answers.ask(apart_texts, update)
    return replace(teacher(), summary=answers.summary([*candidate_texts, *apart_texts]))


def _texts(inputs: Inputs) -> list[str]:
    return inputs.joined().array.to_pylist()  # type: ignore[no-any-return]


def _shuffled(texts: list[str]) -> Indices:
    """By their digests, so that neither a seed nor the rows' order changes which texts are drawn."""
    return np.argsort([digest(text) for text in texts], kind="stable")
