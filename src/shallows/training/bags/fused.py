"""Fitting `Fused`: linear members that are all sums over a text's words and n-grams, blended into one table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.base.memory import require_memory
from shallows.base.ragged import Indices, Ragged
from shallows.base.threads import ordered_map
from shallows.data.examples import Examples
from shallows.models.recipes.bags import BagRecipe, Fused
from shallows.models.scorer import Float32
from shallows.models.scorers.bag import Bag, Weighting
from shallows.models.scorers.head import product
from shallows.text.corpus import Batch
from shallows.training.bags.dual import BagCorpus, DualSolver, bag_corpus
from shallows.training.bags.linear import class_counts, log_count_ratios
from shallows.training.bags.word_features import WordFeatures, idf, learn_word_features
from shallows.training.calibration import MatrixScaling, Mixture, fit_matrix_scaling, fit_mixture
from shallows.training.objective import Objective
from shallows.training.run import Fitted, Run, train_epochs

_WEIGHTINGS = {"count": Weighting("count", "variety"), "presence": Weighting("presence", "root")}
_CHUNK_ENTRIES = 1 << 15  # Texts are given their subwords and vectors a few at a time, so that those stay in cache.
_ENTRIES_OF_A_VECTOR = 40  # What a text's vector adds to a chunk, counted in entries before they gain subwords.
_SAMPLED_TEXTS = 500
_POINTS_IN_EPOCH, _POINTS_LEFT_OUT = 24, 8  # At which the weights are averaged, and the first few, at which not.
_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.2, 30, 2000
_USUAL_WEIGHTS = (2.0, 1.0, 0.0)  # Of the members, in log odds, where too few rows are held out to fit them.
_LEAST_WEIGHT = 0.1  # Of the first member: on noise, all could get none, and the scores would have no order.
_LEAST_GAIN = np.float32(1e-4)
_RATIO_GAIN = 10.0  # Lets one cost suit both SVMs.


class Chunk(NamedTuple):
    """Some texts, with their features for the joint SVM, and for the two members that go by ratios."""

    rows: Indices
    joint: Ragged
    counted: Ragged

    def batch(self, features: Ragged) -> Batch:
        return Batch(features, np.arange(len(self.rows)), self.rows)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Features are numbered as the corpus's rows, then subwords, then the vectors' dimensions. Each has a factor."""

    words: WordFeatures
    weighting: Weighting
    row_factors: Float32
    subword_factor: float = 1.0
    vector_factor: float = 1.0

    @property
    def sparse_features(self) -> int:
        return len(self.row_factors) + len(self.words.subword_idf)

    def balanced(self, sample: Ragged, recipe: Fused) -> "Blocks":
        """With factors that give each block, over a sample of texts, the mean length that the recipe asks for."""
        entries = sample._replace(values=self.weighting.weigh(sample))
        subwords, vectors = self.words.of(entries)

        def length(values: Float32) -> float:
            return float(np.sqrt(np.square(values, dtype=np.float64).sum() / len(vectors))) or 1.0

        return replace(
            self,
            row_factors=self.row_factors / np.float32(length(entries.values * self.row_factors[entries.ids])),
            subword_factor=(recipe.subword_weight or 0.0) / length(subwords.values),
            vector_factor=(recipe.vector_weight or 0.0) / length(vectors),
        )

    def chunk(self, batch: Batch) -> Chunk:
        """The texts that the batch visits."""
        rows = batch.order if batch.rows is None else batch.rows[batch.order]
        counts = batch.entries.take(batch.order)
        entries = counts._replace(values=self.weighting.weigh(counts))
        subwords, vectors = self.words.of(entries)
        subwords.values[:] *= np.float32(self.subword_factor)
        subwords = subwords.shifted(len(self.row_factors))
        dense = Ragged.of_dense(np.float32(self.vector_factor) * vectors, self.sparse_features)
        own = entries._replace(values=entries.values * self.row_factors[entries.ids])
        return Chunk(rows, own.followed_by(dense).followed_by(subwords), entries.followed_by(subwords))

    def folded(self, joint: Float32, counted: Float32) -> Float32:
        """The table for `words.vocabulary` that gives the sum of both tables' scores."""
        rows, sparse = len(self.row_factors), self.sparse_features
        subword_table = (joint[rows:sparse] + counted[rows:]) * (self.subword_factor * self.words.subword_idf)[:, None]
        vector_table = np.float32(self.vector_factor) * joint[sparse:]
        own = joint[:rows] * self.row_factors[:, None] + counted[:rows]
        own[self.words.word_rows] += self.words.trained.rows(subword_table, vector_table)
        return np.concatenate([own, self.words.extra.rows(subword_table, vector_table), subword_table])


