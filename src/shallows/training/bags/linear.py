"""Fitting `BagOfWords` and `NBSVM` with the dual solver."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shallows import core
from shallows.base.memory import require_memory
from shallows.base.ragged import NO_FLOATS
from shallows.data.examples import Examples
from shallows.models.recipes.bags import NBSVM, BagOfWords, LinearRecipe
from shallows.models.scorer import Float32
from shallows.models.scorers.bag import Bag, Counting, Scaling, Weighting
from shallows.training.bags.dual import NO_FEATURE_WEIGHTS, BagCorpus, DualSolver, bag_corpus
from shallows.training.calibration import fit_mixture
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, train_epochs

_WEIGHTINGS: dict[str, tuple[Counting, Scaling]] = {
    "counts": ("count", "unit"),
    "presence": ("presence", "unit"),
    "tfidf": ("log", "unit"),
    "rarity": ("count", "variety"),
}
_CALIBRATION_SCORES = 4000


def fit_bag_of_words(recipe: BagOfWords, examples: Examples, run: Run) -> Fitted:
    corpus, objective = _prepare(recipe, examples, run)
    counting, scaling = _WEIGHTINGS[str(recipe.weighting)]
    weighting, feature_weights = Weighting(counting, scaling if recipe.normalise else "none"), NO_FLOATS
    frequencies, texts = corpus.frequencies.astype(np.float32), np.float32(1 + len(examples))
    if recipe.weighting == "tfidf":
        feature_weights = 1 + np.log(texts / (1 + frequencies))
    elif recipe.weighting == "rarity":
        feature_weights = np.log(texts / frequencies)
        feature_weights *= np.sqrt(feature_weights)
    sizes = feature_weights if weighting.scaling == "unit" else NO_FLOATS
    features = corpus.weighed(
        lambda entries, out: weighting.weigh(entries, sizes, feature_weights, out), run.threads, shared=run.trial
    )

    def scorer(table: Float32, bias: Float32) -> Bag:
        if len(feature_weights):
            table *= feature_weights[:, None]
        return Bag(corpus.vocabulary, table, (weighting,), bias, sizes[None])

    return _solve(recipe, examples, run, objective, features, scorer)


def fit_nbsvm(recipe: NBSVM, examples: Examples, run: Run) -> Fitted:
    corpus, objective = _prepare(recipe, examples, run)
    if objective.loss == "softmax":  # Each class has features of its own, so each is a problem of its own.
        objective = replace(objective, loss="logistic")
    ratios, weighting = log_count_ratios(*class_counts(corpus, objective), recipe.alpha), Weighting("presence", "none")
    frequencies = corpus.frequencies.astype(np.float32)

    def scorer(table: Float32, bias: Float32) -> Bag:
        # The solver's table holds ratio · weight, which is what a present entry adds to the score.
        weights = np.divide(table, ratios, out=np.zeros_like(table), where=ratios != 0)
        magnitude = np.abs(weights, out=weights).sum(axis=0) / np.float32(max(len(weights), 1))
        mixed = np.float32(recipe.beta) * table + np.float32(1 - recipe.beta) * magnitude * ratios
        # The mix shrinks the scores, which changes no label; restoring their size keeps the calibration.
        before, after = (float(np.einsum("r,ro,ro->", frequencies, part, part)) for part in (table, mixed))
        restore = np.float32(np.sqrt(before / after) if after else 1)
        return Bag(corpus.vocabulary, restore * mixed, (weighting,), restore * np.float32(recipe.beta) * bias)

    features = corpus.weighed(lambda entries, out: weighting.weigh(entries, out=out), run.threads, shared=run.trial)
    return _solve(recipe, examples, run, objective, features, scorer, ratios * ratios)


def class_counts(corpus: BagCorpus, objective: Objective) -> tuple[Float32, Float32]:
    """For each row, the weight of the texts that have it: those of each output's label, and all."""
    inside = np.zeros((len(corpus.vocabulary), objective.outputs), np.float32)
    total = np.zeros((len(corpus.vocabulary), 1), np.float32)
    for batch in corpus.batches():
        answers = batch.own_lists(objective.targets), batch.own(objective.weights)
        core.class_frequencies(batch.entries.id_lists, *answers, inside, total[:, 0])
    return inside, total


def log_count_ratios(inside: Float32, total: Float32, alpha: float) -> Float32:
    """For each row and output, the log of its share of entries with that label over its share without."""
    outside = np.maximum(total - inside, 0) + np.float32(alpha)
    inside = inside + np.float32(alpha)
    balance = outside.sum(axis=0, dtype=np.float64) / np.maximum(inside.sum(axis=0, dtype=np.float64), 1e-30)
    return np.log(inside / outside * balance.astype(np.float32))


def _prepare(recipe: LinearRecipe, examples: Examples, run: Run) -> tuple[BagCorpus, Objective]:
    corpus = bag_corpus(recipe, examples, run, spelled=False)
    objective = Objective.of(examples, recipe.loss, recipe.class_weight)
    require_memory(
        4 * objective.outputs * 5 * len(corpus.vocabulary) + corpus.nbytes // 2,  # With weighed entries.
        f"A linear model of {len(corpus.vocabulary):,} entries and {objective.outputs:,} labels",
        "Lower max_rows, or use the fasttext preset, whose table is narrow.",
    )
    return corpus, objective


def _solve(
    recipe: LinearRecipe,
    examples: Examples,
    run: Run,
    objective: Objective,
    features: BagCorpus,
    scorer: Callable[[Float32, Float32], Bag],
    feature_weights: Float32 = NO_FEATURE_WEIGHTS,
) -> Fitted:
    assert recipe.c is not None and recipe.epochs is not None
    outputs, random = objective.outputs, run.random()
    rows, one_pass = len(features.vocabulary), recipe.epochs == 1
    solver = DualSolver(rows, objective, recipe.c, feature_weights, one_pass=one_pass, calm_bias=True)
    # Late in the first epoch, an example is scored before it is learned: held-out scores at no cost.
    held_out = np.empty((min(len(examples) // 3 + 1, max(_CALIBRATION_SCORES // outputs, 200)), outputs), np.float32)
    scale = objective.scale

    def step(epoch: int) -> float | None:
        nonlocal scale
        if epoch:
            solver.release_bias()
        moved = 0.0
        for batch in features.shuffled(random):
            run.check()
            moved += solver.step(batch, objective, held_out) * (len(batch.order) / len(examples))
        if epoch == 0 and examples.targets.task != "regression" and np.isfinite(moved):
            last = batch.order[-len(held_out) :]
            last = last if batch.rows is None else batch.rows[last]
            usual = 1.0 if recipe.loss == "log" else 3.0  # Log odds for each unit of margin.
            targets, weights = examples.targets.take(last), objective.weights[last]
            mixture = fit_mixture([held_out[-len(last) :]], targets, weights, shifted=False, prior=usual)
            scale = max(mixture.weights[0], 0.1)
        # Most rows hardly move where a label is rare, though that label is far from learned.
        return None if moved < recipe.tolerance * objective.variance else moved

    def snapshot() -> Bag:
        return scorer(np.float32(scale) * solver.table, np.float32(scale) * solver.bias + np.float32(objective.centre))

    return train_epochs(examples, run, step, snapshot, epochs=recipe.epochs, patience=recipe.patience)
