"""A scorer, a decision and a scope as one object of the core, which goes from strings to answers."""

import numpy as np

from shallows import core
from shallows.models.decision import Decision, Float64, ManyLabels, Number, OneLabel
from shallows.models.scope import Scope
from shallows.models.scorer import Scorer, Scores

_SIGN_BIT = 1 << 31
_INFINITY_BITS = 0x7F800000


def compile_predictor(scorer: Scorer, decision: Decision, scope: Scope | None) -> "core.Predictor | None":
    """None where the scorer or the decision needs Python."""
    if scorer.compiled is None:
        return None
    (when_unknown,) = decision.answers(Scores(np.zeros((1, scorer.outputs), np.float32), np.zeros(1, np.bool_)))
    if isinstance(decision, Number):
        limits = np.array(decision.limits or (-np.inf, np.inf), np.float64)
        return core.predictor(scorer.compiled, "number", (), limits, (), when_unknown)
    labels = tuple(decision.labels)
    if isinstance(decision, ManyLabels):
        return core.predictor(scorer.compiled, "many-labels", labels, _least_scores(decision), (), when_unknown)
    if not isinstance(decision, OneLabel):
        return None
    if not decision.may_abstain:
        return core.predictor(scorer.compiled, "one-label", labels, np.empty(0), (), when_unknown)
    if not decision.is_softmax:
        return None
    scopes = ((scope.entries.for_core, scope.least),) if scope else ()
    return core.predictor(scorer.compiled, "one-label", labels, decision.thresholds, scopes, when_unknown)


def _least_scores(decision: ManyLabels) -> Float64:
    """The lowest score at which each label is given, by bisection among all floats, so that no rounding differs."""
    low = np.full(len(decision.labels), -_INFINITY_BITS)
    high = -low
    while (high - low > 1).any():
        middle = (low + high) // 2
        (given,) = decision.choose(Scores(_nth_float(middle)[None], np.ones(1, np.bool_)))
        low, high = np.where(given, low, middle), np.where(given, middle, high)
    return _nth_float(high).astype(np.float64)


def _nth_float(places: np.ndarray) -> np.ndarray:
    """Counting from zero, in either direction."""
    return np.where(places < 0, _SIGN_BIT - places, places).astype(np.uint32).view(np.float32)