class Members:
    """The joint SVM; and, where there are labels to count by, an NBSVM and naive Bayes."""

    def __init__(self, recipe: Fused, corpus: BagCorpus, blocks: Blocks, objective: Objective, by_ratios: bool) -> None:
        assert recipe.c is not None
        self._corpus, self._blocks, self._objective = corpus, blocks, objective
        self._gain = np.float32(_RATIO_GAIN * recipe.ratio_weight**2)
        self._joint = DualSolver(blocks.sparse_features + blocks.words.dim, objective, recipe.c)
        self._nbsvm = DualSolver(blocks.sparse_features, objective, recipe.c, self._count()) if by_ratios else None

    def learn_from(self, objective: Objective) -> None:
        """Carry on with other weights for the texts."""
        self._objective = objective
        if self._nbsvm:
            self._nbsvm.reweigh_features(self._count())

    def _count(self) -> Float32:
        """Renew naive Bayes, and return the NBSVM's gains."""
        inside, total = class_counts(self._corpus, self._objective)
        by_subword = self._blocks.words.subword_counts
        ratios = log_count_ratios(inside, total, alpha=1.0)
        subword_ratios = log_count_ratios(by_subword(inside), by_subword(total), alpha=1.0)
        self._bayes = np.concatenate([ratios, subword_ratios])
        return self._gain * np.square(self._bayes) + _LEAST_GAIN

    def learn(self, chunks: Iterable[Chunk], texts: int, *, averaging: bool) -> float:
        """One epoch over so many texts. Returns the mean change that a step made to the joint SVM's scores."""
        solvers = [solver for solver in (self._joint, self._nbsvm) if solver]
        for solver in solvers:
            solver.restart_average()
        moved, seen = 0.0, 0
        for chunk in chunks:
            moved += self._joint.step(chunk.batch(chunk.joint), self._objective) * len(chunk.rows)
            if self._nbsvm:
                self._nbsvm.step(chunk.batch(chunk.counted), self._objective)
            before, seen = seen, seen + len(chunk.rows)
            point = seen * _POINTS_IN_EPOCH // texts
            if averaging and point > max(before * _POINTS_IN_EPOCH // texts, _POINTS_LEFT_OUT):
                for solver in solvers:
                    solver.add_to_average()
        return moved / texts

    def scores(self, chunks: Iterable[Chunk]) -> tuple[Indices, Float32]:
        """The chunks' rows, and each member's scores for them."""
        assert self._nbsvm
        (joint, joint_bias), (nbsvm, nbsvm_bias) = self._joint.averaged(), self._nbsvm.averaged()
        rows, scores = [], []
        for chunk in chunks:
            rows.append(chunk.rows)
            scores.append(
                [
                    chunk.joint.times(joint) + joint_bias,
                    chunk.counted.times(nbsvm) + nbsvm_bias,
                    chunk.counted.times(self._bayes),
                ]
            )
        return np.concatenate(rows), np.concatenate(scores, axis=1)

    def blended(self, mixture: Mixture) -> tuple[Float32, Float32]:
        """The one table, and its bias."""
        joint_weight, nbsvm_weight, bayes_weight = map(np.float32, mixture.weights)
        joint, joint_bias = self._joint.averaged()
        bias = joint_weight * joint_bias + mixture.shift
        counted = np.zeros((self._blocks.sparse_features, len(bias)), np.float32)
        if self._nbsvm:
            nbsvm, nbsvm_bias = self._nbsvm.averaged()
            counted += nbsvm_weight * nbsvm + bayes_weight * self._bayes
            bias += nbsvm_weight * nbsvm_bias
        return self._blocks.folded(joint_weight * joint, counted), bias


def fit(recipe: Fused, examples: Examples, run: Run) -> Fitted:
    """The first half of the epochs leave some rows out, to weigh the members on. The rest learn from all."""
    assert recipe.epochs is not None
    random, objective = run.random(), Objective.of(examples, "squared-hinge", recipe.class_weight)
    corpus, blocks = _prepare(recipe, examples, run)
    is_regression = examples.targets.task == "regression"
    by_ratios = not is_regression and recipe.ratio_weight > 0
    weights = (objective.scale, 0.0, 0.0) if is_regression else _USUAL_WEIGHTS
    mixture = Mixture(weights, np.full(objective.outputs, objective.centre, np.float32), 0.0)
    scaling: MatrixScaling | None = None
    held_out = _held_out(len(examples), random) & by_ratios
    members = Members(recipe, corpus, blocks, replace(objective, weights=objective.weights * ~held_out), by_ratios)

    def chunks(batches: Iterable[Batch], wanted: NDArray[np.bool_]) -> Iterator[Chunk]:
        for chunk in ordered_map(blocks.chunk, _cut(batches, wanted), run.threads):
            run.check()
            yield chunk

    def step(epoch: int) -> float:
        nonlocal mixture, scaling
        assert recipe.epochs is not None
        if epoch == recipe.epochs // 2 and held_out.any():
            mixture, scaling = _weigh_members(members, chunks(corpus.batches(), held_out), examples, objective)
            members.learn_from(objective)
            held_out[:] = False
        ends_a_half = epoch + 1 in (recipe.epochs // 2, recipe.epochs)
        return members.learn(chunks(corpus.shuffled(random), ~held_out), int((~held_out).sum()), averaging=ends_a_half)

    def snapshot() -> Bag:
        table, bias = members.blended(mixture)
        if scaling:
            table = product(table, scaling.matrix)
            bias = product(bias[None], scaling.matrix)[0] + scaling.shift
        return Bag(blocks.words.vocabulary, table, (blocks.weighting,), bias, subwords=recipe.subwords)

    return train_epochs(examples, run, step, snapshot, epochs=recipe.epochs, patience=0)


def _prepare(recipe: Fused, examples: Examples, run: Run) -> tuple[BagCorpus, Blocks]:
    bag = BagRecipe(ngrams=recipe.ngrams, min_count=recipe.min_count, max_rows=recipe.max_rows)
    corpus, outputs = bag_corpus(bag, examples, run), examples.targets.outputs

    def learn() -> WordFeatures:
        return learn_word_features(recipe, corpus, len(examples))

    key = "word features", bag, recipe.subwords, recipe.vectors, recipe.extra_words
    words = examples.remember(key, learn) if run.trial else learn()
    require_memory(
        4 * outputs * 9 * len(words.vocabulary),
        f"A fused model of {len(words.vocabulary):,} entries and {outputs:,} labels",
        "Lower max_rows, or use the fasttext preset, whose table is narrow.",
    )
    blocks = Blocks(words, _WEIGHTINGS[str(recipe.counting)], idf(corpus.frequencies, len(examples)))
    sample = next(corpus.shuffled(run.random()))
    return corpus, blocks.balanced(sample.entries.take(sample.order[:_SAMPLED_TEXTS]), recipe)


def _held_out(rows: int, random: np.random.Generator) -> NDArray[np.bool_]:
    count = min(int(_HELD_OUT_SHARE * rows), _MOST_HELD_OUT)
    return random.permutation(rows) < (count if count >= _FEWEST_HELD_OUT else 0)


def _cut(batches: Iterable[Batch], wanted: NDArray[np.bool_]) -> Iterator[Batch]:
    """The wanted texts, in the batches' order, a chunk's worth at a time."""
    for batch in batches:
        order = batch.order[batch.own(wanted)[batch.order]]
        size = int(batch.entries.lengths[order].sum()) + _ENTRIES_OF_A_VECTOR * len(order)
        count = min(max(size // _CHUNK_ENTRIES, _POINTS_IN_EPOCH), len(order))
        for part in np.array_split(order, count) if count else ():
            yield batch._replace(order=part)


def _weigh_members(
    members: Members, chunks: Iterable[Chunk], examples: Examples, objective: Objective
) -> tuple[Mixture, MatrixScaling | None]:
    rows, scores = members.scores(chunks)
    targets, weights = examples.targets.take(rows), objective.weights[rows]
    mixture = fit_mixture(list(scores), targets, weights, shifted=not targets.exclusive, prior=sum(_USUAL_WEIGHTS))
    mixture = mixture._replace(weights=(max(mixture.weights[0], _LEAST_WEIGHT), *mixture.weights[1:]))
    blended = np.einsum("m,mro->ro", np.array(mixture.weights, np.float32), scores) + mixture.shift
    return mixture, fit_matrix_scaling(blended, targets, weights)
