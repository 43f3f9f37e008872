"""Train on the texts as written and on their words shuffled, and test both on texts as written (Shen et al. 2018)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base import wording
from shallows.base.arrow import spans
from shallows.base.phrases import counted
from shallows.data.examples import Examples, Outcome
from shallows.models.recipes import preset_named
from shallows.models.recipes.base import TEXT_TASKS
from shallows.report.plots import MUTED
from shallows.selection.significance import includes_zero, interval, resampled_scores
from shallows.studies.page import Figure, Page, PageTable, Section
from shallows.studies.setup import Setup
from shallows.text.inputs import Inputs, Pairs, Texts
from shallows.text.tokeniser import Tokeniser
from shallows.training import fit_scorer
from shallows.training.run import Run

TASKS = TEXT_TASKS | {"ranking"}
MOST_TOKENS = 5_000_000
MODELS = ("swem-hier", "bow")
_MOST_FLIPS = 100


def shuffled(inputs: Inputs, random: np.random.Generator) -> Inputs:
    """Each text's tokens in a random order."""
    if isinstance(inputs, Pairs):
        return Pairs(shuffled(inputs.first, random).joined(), shuffled(inputs.second, random).joined())
    parts = []
    for block in inputs.joined().blocks():
        spelling, starts, _, offsets = block.tokens(Tokeniser())
        owners = np.repeat(np.arange(len(block)), np.diff(offsets))
        mixed = Texts(spans(spelling, starts).take(np.lexsort((random.random(len(owners)), owners))))
        parts.append(spans(mixed.data, mixed.offsets[offsets]))
    return Texts(pa.concat_arrays(parts))


def measure(setup: Setup, *, models: Sequence[str] | None = None, repeats: int = 3) -> dict[str, Any]:
    """Each repeat has its own shuffle and its own seed, which the two trainings share."""
    train, random = setup.train, setup.run.random()
    names = models or [
        name for name in MODELS if preset_named(name).recipe.supports(train.targets.task, train.inputs.form)
    ]
    recipes = {name: setup.recipe(name) for name in names}
    orderings = [(train, replace(train, inputs=shuffled(train.inputs, random))) for _ in range(repeats)]

    def test(job: tuple[str, int, Examples], run: Run) -> Outcome:
        name, repeat, examples = job
        scorer = fit_scorer(recipes[name], examples, replace(run, seed=run.seed + repeat)).scorer
        return setup.outcome(scorer, setup.test)

    jobs = [(name, repeat, examples) for name in recipes for repeat in range(repeats) for examples in orderings[repeat]]
    outcomes, rows = setup.in_parallel(test, jobs), []
    for name, recipe in recipes.items():
        own = [outcome for job, outcome in zip(jobs, outcomes, strict=True) if job[0] == name]
        figures = _paired_difference(setup, own) | _flips(setup.test, own)
        rows.append({"name": name, **figures, "settings": recipe.to_json()})
    return {"repeats": repeats, "higher_is_better": setup.metric.higher_is_better, "models": rows}


def _paired_difference(setup: Setup, outcomes: list[Outcome]) -> dict[str, Any]:
    """Original and shuffled outcomes alternate."""
    scores = np.array([setup.metric(setup.test, outcome) for outcome in outcomes])
    resampled = resampled_scores(setup.metric, setup.test, outcomes, setup.run.seed)
    return {
        "original": float(scores[::2].mean()),
        "shuffled": float(scores[1::2].mean()),
        "difference": float((scores[1::2] - scores[::2]).mean()),
        "interval": list(interval((resampled[1::2] - resampled[::2]).mean(axis=0))),
        "differences": (scores[1::2] - scores[::2]).tolist(),
    }


