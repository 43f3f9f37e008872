"""Fitting a recipe to examples."""

import importlib
from dataclasses import replace

import numpy as np

from shallows.base.clock import clock
from shallows.base.errors import DataError, SettingError, TrainingError
from shallows.data.examples import Examples
from shallows.models.model import Model
from shallows.models.recipes import presets
from shallows.models.recipes.base import Recipe
from shallows.models.seen import sketch_rows
from shallows.text.vocabulary import without_spellings
from shallows.training.decisions import plain_decision
from shallows.training.run import Fitted, Run, Trainer

# Imported on use, so that training one kind of model costs nothing for the others.
_TRAINERS = {
    "Majority": "training.majority:fit",
    "BagOfWords": "training.bags.linear:fit_bag_of_words",
    "NBSVM": "training.bags.linear:fit_nbsvm",
    "Fused": "training.bags.fused:fit",
    "FastText": "training.bags.sgd:fit",
    "SWEM": "training.embeddings.swem:fit",
    "TTBB": "training.embeddings.ttbb:fit",
    "Overlap": "training.overlap:fit",
    "FieldWords": "training.sides:fit_field",
    "FeatureValues": "training.sides:fit_features",
    "CRF": "training.crf:fit",
    "CNN": "training.neural.fitting:fit",
    "LSTM": "training.neural.fitting:fit",
    "Transformer": "training.neural.transformer:fit",
    "FineTuned": "training.neural.finetuning:fit",
}


def fit_model(recipe: Recipe, examples: Examples, run: Run) -> Model:
    """One training, with the task's plain decision. `selection` adds what needs held-out scores."""
    rows = rows_for(recipe, examples)
    require_learnable(rows)
    recipe = recipe.resolved(rows.profile)
    if run.dev is not None:
        run = replace(run, dev=run.dev.aligned(examples.targets.labels))
    fitted = fit_scorer(recipe, examples, run)
    settings = at_best_epoch(recipe, fitted.epochs).to_json()
    decision, sketch = plain_decision(rows), sketch_rows(rows.inputs, run.threads)
    return Model(fitted.scorer, decision, examples.targets.task, settings, examples.columns, training_rows=sketch)


def fit_scorer(recipe: Recipe, examples: Examples, run: Run) -> Fitted:
    """`recipe` is resolved, and `run.dev` aligned to the examples' labels."""
    require_support(recipe, examples)
    if recipe.taught:
        recipe, examples = recipe.replace(taught=False), rows_for(recipe, examples)
    module, name = _TRAINERS[recipe.kind().__name__].split(":")
    with clock.paused():  # The deep trainers import PyTorch.
        trainer: Trainer = getattr(importlib.import_module(f"shallows.{module}"), name)
    try:
        fitted = trainer(recipe, examples, run)
    except MemoryError as error:
        raise TrainingError(f"{recipe} ran out of memory. Use smaller settings or fewer texts.") from error
    return fitted if run.trial else fitted._replace(scorer=without_spellings(fitted.scorer))


def rows_for(recipe: Recipe, examples: Examples) -> Examples:
    """The rows that this recipe learns from."""
    if not recipe.taught:
        return examples
    if examples.taught is None:
        raise SettingError(
            "These settings are a taught model's. Give its --unlabelled and --teacher again, or --set taught=false."
        )
    return examples.taught


def at_best_epoch(recipe: Recipe, epochs: int) -> Recipe:
    """The recipe that repeats an early-stopped training without development data."""
    return recipe.replace(epochs=epochs) if recipe.epochs_from_validation and epochs else recipe


def require_support(recipe: Recipe, examples: Examples) -> None:
    recipe.require_installed()
    task, form = examples.targets.task, examples.inputs.form
    if not recipe.supports(task, form):
        able = ", ".join(name for name, preset in presets().items() if preset.recipe.supports(task, form))
        subject = task + {"pair": " on pairs", "text": " on single texts", "tokens": ""}[form]
        raise SettingError(f"{type(recipe).__name__} cannot learn {subject}. These presets can: {able}.")


def require_learnable(examples: Examples) -> None:
    targets = examples.targets
    if len(examples) == 0:
        raise DataError(f"{examples.source}: there are no records to train on.")
    if targets.task == "multi-label" and not targets.values.any():
        raise DataError(f"{examples.source}: no row has a label. Check the label column (--label).")
    if targets.task not in ("regression", "multi-label") and np.count_nonzero(targets.counts()) < 2:
        found = f"only one class, {targets.labels[targets.values[0]]!r}" if len(targets.values) else "no class"
        raise DataError(f"{examples.source}: there is {found}; at least two are needed. Check the label column.")
