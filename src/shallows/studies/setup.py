"""What a study is given, and what its report holds."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from markupsafe import Markup

from shallows.base.progress import track
from shallows.data.examples import Examples, Outcome
from shallows.models.metrics import metric_for
from shallows.models.metrics.metric import Metric
from shallows.models.recipes import as_recipe
from shallows.models.recipes.base import Recipe
from shallows.models.scorer import Scorer
from shallows.report.plots import plot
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

    def side_by_side(self, work: Callable[[Job, Run], Result], jobs: Sequence[Job]) -> list[Result]:
        """Each job on a thread of its own. An error or Ctrl-C stops those that are running."""
        stop, results = threading.Event(), []
        alone = replace(self.run, threads=1, unwanted=stop.is_set)
        pool = ThreadPoolExecutor(self.run.threads)
        try:
            with track("Training", len(jobs)) as update:
                for result in pool.map(lambda job: work(job, alone), jobs):
                    results.append(result)
                    update(len(results), f"{len(results)} of {len(jobs)} models")
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
        return results


class Figure(NamedTuple):
    caption: str
    draw: Callable[[Any], object]

    def svg(self) -> Markup:
        return plot(self.caption, self.draw)


class PageTable(NamedTuple):
    """The columns named in `prose` wrap. Rows after the first `shown` are folded away."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    prose: Sequence[str] = ()
    shown: int = 12


class Section(NamedTuple):
    heading: str
    note: str
    figures: Sequence[Figure] = ()
    table: PageTable | None = None


class Page(NamedTuple):
    """The first sentence of `conclusion` answers the question in `title`."""

    title: str
    conclusion: list[str]
    sections: Sequence[Section]
