"""Fitting `FastText` by one-text SGD."""

from dataclasses import replace

import numpy as np

from shallows import core
from shallows.base.memory import aligned_zeros, require_memory
from shallows.base.ragged import Indices, Ragged
from shallows.base.threads import parallel_map
from shallows.data.examples import Examples
from shallows.models.recipes.bags import FastText
from shallows.models.scorer import Float32
from shallows.models.scorers.bag import Bag, Weighting
from shallows.text.corpus import Batch
from shallows.text.vocabulary import Vocabulary
from shallows.training.bags.dual import BagCorpus, bag_corpus
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, diverged, train_epochs

_EXTRA_WORDS = 50_000
_ADVICE = "Lower dim or max_rows, or raise min_count."
_FLOATS_PER_DRAW = 1 << 17  # They are scaled while still in cache.


def fit(recipe: FastText, examples: Examples, run: Run) -> Fitted:
    assert recipe.epochs is not None and recipe.learning_rate is not None
    epochs, rate, random = recipe.epochs, recipe.learning_rate, run.random()
    corpus = bag_corpus(recipe, examples, run, spelled=recipe.vectors is not None)
    objective = _objective(recipe, examples)
    vocabulary, table = _initial_rows(recipe, corpus, random, run.threads)
    head = np.zeros((objective.outputs, table.shape[1]), np.float32)
    threads = run.threads if recipe.hogwild else 1

    def descend(batch: Batch, done: int) -> float:
        rates = [rate * (1 - seen / (epochs * len(examples))) for seen in (done, done + len(batch.order))]
        targets, weights = batch.own_lists(objective.targets), batch.own(objective.weights)

        def visit(order: Indices) -> float:
            problem = batch.entries.id_lists, batch.entries.values, targets, weights, objective.loss, recipe.l2
            return core.sgd_epoch(problem, order, (rates[0], rates[1]), table, head)

        return sum(parallel_map(visit, np.array_split(batch.order, threads), threads))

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
        bag = Bag(vocabulary, table, (Weighting("count", "mean"),), bias, head=weights)
        return bag.folded() if recipe.fold_head and len(bias) <= bag.width else replace(bag, table=table.copy())

    return train_epochs(examples, run, step, snapshot, epochs=epochs, patience=recipe.patience, learning_rate=rate)


def _objective(recipe: FastText, examples: Examples) -> Objective:
    objective = Objective.of(examples, recipe.loss, recipe.class_weight)
    objective = replace(objective, weights=objective.weights / objective.weights.mean())  # They multiply the rate.
    if objective.loss != "logistic" or not examples.targets.exclusive:
        return objective
    # fastText gives two labels a softmax of two rows, and its learning rates assume that.
    second = objective.targets.values
    targets = Ragged.of_matrix(np.column_stack([1 - second, second]))
    return replace(objective, loss="softmax", targets=targets, outputs=2)


def _initial_rows(
    recipe: FastText, corpus: BagCorpus, random: np.random.Generator, threads: int
) -> tuple[Vocabulary, Float32]:
    """With pretrained vectors, common words that training never saw follow the rest, as far as `max_rows` allows."""
    assert recipe.dim is not None
    if recipe.vectors is None:
        return corpus.vocabulary, random_table(len(corpus.vocabulary), recipe.dim, random, threads, _ADVICE)
    from shallows.text.vectors.loading import load_vectors

    vectors, trained = load_vectors(recipe.vectors), len(corpus.vocabulary)
    room = _EXTRA_WORDS if recipe.max_rows is None else min(recipe.max_rows - trained, _EXTRA_WORDS)
    vocabulary, extra = vectors.extended(corpus.vocabulary, room if recipe.ngrams else 0)
    table = random_table(len(vocabulary), vectors.dim, random, threads, _ADVICE)
    pretrained, found = vectors.lookup(corpus.vocabulary, corpus.frequencies)
    table[:trained][found], table[trained:] = pretrained[found], extra
    return vocabulary, table


def random_table(rows: int, dim: int, random: np.random.Generator, threads: int, advice: str) -> Float32:
    """`advice` says how to make it smaller, should it not fit."""
    require_memory(8 * rows * dim, f"A table of {rows:,} rows by {dim}", advice)  # A snapshot or a save copies it.
    table = aligned_zeros((rows, dim), np.float32)
    blocks = np.array_split(table.ravel(), table.size // _FLOATS_PER_DRAW + 1)

    def fill(job: tuple[np.random.Generator, Float32]) -> None:
        own, block = job
        own.random(dtype=np.float32, out=block)
        block -= np.float32(0.5)
        block *= np.float32(2 / dim)

    parallel_map(fill, zip(random.spawn(len(blocks)), blocks, strict=True), threads)
    return table
