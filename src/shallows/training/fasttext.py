"""Fitting `FastText` by one-text SGD."""

from dataclasses import replace

import numpy as np

from shallows.examples import Examples
from shallows.kernels import losses
from shallows.kernels.sgd import sgd_epoch
from shallows.model.bag import Bag, Weighting
from shallows.model.scorer import Float32
from shallows.ragged import Indices
from shallows.recipes.bags import FastText
from shallows.runtime.memory import require_memory
from shallows.runtime.threads import ordered_map
from shallows.text.corpus import Batch
from shallows.text.vocabulary import Vocabulary
from shallows.training.bags import bag_corpus
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, diverged, train_epochs


def fit(recipe: FastText, examples: Examples, run: Run) -> Fitted:
    assert recipe.epochs is not None and recipe.learning_rate is not None
    epochs, rate, random = recipe.epochs, recipe.learning_rate, run.random()
    corpus, objective = bag_corpus(recipe, examples, run), _objective(recipe, examples)
    table = _initial_table(recipe, corpus.vocabulary, random)
    head = np.zeros((objective.outputs, table.shape[1]), np.float32)
    threads = run.threads if recipe.hogwild else 1

    def descend(batch: Batch, done: int) -> float:
        rates = [rate * (1 - seen / (epochs * len(examples))) for seen in (done, done + len(batch.order))]
        answers = *batch.own_lists(objective.targets), batch.own(objective.weights), objective.loss

        def visit(order: Indices) -> float:
            return sgd_epoch(*batch.entries, order, *answers, rates[0], rates[1], recipe.l2, table, head)

        return sum(ordered_map(visit, np.array_split(batch.order, threads), threads))

    def step(epoch: int) -> float:
        total, done = 0.0, epoch * len(examples)
        for batch in corpus.shuffled(random):
            run.check()
            total, done = total + descend(batch, done), done + len(batch.order)
        return total / len(examples)

    def snapshot() -> Bag:
        if not np.isfinite(head).all():
            raise diverged(rate)
        columns = head[1:] - head[:1] if objective.outputs > examples.targets.outputs else head
        bias = np.full(len(columns), objective.centre, np.float32)
        weights = np.ascontiguousarray(np.float32(objective.scale) * columns.T)
        bag = Bag(corpus.vocabulary, table, (Weighting("count", "mean"),), bias, head=weights)
        return bag.folded() if recipe.fold and len(bias) <= bag.width else replace(bag, table=table.copy())

    return train_epochs(examples, run, step, snapshot, epochs=epochs, patience=recipe.patience, learning_rate=rate)


def _objective(recipe: FastText, examples: Examples) -> Objective:
    objective = Objective.of(examples, recipe.loss, recipe.class_weight)
    if objective.loss != losses.LOGISTIC or not examples.targets.exclusive:
        return objective
    # fastText gives two labels a softmax of two rows, and its learning rates assume that.
    ids, ones = examples.targets.values.astype(np.uint32), np.ones(len(examples), np.float32)
    return replace(objective, loss=losses.SOFTMAX, targets=objective.targets._replace(ids=ids, values=ones), outputs=2)


def _initial_table(recipe: FastText, vocabulary: Vocabulary, random: np.random.Generator) -> Float32:
    assert recipe.dim is not None
    rows, dim = len(vocabulary), recipe.dim
    require_memory(8 * rows * dim, f"A table of {rows:,} rows by {dim}", "Lower dim or max_rows, or raise min_count.")
    table = random.random((rows, dim), np.float32)
    table -= np.float32(0.5)
    table *= np.float32(2 / dim)
    return table
