"""Tuned TTBB's smoothing and common component as they train, under each update (Ehrenberg & Iter 2017)."""

from dataclasses import replace
from typing import Any

import numpy as np

from shallows.base import wording
from shallows.base.phrases import counted
from shallows.data.examples import Examples
from shallows.models.pooling.sif import Sif
from shallows.models.recipes.base import TEXT_TASKS, Recipe
from shallows.models.scorer import Scorer
from shallows.models.scorers.encoder import Encoder
from shallows.models.scorers.pooled import Pooled
from shallows.studies.page import Figure, Page, PageTable, Section
from shallows.studies.setup import Setup
from shallows.text.inputs import Texts
from shallows.training import fit_scorer
from shallows.training.run import Epoch, Run

TASKS = TEXT_TASKS | {"ranking"}
MOST_TOKENS = 300_000
UPDATES = ("gradient", "lazy", "exact")
_NEIGHBOURS = 10
_SAMPLED_ROWS = 5000
_CLEAR_RATIO = 1.1  # Between two final losses.


def measure(setup: Setup, *, epochs: int = 10, **settings: Any) -> dict[str, Any]:
    """The three trainings share their seed, so they start alike. `settings` are TTBB's."""
    shared = {"batch_size": 128, "quantise": False, "extra_words": 0, "epochs": epochs} | settings
    recipes = {update: setup.recipe("ttbb-tuned", update=update, **shared) for update in UPDATES}
    train = setup.sample(setup.train, _SAMPLED_ROWS)

    def history_of(recipe: Recipe, run: Run) -> list[dict[str, Any]]:
        history = []

        def record(epoch: Epoch) -> None:
            scorer = epoch.snapshot()
            progress = {"epoch": epoch.number, "loss": epoch.loss, "test": setup.score(scorer, setup.test)}
            history.append(progress | _component_figures(scorer, train))

        fit_scorer(recipe, setup.train, replace(run, on_epoch=record))
        return history

    untrained = recipes["gradient"].replace(learning_rate=0, epochs=1)
    *histories, (start,) = setup.in_parallel(history_of, [*recipes.values(), untrained])
    updates = [
        {"name": name, "epochs": [start | {"epoch": 0}, *history], "settings": recipe.to_json()}
        for (name, recipe), history in zip(recipes.items(), histories, strict=True)
    ]
    return {"updates": updates}


def _component_figures(scorer: Scorer, train: Examples) -> dict[str, Any]:
    assert isinstance(scorer, Pooled) and isinstance(scorer.encoder, Encoder)
    encoder, sif = scorer.encoder, scorer.encoder.pooling
    assert isinstance(sif, Sif)
    vectors = encoder.vectors()
    cosines = (
        vectors @ sif.component / np.maximum(np.linalg.norm(vectors, axis=1) * np.linalg.norm(sif.component), 1e-30)
    )
    nearest = np.argsort(-cosines, kind="stable")[:_NEIGHBOURS]
    entries, share = encoder.vocabulary.spell(nearest), None
    if train.targets.task == "single-label" and isinstance(train.inputs, Texts):
        with_component = replace(encoder, pooling=replace(sif, component=np.zeros_like(sif.component)))
        along = np.concatenate([with_component.encode(block)[0] @ sif.component for block in train.inputs.blocks()])
        share = explained_share(along, train.targets.values)
    return {
        "smoothing": sif.smoothing,
        "label_share": share,
        "neighbours": [{"entry": e, "cosine": float(cosines[row])} for e, row in zip(entries, nearest, strict=True)],
    }


def explained_share(values: np.ndarray, labels: np.ndarray) -> float:
    """The share of the values' variance that lies between the labels' means."""
    means = np.bincount(labels, values) / np.maximum(np.bincount(labels), 1)
    return float(means[labels].var() / max(values.var(), 1e-30))


def present(results: dict[str, Any]) -> Page:
    metric, updates = results["metric"], results["updates"]

    def curves(caption: str, key: str, label: str, scale: float = 1) -> Figure:
        def draw(axes: Any) -> None:
            for update, marks in zip(updates, ("o-", "x--", "+:"), strict=True):
                epochs = update["epochs"][1:] if key == "test" else update["epochs"]
                axes.plot([e["epoch"] for e in epochs], [scale * e[key] for e in epochs], marks, label=update["name"])
            axes.set(xlabel="epoch", ylabel=label)
            axes.locator_params(axis="x", integer=True)
            axes.legend()

        return Figure(caption, draw)

    figures = [
        curves("Mean training loss during each epoch.", "loss", "loss"),
        curves(
            "The test score after each epoch.",
            "test",
            wording.metric_name(metric),
            100 if wording.is_share(metric) else 1,
        ),
        curves("The smoothing λ. As it grows, frequent words weigh more.", "smoothing", "λ × 1000", 1000),
    ]
    if updates[0]["epochs"][0]["label_share"] is not None:
        caption = "The share of the training texts' variance along the component that their labels explain."
        figures.append(curves(caption, "label_share", "%", 100))
    training = Section(
        "Three ways to keep the component",
        "The gradient update trains it as a parameter, the lazy one recomputes it before each epoch, and the exact one "
        "after each batch. Epoch 0 is their common start.",
        figures,
    )
    neighbours = [_neighbour_section(update) for update in updates]
    return Page("What is the common component?", _conclusion(results), [training, *neighbours])


def _neighbour_section(update: dict[str, Any]) -> Section:
    rows = [
        [
            str(epoch["epoch"]),
            f"{epoch['smoothing']:.3g}",
            " · ".join(f"{wording.clipped(near['entry'], 40)} ({near['cosine']:.2f})" for near in epoch["neighbours"]),
        ]
        for epoch in update["epochs"]
    ]
    return Section(
        f"Nearest entries under the {update['name']} update",
        "By cosine. A computed component takes the sign that puts the mean text on its positive side.",
        table=PageTable(["Epoch", "λ", "Entries"], rows, ["Entries"], 4),
    )


def _conclusion(results: dict[str, Any]) -> list[str]:
    metric, start = results["metric"], results["updates"][0]["epochs"][0]
    ends = {update["name"]: update["epochs"][-1] for update in results["updates"]}
    lowest = min(ends, key=lambda name: ends[name]["loss"])
    behind = [name for name, end in ends.items() if end["loss"] > _CLEAR_RATIO * ends[lowest]["loss"]]
    headline = "The three updates end at about the same training loss."
    if behind:
        headline = (
            f"In one training each, the {lowest} update ends at the lowest training loss, "
            f"with {' and '.join(behind)} over {_CLEAR_RATIO - 1:.0%} higher."
        )
    sentences = [headline]
    for update in results["updates"]:
        end = update["epochs"][-1]
        losses = [epoch["loss"] for epoch in update["epochs"][1:]]
        rises = int(np.sum(np.diff(losses) > 0))
        course = f"rising in {counted(rises, 'epoch')}" if rises else "never rising"
        sentences.append(
            f"{update['name'].capitalize()}: loss {end['loss']:.3g}, {course}; test {wording.metric_name(metric)} "
            f"{wording.score_with_unit(metric, end['test'])}; "
            f"λ from {start['smoothing']:.2g} to {end['smoothing']:.2g}."
        )
    if start["label_share"] is not None:
        shares = ", ".join(f"{end['label_share']:.0%} ({name})" for name, end in ends.items())
        sentences.append(
            f"Labels explain {start['label_share']:.0%} of the variance along the component at the start, "
            f"and at the end {shares}. The higher that is, the more its removal takes from the classifier."
        )
    return sentences
