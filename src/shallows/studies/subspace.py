"""How many free parameters a task needs: scores against the dimension of a random subspace (Shen et al. 2018)."""

import math
from collections.abc import Sequence
from typing import Any

from shallows.base import wording
from shallows.base.errors import SettingError
from shallows.base.phrases import counted
from shallows.base.wording import compact
from shallows.models.recipes.bags import Majority
from shallows.report.plots import MUTED, PALETTE
from shallows.studies.page import Figure, Page, PageTable, Section
from shallows.studies.setup import Setup
from shallows.training import fit_scorer
from shallows.training.neural.subspace import fit_in_subspace
from shallows.training.run import Run

TASKS = frozenset({"single-label"})
MOST_TOKENS = 70_000
_SHARE_OF_DIRECT = 0.9
_TRAINING_ROWS = 1000  # That are scored.
_COMMON = {
    "hidden": 200,
    "dropout": 0,
    "token_dropout": 0,
    "standardise": False,
    "quantise": False,
    "extra_words": 20_000,
}
_SCHEDULE = {"learning_rate": 0.001, "table_rate": 5.0, "batch_size": 64, "epochs": 6, "max_tokens": 108}


def measure(
    setup: Setup,
    *,
    trained: Sequence[int] = (0, 10, 100),
    frozen: Sequence[int] = (10, 30, 100, 300, 1000, 3000),
    threshold: float | None = None,
    filters: int = 64,
    window: int = 3,
    test_rows: int = 2000,
    **settings: Any,
) -> dict[str, Any]:
    """`trained` and `frozen` are the dimensions to try with each kind of vectors; `settings` reach both models.

    The intrinsic dimension is the least that reaches `threshold` on test, by default 90% of direct training's score.
    """
    if not wording.is_share(setup.metric.name):
        raise SettingError(
            f"The subspace study needs a metric that is a share, such as accuracy, not {setup.metric.name}."
        )
    vector_kinds = {"trained": ("random", trained), "frozen": ("fixed", frozen if setup.vectors else ())}
    models: dict[str, dict[str, int]] = {"swem-max": {}, "cnn": {"filters": filters, "window": window}}
    recipes: dict[tuple[str, str], Any] = {
        (name, vectors): setup.recipe(name, table=table, **own | _COMMON | _SCHEDULE | settings)
        for vectors, (table, dimensions) in vector_kinds.items()
        for name, own in models.items()
        if dimensions
    }
    train = setup.sample(setup.train, _TRAINING_ROWS)
    test = setup.sample(setup.test, test_rows)

    def point(job: tuple[tuple[str, str], int | None], run: Run) -> dict[str, Any]:
        key, dimension = job
        scorer = fit_in_subspace(recipes[key], setup.train, run, dimension)
        weights = scorer.head.parameters + sum(array.size for array in scorer.encoder.pooling.parameters)  # type: ignore[attr-defined]
        dimension = weights if dimension is None else dimension
        return {"dimension": dimension, "train": setup.score(scorer, train), "test": setup.score(scorer, test)}

    jobs = [(key, dimension) for key in recipes for dimension in (*sorted(vector_kinds[key[1]][1]), None)]
    points, curves = setup.in_parallel(point, jobs), []
    for key, recipe in recipes.items():
        *own, direct = (point for job, point in zip(jobs, points, strict=True) if job[0] == key)
        goal = _SHARE_OF_DIRECT * direct["test"] if threshold is None else threshold
        intrinsic = next((point["dimension"] for point in own if point["test"] >= goal), None)
        curve = {"name": key[0], "vectors": key[1], "points": own, "direct": direct, "threshold": goal}
        curves.append(curve | {"intrinsic_dimension": intrinsic, "settings": recipe.to_json()})
    majority = setup.score(fit_scorer(Majority(), setup.train, setup.run).scorer, test)
    return {"test_rows": len(test), "majority": majority, "curves": curves}


