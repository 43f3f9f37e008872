"""What the estimators share: a recipe whose settings are parameters, and a fitted `model_`."""

import secrets
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator

from shallows.data.arrays import as_examples
from shallows.data.rows import naming
from shallows.errors import DataError, SettingError, ShallowsError
from shallows.examples import Examples
from shallows.model.model import Model
from shallows.model.scorer import Scores
from shallows.recipes import as_recipe, default_preset
from shallows.recipes.base import Recipe
from shallows.runtime.threads import thread_count
from shallows.selection.tuned import train_model
from shallows.tasks import Task
from shallows.text.conversion import as_inputs
from shallows.training.run import Run

_PREFIX = "recipe__"


class NotFittedError(ShallowsError, exceptions.NotFittedError):
    pass


class RecipeEstimator(BaseEstimator):
    """`recipe` is a preset's name or a recipe, whose settings are the parameters `recipe__NAME`.

    The same `random_state` gives the same model on any number of threads. `n_jobs=None` uses every core.
    """

    _default_preset: str | None = None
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

    def _fit(self, texts: Any, answers: Any, task: Task | None, weights: Any, groups: Any, dev: Any) -> Self:
        examples = as_examples(texts, answers, task, weights, groups)
        if task not in (None, examples.targets.task):
            raise DataError(f"{type(self).__name__} learns one target for each row, but y has several columns.")
        recipe = as_recipe(default_preset(examples.inputs.form) if self.recipe is None else self.recipe)
        self.model_ = train_model(recipe, examples, self._run(None if dev is None else _held_out(dev, examples)))
        return self

    def _model(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _scores(self, texts: Any) -> Scores:
        return self._model().scorer.score(texts, thread_count(self.n_jobs))


def _held_out(dev: Any, examples: Examples) -> Examples:
    if not isinstance(dev, tuple | list) or len(dev) != 2:
        raise DataError("dev must be a pair, as in dev=(texts, labels).")
    with naming("dev"):
        held = as_examples(as_inputs(dev[0], examples.inputs.form), dev[1], examples.targets.task)
        if not len(held) or held.targets.task != examples.targets.task:
            raise DataError(f"Give at least one row, with {examples.targets.task} targets like those of y.")
    return replace(held, source="dev")
