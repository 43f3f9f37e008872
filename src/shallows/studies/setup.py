"""What a study is given: the rows, and ways to train and score on them."""

import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from shallows.base.progress import track
from shallows.base.threads import parallel_map
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics import metric_for
from shallows.models.metrics.metric import Metric
from shallows.models.recipes import as_recipe
from shallows.models.recipes.base import Recipe
from shallows.models.scorer import Scorer
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training import require_support
from shallows.training.decisions import plain_decision
from shallows.training.run import Run

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Setup:
    train: Examples
    test: Examples
    run: Run
    vectors: str | None

    @cached_property
    def metric(self) -> Metric:
        return metric_for(self.train.targets, self.run.metric)

    def recipe(self, start: Recipe | str, **settings: Any) -> Recipe:
        """A preset or a recipe on the study's vectors, with its open settings filled in."""
        recipe = as_recipe(start)
        require_support(recipe, self.train)
        if recipe.settings().get("vectors") == DEFAULT_VECTORS:
            settings = {"vectors": self.vectors} | settings
        return recipe.replace(**settings).resolved(self.train.profile)

    def outcome(self, scorer: Scorer, examples: Examples) -> Outcome:
        return plain_decision(self.train).outcome(scorer.score(examples.inputs))

    def score(self, scorer: Scorer, examples: Examples) -> float:
        return self.metric(examples, self.outcome(scorer, examples))

    def sample(self, examples: Examples, rows: int) -> Examples:
        return examples.take(np.sort(self.run.random().permutation(len(examples))[:rows]))

    def in_parallel(self, work: Callable[[Job, Run], Result], jobs: Sequence[Job]) -> list[Result]:
        """Each job on a thread of its own. An error or Ctrl-C stops those that are running."""
        stop, finished = threading.Event(), itertools.count(1)
        alone = replace(self.run, threads=1, unwanted=stop.is_set)

        def reported(job: Job) -> Result:
            result, count = work(job, alone), next(finished)
            update(count, f"{count} of {len(jobs)} models")
            return result

        with track("Training", len(jobs)) as update:
            return parallel_map(reported, jobs, self.run.threads, on_failure=stop.set)
