"""The scikit-learn estimators. Each has a recipe whose settings are parameters, and a fitted `model_`."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin

from shallows.base.errors import DataError, SettingError, ShallowsError, naming
from shallows.base.schema import Schema
from shallows.base.tasks import Form, Task
from shallows.base.threads import thread_count
from shallows.data.examples import Examples, Targets
from shallows.data.values import as_examples, as_targets
from shallows.models.metrics import metrics_for
from shallows.models.model import Model, scores_of
from shallows.models.recipes import as_recipe, default_preset
from shallows.models.recipes.base import Recipe
from shallows.models.scorer import Scores
from shallows.models.text_vectors import TextVectors
from shallows.selection.path import train_model
from shallows.text.conversion import as_inputs
from shallows.text.fields import column_names, columns_of, inputs_for, unnamed_columns
from shallows.training.embeddings.unlabelled import fit_encoder
from shallows.training.run import Run

_PREFIX = "recipe__"


class NotFittedError(ShallowsError, exceptions.NotFittedError):
    pass


class RecipeEstimator(BaseEstimator):
    """`recipe` is a preset's name or a recipe, whose settings are the parameters `recipe__NAME`.

    The same `random_state` gives the same model on any number of threads. `n_jobs=None` uses every core.
    """

    _default_preset: str | None = None
    feature: str | Sequence[str] | None = None
    model_: Model

    def __init__(self, recipe: Recipe | str | None = None, *, random_state: Any = 0, n_jobs: int | None = None) -> None:
        self.recipe = recipe
        self.random_state = random_state
        self.n_jobs = n_jobs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        settings = self._recipe().settings() if deep else {}
        return super().get_params(deep=False) | {_PREFIX + name: value for name, value in settings.items()}

    def set_params(self, **params: Any) -> Self:
        settings = {name.removeprefix(_PREFIX): params.pop(name) for name in list(params) if name.startswith(_PREFIX)}
        self.recipe = params.pop("recipe", self.recipe)
        super().set_params(**params)
        if settings:
            self.recipe = self._recipe().replace(**settings)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        return tags

    def _recipe(self) -> Recipe:
        return as_recipe(self._default_preset if self.recipe is None else self.recipe)

    def _run(self, dev: Examples | None = None) -> Run:
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(1 << 31)
        if not isinstance(seed, Integral | None):
            raise SettingError(f"random_state is {seed!r:.40}. Use a whole number, a RandomState or None.")
        return Run(secrets.randbits(32) if seed is None else int(seed), thread_count(self.n_jobs), dev)

    def _fit(
        self,
        texts: Any,
        answers: Any,
        task: Task | None,
        weights: Any,
        groups: Any,
        dev: Any,
        precision: float | Mapping[Any, float] | None = None,
    ) -> Self:
        columns = self._learn_columns(texts)
        examples = _read_from(columns, as_examples(inputs_for(texts, columns), answers, task, weights, groups))
        if task not in (None, examples.targets.task):
            raise DataError(f"{type(self).__name__} learns one target for each row, but y has several columns.")
        recipe = as_recipe(default_preset(examples.targets.task) if self.recipe is None else self.recipe)
        run = self._run(None if dev is None else _held_out(dev, examples))
        self.model_ = train_model(recipe, examples, run, precision=precision)
        return self

    def _learn_columns(self, texts: Any) -> Schema | None:
        features = (self.feature,) if isinstance(self.feature, str) else tuple(self.feature or ())
        columns = columns_of(texts, features)
        self.__dict__.pop("feature_names_in_", None)
        if columns:
            self.feature_names_in_ = np.array(column_names(texts), object)
        return columns

    def _model(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _scores(self, texts: Any) -> Scores:
        return self._model().scorer.score(inputs_for(texts, self.model_.columns), thread_count(self.n_jobs))


def _read_from(columns: Schema | None, examples: Examples) -> Examples:
    return replace(examples, columns=columns or unnamed_columns(examples.inputs))


def _held_out(dev: Any, examples: Examples) -> Examples:
    if not isinstance(dev, tuple | list) or len(dev) != 2:
        raise DataError("dev must be a pair, as in dev=(texts, labels).")
    with naming("dev"):
        inputs = as_inputs(inputs_for(dev[0], examples.columns), examples.inputs.form)
        held = as_examples(inputs, dev[1], examples.targets.task)
        if not len(held) or held.targets.task != examples.targets.task:
            raise DataError(f"Give at least one row, with {examples.targets.task} targets like those of y.")
    return replace(held, source="dev")


class Classifier(ClassifierMixin, RecipeEstimator):
    """A text classifier. With no arguments it is the fast default: no search and no download.

    `X` holds texts, or rows of several; a data frame is matched by column name when predicting.
    `feature` names those of its columns that hold a category, a number or tags.
    `y` holds labels, label lists or a 0/1 matrix, and is answered in kind.
    Soft labels are mappings from label to probability, or a matrix or frame with a column for each label.
    With `precision`, `predict` gives None where it abstains, so that this share of its answers is right.
    """

    def __init__(
        self,
        recipe: Recipe | str | None = None,
        *,
        precision: float | Mapping[Any, float] | None = None,
        feature: str | Sequence[str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(recipe, random_state=random_state, n_jobs=n_jobs)
        self.precision = precision
        self.feature = feature

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, dev: Any = None) -> Self:
        """`dev=(texts, labels)` lets training stop early. Rows that share one of `groups` are never split."""
        y = _matrix_if_indicators(y)
        if isinstance(dev, tuple | list) and len(dev) == 2:
            dev = dev[0], _matrix_if_indicators(dev[1])
        self._fit(X, y, None, sample_weight, groups, dev, self.precision)
        self.classes_ = np.array(self.model_.labels, object if getattr(y, "dtype", None) == np.dtype(object) else None)
        self._answers_with_matrix = len(getattr(y, "shape", ())) == 2
        return self

    def predict(self, X: Any) -> Any:
        if not self._model().decision.may_abstain:
            return self._likeliest(X)
        return np.array(self.model_.decision.answers(scores_of(self.model_, X, thread_count(self.n_jobs))), object)

    def _likeliest(self, X: Any) -> Any:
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
        """Accuracy, with no abstaining; for several labels, the share of rows whose whole set is right."""
        from sklearn.metrics import accuracy_score

        if (truth := as_targets(y)).soft is not None:
            y = self._hardened(truth)
        if self._model().task != "multi-label" or self._answers_with_matrix:
            return float(accuracy_score(_matrix_if_indicators(y), self._likeliest(X), sample_weight=sample_weight))
        right = [set(given) == set(true) for given, true in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def _hardened(self, truth: Targets) -> Any:
        labels = np.array(truth.labels)
        if truth.exclusive:
            return labels[truth.values]
        return truth.values if self._answers_with_matrix else [labels[own] for own in truth.values]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _matrix_if_indicators(y: Any) -> Any:
    """Equally long lists of numbers from 0 to 1 are the rows of a matrix; as lists of labels they would say nothing."""
    if not isinstance(y, Collection) or len(getattr(y, "shape", ())) == 2:
        return y
    if not all(isinstance(row, list | tuple | np.ndarray) and all(map(_is_share, row)) for row in y):
        return y
    lengths = set(map(len, y))
    return np.array(list(y)) if len(lengths) == 1 and max(lengths) > 1 else y


def _is_share(value: Any) -> bool:
    return value in (0, 1) or (isinstance(value, float | np.floating) and 0 < float(value) < 1)


class Embedder(TransformerMixin, RecipeEstimator):
    """Turns texts into vectors. With no arguments it is `ttbb` (SIF) over the default pretrained vectors.

    A text's vector depends on what `fit` saw, and never on the texts beside it.
    """

    _default_preset = "ttbb"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`X` holds texts or (n, 2) pairs. With `y` the recipe is trained, and kept as `model_`; floats regress."""
        recipe, self._columns = self._recipe(), self._learn_columns(X)
        X = inputs_for(X, self._columns)
        if y is None:
            self._vectors = TextVectors(fit_encoder(recipe, as_inputs(X), thread_count(self.n_jobs)))
            self.__dict__.pop("model_", None)
            return self
        if "fold_head" in recipe.settings():  # Folding would leave scores in place of a vector.
            recipe = recipe.replace(fold_head=False)
        examples = _read_from(self._columns, as_examples(X, y, _task_of(y), sample_weight))
        self.model_ = train_model(recipe, examples, self._run())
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
        if self._columns and self._columns.paired == (form == "pair"):
            values = inputs_for(values, self._columns)
        return self._vectors(as_inputs(values, form), thread_count(self.n_jobs))


def _task_of(answers: Any) -> Task | None:
    """Regression for one column of floats. `as_examples` tells the other tasks apart."""
    try:
        values = np.asarray(answers.tolist() if hasattr(answers, "tolist") else answers)
    except ValueError:  # Label lists of different lengths.
        return None
    return "regression" if values.dtype.kind == "f" and values.shape[1:] in ((), (1,)) else None


class Regressor(RegressorMixin, RecipeEstimator):
    """Predicts a number for each text or pair, under squared error whatever the recipe's `loss`."""

    def __init__(
        self,
        recipe: Recipe | str | None = None,
        *,
        feature: str | Sequence[str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(recipe, random_state=random_state, n_jobs=n_jobs)
        self.feature = feature

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, dev: Any = None) -> Self:
        return self._fit(X, y, "regression", sample_weight, groups, dev)

    def predict(self, X: Any) -> np.ndarray:
        return self._model().decision.choose(self._scores(X))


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
