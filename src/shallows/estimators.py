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
from shallows.selection.one_model import train_model
from shallows.selection.threshold_wording import warn_of_unmet
from shallows.text.conversion import as_inputs
from shallows.text.fields import column_names, columns_of, inputs_for, unnamed_columns
from shallows.training.embeddings.unlabelled import fit_encoder
from shallows.training.run import Run

_PREFIX = "recipe__"


class NotFittedError(ShallowsError, exceptions.NotFittedError):
    pass


class RecipeEstimator(BaseEstimator):
    """What the estimators share: a recipe whose settings are parameters, a seed and a number of threads."""

    _default_preset: str | None = None
    feature: str | Sequence[str] | None = None
    model_: Model

    def __init__(self, recipe: Recipe | str | None = None, *, random_state: Any = 0, n_jobs: int | None = None) -> None:
        self.recipe = recipe
        self.random_state = random_state
        self.n_jobs = n_jobs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's parameters.

        Parameters
        ----------
        deep : bool, default True
            Whether to include each setting of the recipe, as `recipe__NAME`.

        Returns
        -------
        dict
        """
        settings = self._recipe().settings() if deep else {}
        return super().get_params(deep=False) | {_PREFIX + name: value for name, value in settings.items()}

    def set_params(self, **params: Any) -> Self:
        """Change some parameters.

        Parameters
        ----------
        **params
            The estimator's own parameters, or the recipe's settings, as in `recipe__ngrams=3`.

        Returns
        -------
        self
        """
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
        warn_of_unmet(self.model_.tuning)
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
    """A text classifier for scikit-learn. With no arguments it is fast, searches nothing and downloads nothing.

    Parameters
    ----------
    recipe : str or recipe, optional
        A preset, such as "fused" or "nbsvm", or a recipe, such as `NBSVM(ngrams=1)`. By default it is "quick". Its
        settings are the parameters `recipe__NAME`, which a grid search can vary.
    precision : float or dict, optional
        The share of answers that must be right, or each label's share. `predict` gives None where it is too unsure.
    feature : str or list of str, optional
        The columns of a data frame that hold a category, a number or a list of tags, and not text.
    random_state : int, RandomState or None, default 0
        The seed. The same one gives the same model on any number of threads.
    n_jobs : int, optional
        How many threads to use. By default, one for each core.

    Attributes
    ----------
    model_ : Model
        The fitted model, which can be saved, and then used without scikit-learn.
    classes_ : ndarray
        The labels, sorted.
    feature_names_in_ : ndarray
        The names of the columns, if it was fitted on a data frame.

    Examples
    --------
    >>> texts, labels = ["I was charged twice", "The parcel is late"] * 5, ["billing", "delivery"] * 5
    >>> classifier = shallows.Classifier().fit(texts, labels)
    >>> classifier.predict(["Where is my parcel?"]).tolist()
    ['delivery']
    >>> classifier.model_.save("router.safetensors")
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
        """Train the classifier.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts, or rows of several. A data frame's columns are matched by name when predicting.
        y : list, array, Series or data frame
            A label for each row. For several labels, a list of them for each row, or a matrix of 0 and 1. For soft
            labels, a dict from label to probability for each row, or a matrix with a column for each label.
        sample_weight : array-like, optional
            How much each row counts.
        groups : array-like, optional
            A value for each row. Rows that share one stay together in any validation.
        dev : (X, y), optional
            Held-out rows, on which to stop early and to set thresholds.

        Returns
        -------
        self
        """
        y = _matrix_if_indicators(y)
        if isinstance(dev, tuple | list) and len(dev) == 2:
            dev = dev[0], _matrix_if_indicators(dev[1])
        self._fit(X, y, None, sample_weight, groups, dev, self.precision)
        holds_objects = getattr(y, "dtype", None) == np.dtype(object)
        self.classes_ = np.array(self.model_.labels, object if holds_objects else None)
        self._answers_with_matrix = _is_matrix(y)
        return self

    def predict(self, X: Any) -> Any:
        """Each text's label, or its labels in the form that `y` had.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts, as for `fit`.

        Returns
        -------
        ndarray or list of lists
            With a `precision`, it has None where the classifier is too unsure.
        """
        if not self._model().decision.may_abstain:
            return self._likeliest(X)
        scores = scores_of(self.model_, X, thread_count(self.n_jobs))
        return np.array(self.model_.decision.answers(scores), object)

    def _likeliest(self, X: Any) -> Any:
        scores, decision = self._scores(X), self.model_.decision
        if self.model_.task != "multi-label":
            return self.classes_[decision.choose(scores)]
        return decision.choose(scores).astype(np.int64) if self._answers_with_matrix else decision.answers(scores)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each label's probability for each text.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts, as for `fit`.

        Returns
        -------
        ndarray of shape (texts, labels)
            The columns are in the order of `classes_`.
        """
        return self._model().decision.probabilities(self._scores(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Each label's log odds for each text.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts, as for `fit`.

        Returns
        -------
        ndarray of shape (texts, labels)
            For one label out of two, it has the shape (texts,), and holds the second label's alone.
        """
        values = self._model().decision.values(self._scores(X))
        return values[:, 0] if self.model_.task != "multi-label" and values.shape[1] == 1 else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, counting the likeliest label even where `predict` would give None.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts, as for `fit`.
        y : list, array, Series or data frame
            Their true labels. Where a row has several, it is right only if the whole set is.
        sample_weight : array-like, optional
            How much each row counts.

        Returns
        -------
        float
        """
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


def _is_matrix(y: Any) -> bool:
    return len(getattr(y, "shape", ())) == 2


def _matrix_if_indicators(y: Any) -> Any:
    """Equally long lists of numbers from 0 to 1 are the rows of a matrix; as lists of labels they would say nothing."""
    if not isinstance(y, Collection) or _is_matrix(y):
        return y
    if not all(isinstance(row, list | tuple | np.ndarray) and all(map(_is_share, row)) for row in y):
        return y
    lengths = set(map(len, y))
    return np.array(list(y)) if len(lengths) == 1 and max(lengths) > 1 else y


def _is_share(value: Any) -> bool:
    return value in (0, 1) or (isinstance(value, float | np.floating) and 0 < float(value) < 1)


class Embedder(TransformerMixin, RecipeEstimator):
    """A scikit-learn transformer from texts to vectors.

    A text's vector depends on what `fit` saw, and never on the texts beside it.

    Parameters
    ----------
    recipe : str or recipe, optional
        A preset, such as "swem-aver" or "transformer", or a recipe. By default it is "ttbb", a weighted mean of
        pretrained word vectors, which are downloaded on first use.
    random_state : int, RandomState or None, default 0
        The seed. The same one gives the same vectors on any number of threads.
    n_jobs : int, optional
        How many threads to use. By default, one for each core.

    Attributes
    ----------
    model_ : Model
        The trained model, if `fit` had labels.

    Examples
    --------
    >>> texts = ["refund the invoice", "my parcel", "a new password", "the invoice for my parcel"]
    >>> embedder = shallows.Embedder(shallows.TTBB(vectors="vectors.txt")).fit(texts)
    >>> embedder.transform(["refund please"]).shape
    (1, 3)
    >>> near, far = embedder.similarity([("refund", "invoice"), ("refund", "password")])
    >>> bool(near > far)
    True
    """

    _default_preset = "ttbb"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn how common each word is, or with `y`, train the recipe and use its vectors.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts, or pairs of them.
        y : array-like, optional
            A label for each row, or a float to predict.
        sample_weight : array-like, optional
            With `y`, how much each row counts.

        Returns
        -------
        self
        """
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
        """Each text's vector.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts.

        Returns
        -------
        ndarray of shape (texts, width)
            A text with no known word gets zeros.
        """
        return self._compute(X, "text")

    def similarity(self, X: Any) -> np.ndarray:
        """The cosine between the two texts of each pair.

        Parameters
        ----------
        X : list of pairs, or an array or data frame of two columns
            The pairs.

        Returns
        -------
        ndarray of shape (pairs,)
            It is zero where a text has no known word.
        """
        return self._compute(X, "pair")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of a vector's dimensions: embedder0, embedder1 and so on.

        Parameters
        ----------
        input_features : array-like, optional
            Ignored. scikit-learn passes it.

        Returns
        -------
        ndarray of str
        """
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
    """A scikit-learn estimator that predicts a number for each text or pair, under squared error.

    Parameters
    ----------
    recipe : str or recipe, optional
        A preset, such as "fused" or "bow", or a recipe, such as `BagOfWords(ngrams=1)`. By default it is "quick". Its
        settings are the parameters `recipe__NAME`, which a grid search can vary.
    feature : str or list of str, optional
        The columns of a data frame that hold a category, a number or a list of tags, and not text.
    random_state : int, RandomState or None, default 0
        The seed. The same one gives the same model on any number of threads.
    n_jobs : int, optional
        How many threads to use. By default, one for each core.

    Attributes
    ----------
    model_ : Model
        The fitted model, which can be saved, and then used without scikit-learn.

    Examples
    --------
    >>> regressor = shallows.Regressor().fit(["a great film", "a dull film"] * 10, [5.0, 1.0] * 10)
    >>> regressor.predict(["a great film", "a dull film"]).round().tolist()
    [5.0, 1.0]
    """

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
        """Train the regressor.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts, or rows of several. A data frame's columns are matched by name when predicting.
        y : array-like
            A number for each row.
        sample_weight : array-like, optional
            How much each row counts.
        groups : array-like, optional
            A value for each row. Rows that share one stay together in any validation.
        dev : (X, y), optional
            Held-out rows, on which to stop early.

        Returns
        -------
        self
        """
        return self._fit(X, y, "regression", sample_weight, groups, dev)

    def predict(self, X: Any) -> np.ndarray:
        """Each text's number, which stays within the range of the training rows' numbers.

        Parameters
        ----------
        X : list, array, Series or data frame
            The texts, as for `fit`.

        Returns
        -------
        ndarray of shape (texts,)
        """
        return self._model().decision.choose(self._scores(X))


class Tagger(RecipeEstimator):
    """A scikit-learn estimator that gives each token of a sentence a tag, such as a named entity's.

    Parameters
    ----------
    recipe : str or recipe, optional
        A preset, such as "crf-vectors" or "lstm", or a recipe, such as `CRF(window=3)`. By default it is "crf", which
        downloads nothing. Its settings are the parameters `recipe__NAME`, which a grid search can vary.
    random_state : int, RandomState or None, default 0
        The seed. The same one gives the same model on any number of threads.
    n_jobs : int, optional
        How many threads to use. By default, one for each core.

    Attributes
    ----------
    model_ : Model
        The fitted model, which can be saved, and then used without scikit-learn.
    classes_ : ndarray
        The tags, sorted.

    Examples
    --------
    >>> sentences, tags = [["Ann", "flew", "to", "Oslo"]] * 5, [["B-PER", "O", "O", "B-LOC"]] * 5
    >>> shallows.Tagger().fit(sentences, tags).predict(["Eve flew to Kyiv"])
    [['B-PER', 'O', 'O', 'B-LOC']]
    """

    _default_preset = "crf"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, dev: Any = None) -> Self:
        """Train the tagger.

        Parameters
        ----------
        X : list of sentences
            Each is a list of tokens, or a string to split at white space.
        y : list of lists
            A tag for each token.
        sample_weight : array-like, optional
            How much each sentence counts.
        groups : array-like, optional
            A value for each sentence. Those that share one stay together in any validation.
        dev : (X, y), optional
            Held-out sentences, on which to stop early.

        Returns
        -------
        self
        """
        self._fit(X, y, "tagging", sample_weight, groups, dev)
        self.classes_ = np.array(self.model_.labels)
        return self

    def predict(self, X: Any) -> list[list[Any]]:
        """The likeliest sequence of tags for each sentence.

        Parameters
        ----------
        X : list of sentences
            As for `fit`.

        Returns
        -------
        list of lists
        """
        return self._model().decision.answers(self._scores(X))

    def predict_proba(self, X: Any) -> list[np.ndarray]:
        """Each tag's probability for each token.

        Parameters
        ----------
        X : list of sentences
            As for `fit`.

        Returns
        -------
        list of ndarray
            For each sentence, an array of shape (tokens, tags), whose columns are in the order of `classes_`.
        """
        return self._model().predict_proba(as_inputs(X, "tokens"), threads=self.n_jobs)  # type: ignore[no-any-return]

    def score(self, X: Any, y: Any) -> float:
        """Span F1 where the tags mark spans (B-PER, I-PER, O); otherwise the share of tokens tagged rightly.

        Parameters
        ----------
        X : list of sentences
            As for `fit`.
        y : list of lists
            Their true tags.

        Returns
        -------
        float
        """
        model = self._model()
        truth = as_examples(X, y, "tagging").aligned(model.labels)
        # The model's own tags choose the metric, so that a stray one in `y` cannot change it.
        metric = next(iter(metrics_for("tagging", model.labels).values()))
        return metric(truth, model.decision.outcome(self._scores(truth.inputs)))