def present(results: dict[str, Any]) -> Page:
    notes = {
        "frozen": "The pretrained vectors stay fixed, so the d numbers of the subspace are all that learns.",
        "trained": "Random vectors train freely, outside the subspace. At d = 0 everything above them stays random.",
    }
    sections = [
        _section(results, f"With {vectors} vectors", note, curves)
        for vectors, note in notes.items()
        if (curves := [curve for curve in results["curves"] if curve["vectors"] == vectors])
    ]
    return Page("How many parameters does the task need?", _conclusion(results), sections)


def _section(results: dict[str, Any], heading: str, note: str, curves: list[dict[str, Any]]) -> Section:
    metric = results["metric"]
    dimensions = [point["dimension"] for point in curves[0]["points"]]

    def figure(split: str, caption: str) -> Figure:
        def draw(axes: Any) -> None:
            for curve, colour in zip(curves, PALETTE, strict=False):
                axes.plot([100 * point[split] for point in curve["points"]], "o-", color=colour, label=curve["name"])
                axes.axhline(100 * curve["direct"][split], color=colour, linestyle="--", linewidth=1)
            if split == "test":
                axes.axhline(100 * results["majority"], color=MUTED, linestyle=":", label="commonest label")
            axes.set_xticks(range(len(dimensions)), map(compact, dimensions))
            axes.set(xlabel="dimension d", ylabel=wording.metric_name(metric), ylim=(0, 102))
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)

        return Figure(f"{caption} with {curves[0]['vectors']} vectors. Dashes mark direct training.", draw)

    rows = [
        [curve["name"], split, *(wording.score(metric, point[split]) for point in (*curve["points"], curve["direct"]))]
        for curve in curves
        for split in ("train", "test")
    ]
    epochs = counted(curves[0]["settings"]["epochs"], "epoch")
    return Section(
        heading,
        f"{note} Each point is one training of {epochs}; longer training can lower the dimension needed.",
        [figure("train", f"On up to {_TRAINING_ROWS:,} training rows,"), figure("test", "On the test rows,")],
        PageTable(["Model", "Rows", *(f"d = {dimension:,}" for dimension in dimensions), "Direct"], rows),
    )


def _conclusion(results: dict[str, Any]) -> list[str]:
    metric = results["metric"]
    curves = sorted(results["curves"], key=lambda curve: curve["vectors"])
    sentences = []
    for curve in curves:
        found = curve["intrinsic_dimension"]
        goal = wording.score_with_unit(metric, curve["threshold"])
        reach = f"does not reach {goal} by d = {curve['points'][-1]['dimension']:,}"
        if found is not None:
            reach = f"first reaches {goal} at d = {found:,}"
        sentences.append(
            f"With {curve['vectors']} vectors, {curve['name']} {reach}; all its {curve['direct']['dimension']:,} "
            f"weights together score {wording.score_with_unit(metric, curve['direct']['test'])}."
        )
    swem, cnn = curves[:2]
    reached = [curve for curve in (swem, cnn) if curve["intrinsic_dimension"] is not None]
    best = min(reached, key=lambda curve: curve["intrinsic_dimension"], default=None)
    if min(swem["threshold"], cnn["threshold"]) <= results["majority"]:
        headline = "the commonest label alone meets the threshold, so the dimensions say little"
    elif best is None:
        headline = "the intrinsic dimension of both models is above the largest tried"
    elif swem["intrinsic_dimension"] == cnn["intrinsic_dimension"]:
        headline = f"both models have an intrinsic dimension of at most {best['intrinsic_dimension']:,}"
    elif _within_noise(cnn if best is swem else swem, best["intrinsic_dimension"], results["test_rows"]):
        headline = f"the test rows cannot tell the intrinsic dimensions apart: about {best['intrinsic_dimension']:,}"
    else:
        headline = f"{best['name']} has the lower intrinsic dimension, at most {best['intrinsic_dimension']:,}"
    return [f"With {swem['vectors']} vectors, {headline}.", *sentences]


def _within_noise(curve: dict[str, Any], dimension: int, rows: int) -> bool:
    """Whether it misses its threshold at this dimension by less than two standard errors."""
    score = next(point["test"] for point in curve["points"] if point["dimension"] == dimension)
    return bool(curve["threshold"] - score < 2 * math.sqrt(score * (1 - score) / rows))
