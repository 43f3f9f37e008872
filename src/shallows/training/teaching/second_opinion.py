"""A table's say in an encoder's labels. An encoder reads topics, and misses a class that a word or two decide."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from shallows.base.ragged import Indices, offsets_of
from shallows.data.examples import Examples
from shallows.models.recipes.bags import Fused
from shallows.models.scorer import Float32
from shallows.text.inputs import Inputs
from shallows.training import fit_model
from shallows.training.calibration import fit_mixture
from shallows.training.run import Run

_PARTS = 3
# A smaller share only hands the student its own mistakes, and a larger one is more often noise than not.
_LEAST_SHARE, _MOST_SHARE = 0.2, 0.5
_LEAST_PROBABILITY = 1e-9

Mixer = Callable[[Inputs, Float32], Float32]


class SecondOpinion:
    def __init__(self, vectors: str | None, run: Run) -> None:
        self._recipe, self._run = Fused(vectors=vectors), replace(run, dev=None)

    def mixer(self, labelled: Examples, held_out: Callable[[Indices, Indices], Float32]) -> Mixer:
        """What mixes the table into the encoder's probabilities for some inputs.

        `held_out` gives the encoder's, from the first of two sets of labelled rows, for the second.
        """
        share = self._share(labelled, held_out)
        if share < _LEAST_SHARE:
            return lambda inputs, probabilities: probabilities
        table, share = self._table(labelled), min(share, _MOST_SHARE)
        return lambda inputs, own: softmax((1 - share) * _logs(own) + share * _logs(table(inputs)), axis=1)

    def _share(self, labelled: Examples, held_out: Callable[[Indices, Indices], Float32]) -> float:
        parts = _parts(labelled)
        splits = [(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in set(parts) - {-1}]
        if not splits:
            return 0.0
        encoder = [held_out(trained, held) for trained, held in splits]
        table = [self._table(labelled.take(trained))(labelled.inputs.take(held)) for trained, held in splits]
        truth = labelled.targets.take(np.concatenate([held for _, held in splits]))
        members = [_logs(np.concatenate(own)) for own in (encoder, table)]
        weights = fit_mixture(members, truth, np.ones(len(truth.values)), shifted=False).weights
        return weights[1] / (sum(weights) or 1)

    def _table(self, labelled: Examples) -> Callable[[Inputs], Float32]:
        return fit_model(self._recipe, labelled, self._run).predict_proba


def _parts(labelled: Examples) -> Indices:
    """Each label's rows take turns. Its only row is in no part, so that it is always learnt."""
    values, counts = labelled.targets.values, labelled.targets.counts()
    turns = np.argsort(np.argsort(values, kind="stable")) - offsets_of(counts)[values]
    return np.where(counts[values] > 1, turns % _PARTS, -1)


def _logs(probabilities: Float32) -> Float32:
    return np.log(probabilities.clip(_LEAST_PROBABILITY)).astype(np.float32)
