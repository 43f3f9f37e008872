"""Text vectors, with or without labels."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from shallows.data.arrays import as_examples
from shallows.estimators.base import NotFittedError, RecipeEstimator
from shallows.model.text_vectors import TextVectors
from shallows.runtime.threads import thread_count
from shallows.selection.tuned import train_model
from shallows.tasks import Form, Task
from shallows.text.conversion import as_inputs
from shallows.training.unlabelled import fit_encoder


class Embedder(TransformerMixin, RecipeEstimator):
    """Turns texts into vectors. With no arguments it is `ttbb` (SIF) over the default pretrained vectors.

    A text's vector depends on what `fit` saw, and never on the texts beside it.
    """

    _default_preset = "ttbb"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`X` holds texts or (n, 2) pairs. With `y` the recipe is trained, and kept as `model_`; floats regress."""
        recipe = self._recipe()
        if y is None:
            self._vectors = TextVectors(fit_encoder(recipe, as_inputs(X), thread_count(self.n_jobs)))
            self.__dict__.pop("model_", None)
            return self
        if "fold_head" in recipe.settings():  # Folding would leave scores in place of a vector.
            recipe = recipe.replace(fold_head=False)
        self.model_ = train_model(recipe, as_examples(X, y, _task_of(y), sample_weight), self._run())
        self._vectors = TextVectors.of(self.model_.scorer)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """An (n, width) float32 array, with zeros for a text that has no known word."""
        return self._compute(X, "text")

    def similarity(self, X: Any) -> np.ndarray:
        """The cosine between the two texts of each of (n, 2) pairs; zero where one has no known word."""
        return self._compute(X, "pair")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"embedder{column}" for column in range(self._compute([""], "text").shape[1])], object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_vectors")

    def _compute(self, values: Any, form: Form) -> np.ndarray:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Embedder is not fitted yet. Call fit first.")
        return self._vectors(as_inputs(values, form), thread_count(self.n_jobs))


def _task_of(answers: Any) -> Task | None:
    """Regression for one column of floats. `as_examples` tells the other tasks apart."""
    try:
        values = np.asarray(answers.tolist() if hasattr(answers, "tolist") else answers)
    except ValueError:  # Label lists of different lengths.
        return None
    return "regression" if values.dtype.kind == "f" and values.shape[1:] in ((), (1,)) else None
