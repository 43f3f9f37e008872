"""Parameters, training time and prediction time of SWEM, a CNN and an LSTM, by text length (Shen et al. 2018)."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.clock import clock
from shallows.base.errors import SettingError
from shallows.base.progress import track
from shallows.base.threads import single_threaded_blas
from shallows.base.wording import compact
from shallows.data.examples import Examples
from shallows.models.recipes import as_recipe
from shallows.models.recipes.base import TEXT_TASKS, Recipe
from shallows.models.recipes.embeddings import EmbeddingRecipe
from shallows.models.scorers.encoder import Encoder
from shallows.models.scorers.pooled import Pooled
from shallows.report.plots import log_axis
from shallows.studies.page import Figure, Page, PageTable, Section
from shallows.studies.setup import Setup
from shallows.text.inputs import Inputs, Pairs, Texts
from shallows.training import fit_scorer
from shallows.training.run import Run

TASKS = TEXT_TASKS | {"ranking"}
MOST_TOKENS = 100_000
MODELS = ("swem-concat", "cnn", "lstm")
_COMMON = {
    "table": "tuned",
    "hidden": 100,
    "token_dropout": 0,
    "batch_size": 32,
    "epochs": 2,
    "max_tokens": 100_000,
}
_TEXTS_OF_A_LENGTH = 128
_SCORED_ROWS = 1000
_PASSES = 3
_CLEAR_RATIO = 1.2  # Timings closer than this swap places from run to run.


def measure(
    setup: Setup, *, models: Sequence[str] | None = None, lengths: Sequence[int] = (8, 32, 128, 512)
) -> dict[str, Any]:
    """One model at a time on one thread, all with the same table, head and batches."""
    for name in (names := models or MODELS):
        if not isinstance(recipe := as_recipe(name), EmbeddingRecipe) or recipe.settings().get("fold_head"):
            raise SettingError(f"The cost study compares encoders, and {name} has none. Try swem-max or cnn.")
    recipes = {name: setup.recipe(name, **_COMMON) for name in names}
    run = replace(setup.run, threads=1)
    few = setup.sample(setup.train, _TEXTS_OF_A_LENGTH)
    test = setup.sample(setup.test, _SCORED_ROWS)
    rows: list[dict[str, Any]] = []
    with track("Timing", len(recipes)) as update, single_threaded_blas():
        for name, recipe in recipes.items():
            update(len(rows), name)
            scorer, times = _timed(recipe, setup.train, test.inputs, run)
            growth = []
            for length in lengths:
                resized = replace(few, inputs=of_length(setup.train.inputs, len(few), length))
                growth.append({"tokens": length, **_timed(recipe, resized, resized.inputs, run)[1]})
            row = {"name": name, "parameters": _parameters(scorer), **times, "lengths": growth}
            rows.append(row | {"settings": recipe.to_json()})
    return {"test_rows": len(test), "mean_tokens": setup.train.profile.mean_tokens, "models": rows}


def of_length(inputs: Inputs, count: int, length: int) -> Inputs:
    """`count` texts of `length` tokens, cut from the running text of the inputs, which repeats if it must."""
    if isinstance(inputs, Pairs):
        return Pairs(of_length(inputs.first, count, length).joined(), of_length(inputs.second, count, length).joined())
    words = "".join(next(inputs.joined().blocks(8 * count * length)).normalised().array.to_pylist()).split()
    texts = np.resize(np.array(words or [""], object), (count, length))
    return Texts(pa.array(map(" ".join, texts), pa.large_string()))


def _timed(recipe: Recipe, train: Examples, inputs: Inputs, run: Run) -> tuple[Pooled, dict[str, float]]:
    """The second epoch, since the first also warms up; and the quickest pass of prediction, from raw text."""
    ends, passes = [], []
    scorer = fit_scorer(recipe, train, replace(run, on_epoch=lambda epoch: ends.append(clock.now()))).scorer
    assert isinstance(scorer, Pooled)
    for _ in range(_PASSES):
        started = time.perf_counter()
        scorer.score(inputs)
        passes.append(time.perf_counter() - started)
    return scorer, {"train_seconds": (ends[1] - ends[0]) / len(train), "predict_seconds": min(passes) / len(inputs)}


def _parameters(scorer: Pooled) -> dict[str, int]:
    assert isinstance(scorer.encoder, Encoder)
    table = len(scorer.encoder.vocabulary) * scorer.encoder.dim
    return {"encoder": scorer.encoder.parameters - table, "head": scorer.head.parameters, "table": table}


def present(results: dict[str, Any]) -> Page:
    models = results["models"]

    def growth(caption: str, key: str) -> Figure:
        def draw(axes: Any) -> None:
            for model in models:
                points = [(point["tokens"], 1e3 * point[key]) for point in model["lengths"]]
                axes.plot(*zip(*points, strict=True), "o-", label=model["name"])
            log_axis(axes)
            axes.set(xlabel="tokens in a text", ylabel="milliseconds for one text", yscale="log")
            axes.yaxis.set_major_formatter(lambda value, _: compact(value))
            axes.minorticks_off()
            axes.legend()

        return Figure(caption, draw)

    rows = [
        [model["name"], *(f"{count:,}" for count in model["parameters"].values())]
        + [compact(1 / model[key]) for key in ("train_seconds", "predict_seconds")]
        for model in models
    ]
    as_given = Section(
        "On these texts",
        "Parameters, biases included, and speed on one thread. All models have the same tuned vectors, a head of "
        f"{_COMMON['hidden']} units and batches of {_COMMON['batch_size']}. Training speed is within one epoch. "
        "The compare command shows what the extra cost buys.",
        table=PageTable(
            ["Model", "Encoder", "Head", "Table", "Texts trained a second", "Texts predicted a second"], rows
        ),
    )
    by_length = Section(
        "As texts grow",
        "The same words, cut into texts of one length. Both axes are logarithmic.",
        [growth("Training, for one epoch.", "train_seconds"), growth("Prediction.", "predict_seconds")],
    )
    return Page("What does depth cost?", _conclusion(models), [as_given, by_length])


def _conclusion(models: list[dict[str, Any]]) -> list[str]:
    quickest, *others = sorted(models, key=lambda model: model["predict_seconds"])
    headline = f"{quickest['name']} predicts {compact(1 / quickest['predict_seconds'])} texts a second"
    if others:
        lead = others[0]["predict_seconds"] / quickest["predict_seconds"]
        headline += f", {'about' if lead < _CLEAR_RATIO else f'{lead:,.1f} times'} as many as {others[0]['name']}"
    sentences = [f"{headline}."]
    for model in others:
        weights = [sum(m["parameters"][part] for part in ("encoder", "head")) for m in (model, quickest)]
        training, predicting = (model[key] / quickest[key] for key in ("train_seconds", "predict_seconds"))
        sentences.append(
            f"Beside it, {model['name']} has {weights[0] / weights[1]:.1f} times the parameters outside the table, "
            f"and takes {training:,.1f} times as long for an epoch and {predicting:,.1f} times as long to predict."
        )
    short, long = (models[0]["lengths"][end]["tokens"] for end in (0, -1))
    factors = ", ".join(
        f"{m['lengths'][-1]['predict_seconds'] / m['lengths'][0]['predict_seconds']:.0f} for {m['name']}"
        for m in models
    )
    return [*sentences, f"Going from {short} to {long} tokens multiplies prediction time by {factors}."]
