"""Tagging each token of a sentence."""

from typing import Any, Self

import numpy as np

from shallows.data.arrays import as_examples
from shallows.estimators.base import RecipeEstimator
from shallows.metrics import metrics_for
from shallows.text.conversion import as_inputs


class Tagger(RecipeEstimator):
    """A sequence tagger. With no arguments it is a CRF, with no search and no download.

    `X` holds lists of tokens, or strings to split at white space. `y` holds one tag for each token.
    """

    _default_preset = "crf"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, dev: Any = None) -> Self:
        """`sample_weight` has one weight for each sentence. `dev=(sentences, tags)` lets training stop early."""
        self._fit(X, y, "tagging", sample_weight, groups, dev)
        self.classes_ = np.array(self.model_.labels)
        return self

    def predict(self, X: Any) -> list[list[Any]]:
        """The likeliest sequence of tags for each sentence."""
        return self._model().decision.answers(self._scores(X))

    def predict_proba(self, X: Any) -> list[np.ndarray]:
        """For each sentence, a (tokens, tags) array of marginal probabilities."""
        return self._model().predict_proba(as_inputs(X, "tokens"), threads=self.n_jobs)  # type: ignore[no-any-return]

    def score(self, X: Any, y: Any) -> float:
        """Span F1 where the tags mark spans (B-PER, I-PER, O); otherwise the share of tokens tagged rightly."""
        model = self._model()
        truth = as_examples(X, y, "tagging").aligned(model.labels)
        # The model's own tags choose the metric, so that a stray one in `y` cannot change it.
        metric = next(iter(metrics_for("tagging", model.labels).values()))
        return metric(truth, model.decision.outcome(self._scores(truth.inputs)))
