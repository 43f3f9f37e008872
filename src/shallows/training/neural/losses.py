"""An `Objective` in PyTorch, so that a step needs nothing back from the device."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shallows.base.ragged import Indices
from shallows.training.objective import CoreLoss, Objective


def summed_loss(objective: Objective, scores: Tensor, rows: Indices, smoothing: float = 0.0) -> Tensor:
    """The weighted loss of some examples. A share `smoothing` of each target is spread evenly over the labels."""
    ids, values, offsets = objective.targets.take(rows)
    dense = np.zeros(scores.shape, np.float32)
    dense[np.repeat(np.arange(len(rows)), np.diff(offsets)), ids] = values
    dense = (1 - smoothing) * dense + smoothing / max(objective.outputs, 2)
    targets, weights = (torch.tensor(array, device=scores.device) for array in (dense, objective.weights[rows]))
    return (weights[:, None] * _losses(objective.loss, scores, targets)).sum()


def _losses(loss: CoreLoss, scores: Tensor, targets: Tensor) -> Tensor:
    if loss == "softmax":
        return -targets * scores.log_softmax(dim=1)
    if loss == "logistic":
        return functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")
    if loss == "squared-error":
        return 0.5 * (scores - targets) ** 2
    power = 2 if loss == "squared-hinge" else 1
    return targets * (1 - scores).relu() ** power + (1 - targets) * (1 + scores).relu() ** power