def _flips(test: Examples, outcomes: list[Outcome]) -> dict[str, Any]:
    """The texts that most original trainings get right and most shuffled ones wrong, and how many go the other way."""
    if test.targets.task != "single-label":
        return {"lost": None, "gained": None, "flips": []}
    answers = np.stack([outcome.values for outcome in outcomes]).astype(np.int64)
    labels = test.targets.labels
    right = answers == test.targets.values
    before, after = right[::2].mean(axis=0) > 0.5, right[1::2].mean(axis=0) > 0.5
    lost = np.flatnonzero(before & ~after)[:_MOST_FLIPS]
    flips = [
        {
            "text": text,
            "label": labels[test.targets.values[row]],
            "shuffled": labels[np.bincount(answers[1::2, row][~right[1::2, row]]).argmax()],
        }
        for row, text in zip(lost, test.inputs.take(lost).joined().array.to_pylist(), strict=True)
    ]
    return {"lost": int((before & ~after).sum()), "gained": int((after & ~before).sum()), "flips": flips}


def present(results: dict[str, Any]) -> Page:
    metric, models = results["metric"], results["models"]
    scale = 100 if wording.is_share(metric) else 1

    def draw(axes: Any) -> None:
        axes.axvline(0, color=MUTED, linewidth=1)
        for place, model in enumerate(models):
            (line,) = axes.plot(scale * np.array(model["interval"]), [place, place], linewidth=2)
            axes.plot(scale * model["difference"], place, "o", color=line.get_color(), markersize=7)
            repeats = scale * np.array(model["differences"])
            axes.plot(repeats, np.full(len(repeats), place + 0.15), "|", color=MUTED, markersize=7)
        axes.set_yticks(range(len(models)), [model["name"] for model in models])
        axes.set(xlabel=f"{wording.metric_name(metric)}, shuffled less original", ylim=(len(models) - 0.5, -0.5))

    rows = [
        [
            model["name"],
            *(wording.score(metric, model[key]) for key in ("original", "shuffled")),
            wording.score(metric, model["difference"], "+"),
            wording.span(metric, model["interval"], "+"),
        ]
        for model in models
    ]
    scores = Section(
        "Trained on shuffled words",
        f"Test {wording.metric_name(metric)}, as the mean of {counted(results['repeats'], 'training')} with "
        "default settings. Test texts keep their order. The interval is a paired bootstrap over the test rows.",
        [Figure("The difference with its 95% interval; ticks mark single trainings.", draw)],
        PageTable(["Model", "Original", "Shuffled", "Difference", "95% interval"], rows),
    )
    flips = [_flip_section(model) for model in models if model["lost"] is not None]
    return Page("Does word order matter?", _conclusion(results), [scores, *flips])


def _flip_section(model: dict[str, Any]) -> Section:
    rows = [[wording.clipped(f["text"], 300), str(f["label"]), str(f["shuffled"])] for f in model["flips"]]
    return Section(
        f"Texts that {model['name']} loses",
        f"In most trainings, shuffling turns {counted(model['lost'], 'right answer')} wrong, "
        f"and {counted(model['gained'], 'wrong one')} right.",
        table=PageTable(["Text", "Label", "Answer once shuffled"], rows, ["Text"], 8),
    )


def _conclusion(results: dict[str, Any]) -> list[str]:
    metric, sentences, hurt = results["metric"], [], []
    for model in results["models"]:
        name = model["name"]
        bounds = f"95% interval {wording.span(metric, model['interval'], '+')}"
        if includes_zero(model["interval"]):
            change = wording.score(metric, model["difference"], "+")
            sentences.append(f"{name} shows no clear change when trained on shuffled words ({change}; {bounds}).")
            continue
        worse = (model["difference"] < 0) == results["higher_is_better"]
        if worse:
            hurt.append(name)
        change = f"{wording.gap(metric, model['difference'])} {'worse' if worse else 'better'}"
        sentences.append(f"{name} is {change} in {wording.metric_name(metric)} on shuffled words ({bounds}).")
    if noisy := [m["name"] for m in results["models"] if m["name"] in hurt and (m["settings"].get("ngrams") or 0) > 1]:
        sentences.append(
            f"Shuffling also fills {' and '.join(noisy)} with n-grams that mean nothing, "
            "so the loss can overstate what order is worth."
        )
    if hurt:
        return [f"Word order matters here: shuffling hurts {' and '.join(hurt)}.", *sentences]
    return ["These models show no clear gain from word order on this test set.", *sentences]
