"""The weighted sum of held-out scores with the least log loss (or squared error).

With one member this is calibration; with several, a blend. Matrix scaling goes further, and mixes the labels too.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from shallows.data.examples import Targets
from shallows.models.scorer import Float32

MOST_SCORES = 200_000  # For fitting a handful of weights; more costs time and changes nothing.
_NEWTON_STEPS = 30
_LEAST_WEIGHT = 1e-3  # Of a lone member: a weight of zero would erase the order of its scores.
# Matrix scaling. These were chosen on the validation rows of sets with 4 to 77 labels.
_ROWS_FOR_A_WEIGHT = 8
_PENALTY_FOR_A_LABEL = 8.0
_SHIFT_FEATURE = 2.0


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

    def step(point: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return _newton_step(scores, predicted, truth, weights, targets, penalty, point - start, point <= floor)

    point, loss = _descend(evaluate, step, start, floor, len(weights))
    shift = point[count:] if shifted else np.zeros(outputs)
    if targets.task == "regression":
        shift = unit * shift + centre * (1 - point[:count].sum())
    return Mixture(tuple(point[:count].tolist()), shift.astype(np.float32), loss / len(weights))


class MatrixScaling(NamedTuple):
    """scores · matrix + shift (Guo et al. 2017)."""

    matrix: Float32
    shift: Float32


def fit_matrix_scaling(scores: Float32, targets: Targets, weights: np.ndarray) -> MatrixScaling | None:
    """Lets each label's score count for the others, with a penalty that pulls towards no change.

    One-against-rest models need this where labels are related: a middle rating has no words of its own, and shows
    only as a tie between the high and the low ones. None unless labels compete, and the rows are enough.
    """
    rows, labels = scores.shape
    if not _competing(targets, labels) or rows < _ROWS_FOR_A_WEIGHT * labels**2:
        return None
    if targets.soft is not None:  # A teacher's doubts lean to the pile's common labels, and this would copy that.
        return None
    weights, truth = weights / max(weights.mean(), 1e-30), _dense(targets, labels)
    centring = np.eye(labels) - 1 / labels  # Adding to all of a row's scores must change no answer.
    features = np.column_stack([scores @ centring, np.full(rows, _SHIFT_FEATURE)])
    penalty = _PENALTY_FOR_A_LABEL * labels

    def evaluate(change: np.ndarray) -> tuple[float, np.ndarray]:
        loss, predicted = _loss(scores + features @ change, truth, targets)
        return float(loss @ weights + 0.5 * penalty * (change**2).sum()), predicted

    def step(change: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Newton's, for each label by itself."""
        gradient = features.T @ ((predicted - truth) * weights[:, None]) + penalty * change
        bends = (predicted * weights[:, None]).T
        hessians = (features.T * bends[:, None]) @ features + penalty * np.eye(labels + 1)
        return np.linalg.solve(hessians, gradient.T[:, :, None])[:, :, 0].T

    change, _ = _descend(evaluate, step, np.zeros((labels + 1, labels)), -np.inf, rows)
    matrix = np.eye(labels) + centring @ change[:-1]
    return MatrixScaling(matrix.astype(np.float32), (_SHIFT_FEATURE * change[-1]).astype(np.float32))


def _descend(
    evaluate: Callable[[np.ndarray], tuple[float, np.ndarray]],
    step: Callable[[np.ndarray, np.ndarray], np.ndarray],
    point: np.ndarray,
    floor: np.ndarray | float,
    rows: int,
) -> tuple[np.ndarray, float]:
    """Each step is halved until the loss falls. `evaluate` gives the loss, and the predictions that `step` needs."""
    loss, predicted = evaluate(point)
    for _ in range(_NEWTON_STEPS):
        whole = step(point, predicted)
        for share in 0.5 ** np.arange(12):
            trial = np.maximum(point - share * whole, floor)
            trial_loss, trial_predicted = evaluate(trial)
            if trial_loss <= loss:
                break
        else:
            break
        gain = loss - trial_loss
        point, loss, predicted = trial, trial_loss, trial_predicted
        if gain < 1e-5 * rows:
            break
    return point, loss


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
    softplus = np.maximum(mixed, 0) + np.log(1 + np.exp(-np.abs(mixed)))  # Several times as fast as `logaddexp`.
    return (softplus - truth * mixed).sum(axis=1), np.exp(mixed - softplus)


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
