"""The weighted sum of held-out scores with the least log loss (or squared error).

With one member this is calibration; with several, a blend.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shallows.data.examples import Targets
from shallows.models.decision import sigmoid
from shallows.models.scorer import Float32

MOST_SCORES = 200_000  # For fitting a handful of weights; more costs time and changes nothing.
_NEWTON_STEPS = 30
_LEAST_WEIGHT = 1e-3  # Of a lone member: a weight of zero would erase the order of its scores.


class Mixture(NamedTuple):
    weights: tuple[float, ...]
    shift: Float32
    loss: float


def fit_mixture(
    members: Sequence[Float32], targets: Targets, weights: np.ndarray, *, shifted: bool = True, prior: float = 1.0
) -> Mixture:
    """Non-negative member weights, and a shift for each output if `shifted`, by projected Newton steps.

    A weak penalty pulls the weights towards a sum of `prior`, so that a few separable rows give a finite answer.
    """
    scores = np.stack(members).astype(np.float64)
    count, _, outputs = scores.shape
    weights = weights / max(weights.mean(), 1e-30)
    if targets.exclusive:  # A label that the model lacks says nothing about its scores.
        weights = weights * (targets.values < max(outputs, 2))
    truth, unit = _dense(targets, outputs), 1.0
    if targets.task == "regression":
        centre, unit = truth.mean(), truth.std() or 1.0
        scores, truth = (scores - centre) / unit, (truth - centre) / unit
    start = np.append(np.full(count, prior / count), np.zeros(outputs))
    penalty = np.append(np.full(count, 0.2), np.full(outputs, 2.0 if shifted else 1e12))
    floor = np.append(np.full(count, _LEAST_WEIGHT if count == 1 else 0.0), np.full(outputs, -np.inf))

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, predicted = _loss(np.einsum("m,mro->ro", point[:count], scores) + point[count:], truth, targets)
        return float(np.einsum("r,r", loss, weights) + 0.5 * (penalty * (point - start) ** 2).sum()), predicted

    point, (loss, predicted) = start, evaluate(start)
    for _ in range(_NEWTON_STEPS):
        step = _newton_step(scores, predicted, truth, weights, targets, penalty, point - start, point <= floor)
        for share in 0.5 ** np.arange(12):
            trial = np.maximum(point - share * step, floor)
            if (result := evaluate(trial))[0] <= loss:
                break
        else:
            break
        gain, point, (loss, predicted) = loss - result[0], trial, result
        if gain < 1e-5 * len(weights):
            break
    shift = point[count:] if shifted else np.zeros(outputs)
    if targets.task == "regression":
        shift = unit * shift + centre * (1 - point[:count].sum())
    return Mixture(tuple(point[:count].tolist()), shift.astype(np.float32), loss / len(weights))


def _dense(targets: Targets, outputs: int) -> np.ndarray:
    if targets.soft is not None:
        return targets.soft[:, slice(1, 2) if targets.exclusive and outputs == 1 else slice(outputs)].astype(np.float64)
    if targets.values.ndim == 2:
        return targets.values[:, :outputs].astype(np.float64)
    if targets.task == "regression":
        return targets.values[:, None]
    return (targets.values[:, None] == (np.arange(outputs) if outputs > 1 else 1)).astype(np.float64)


def _competing(targets: Targets, outputs: int) -> bool:
    return targets.task != "multi-label" and outputs > 1


def _loss(mixed: np.ndarray, truth: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    if targets.task == "regression":
        return 0.5 * ((mixed - truth) ** 2).sum(axis=1), mixed
    if _competing(targets, mixed.shape[1]):
        probabilities = np.exp(mixed - mixed.max(axis=1, keepdims=True))  # Newton's method needs double precision.
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return -(truth * np.log(np.maximum(probabilities, 1e-300))).sum(axis=1), probabilities
    return (np.logaddexp(0, mixed) - truth * mixed).sum(axis=1), sigmoid(mixed)


def _newton_step(
    scores: np.ndarray,
    predicted: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    targets: Targets,
    penalty: np.ndarray,
    distance: np.ndarray,
    at_floor: np.ndarray,
) -> np.ndarray:
    """The shifts' block of the Hessian is taken as diagonal and eliminated, so many labels cost little."""
    count, _, outputs = scores.shape
    if _competing(targets, outputs):
        scores = scores - np.einsum("mro,ro->mr", scores, predicted)[:, :, None]
        bend = predicted * weights[:, None]
    else:
        bend = (1.0 if targets.task == "regression" else predicted * (1 - predicted)) * weights[:, None]
    residual, bent = (predicted - truth) * weights[:, None], scores * bend
    gradient = np.append(np.einsum("mro,ro->m", scores, residual), residual.sum(axis=0)) + penalty * distance
    cross, diagonal = bent.sum(axis=1), bend.sum(axis=0) + penalty[count:]
    hessian = np.einsum("mro,nro->mn", bent, scores) + np.diag(penalty[:count])
    hessian -= np.einsum("mo,no->mn", cross / diagonal, cross)
    reduced = gradient[:count] - (cross * (gradient[count:] / diagonal)).sum(axis=1)
    free, step = ~(at_floor[:count] & (reduced > 0)), np.zeros(count)
    step[free] = np.linalg.solve(hessian[np.ix_(free, free)], reduced[free])
    return np.append(step, (gradient[count:] - (step[:, None] * cross).sum(axis=0)) / diagonal)
