"""Classification, with one label or several for each text."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from shallows.estimators.base import RecipeEstimator


class Classifier(ClassifierMixin, RecipeEstimator):
    """A text classifier. With no arguments it is the fast default: no search and no download.

    `X` holds texts, or (n, 2) pairs. `y` holds labels, label lists or a 0/1 matrix, and is answered in kind.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, dev: Any = None) -> Self:
        """`dev=(texts, labels)` lets training stop early. Rows that share one of `groups` are never split."""
        y = _matrix_if_indicators(y)
        if isinstance(dev, tuple | list) and len(dev) == 2:
            dev = dev[0], _matrix_if_indicators(dev[1])
        self._fit(X, y, None, sample_weight, groups, dev)
        self.classes_ = np.array(self.model_.labels, object if getattr(y, "dtype", None) == np.dtype(object) else None)
        self._answers_with_matrix = len(getattr(y, "shape", ())) == 2
        return self

    def predict(self, X: Any) -> Any:
        scores, decision = self._scores(X), self.model_.decision
        if self.model_.task != "multi-label":
            return self.classes_[decision.choose(scores)]
        return decision.choose(scores).astype(np.int64) if self._answers_with_matrix else decision.answers(scores)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._model().decision.probabilities(self._scores(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Log odds: one for each class, or, with two classes, the second's alone."""
        values = self._model().decision.values(self._scores(X))
        return values[:, 0] if self.model_.task != "multi-label" and values.shape[1] == 1 else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy; for several labels, the share of rows whose whole set is right."""
        if self._model().task != "multi-label" or self._answers_with_matrix:
            return float(super().score(X, _matrix_if_indicators(y), sample_weight))
        right = [set(given) == set(true) for given, true in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _matrix_if_indicators(y: Any) -> Any:
    """Equally long lists of 0 and 1 are the rows of a matrix; as lists of labels they would say nothing."""
    if not isinstance(y, Collection) or len(getattr(y, "shape", ())) == 2:
        return y
    if not all(isinstance(row, list | tuple | np.ndarray) and all(v in (0, 1) for v in row) for row in y):
        return y
    lengths = set(map(len, y))
    return np.array(list(y)) if len(lengths) == 1 and max(lengths) > 1 else y
