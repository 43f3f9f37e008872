"""From the vectors of labels' descriptions to the places of their classes among the unlabelled rows."""

import numpy as np
from scipy.special import softmax

from shallows.models.scorer import Float32
from shallows.training.teaching.neighbourhood import Neighbourhood, unit
from shallows.training.teaching.pseudo_labels import move_towards_shares

PULL_WITHOUT_LABELS = 0.3  # Towards classes of one size. More suits an even inbox, and wrecks a skewed one.
_ROUNDS = 4
_SHARPNESS = 20.0
_NEIGHBOURS_SHARE = 0.6
_ANCHOR_SHARE = 0.5
_ROWS_OF_A_DESCRIPTION = 4.0


def prototypes(graph: Neighbourhood, descriptions: Float32, known: Float32, truth: Float32) -> Float32:
    """A vector for each label, from its description and from any rows `known` to have it.

    A description is written unlike the texts that it describes. So, as in k-means, each vector moves to the rows that
    are nearest to it, but it stays tied to where it began.
    """
    anchors = centres = unit(_ROWS_OF_A_DESCRIPTION * graph.centred(descriptions) + truth.T @ known)
    rows, labels = graph.smoothed_unlabelled, len(anchors)
    for _ in range(_ROUNDS):
        shares = graph.spread(softmax(_SHARPNESS * rows @ centres.T, axis=1), _NEIGHBOURS_SHARE) ** 2
        move_towards_shares(shares, np.full(labels, 1 / labels), PULL_WITHOUT_LABELS)
        centres = unit(_ANCHOR_SHARE * anchors + (1 - _ANCHOR_SHARE) * unit(shares.T @ rows))
    return centres
