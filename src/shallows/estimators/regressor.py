"""Regression."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from shallows.estimators.base import RecipeEstimator


class Regressor(RegressorMixin, RecipeEstimator):
    """Predicts a number for each text or pair, under squared error whatever the recipe's `loss`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, dev: Any = None) -> Self:
        return self._fit(X, y, "regression", sample_weight, groups, dev)

    def predict(self, X: Any) -> np.ndarray:
        return self._model().decision.choose(self._scores(X))
