"""One linear model under dual coordinate ascent, and the corpus that it trains on."""

import numpy as np

from shallows import core
from shallows.data.examples import Examples
from shallows.models.recipes.bags import BagRecipe
from shallows.models.scorer import Float32
from shallows.text.corpus import Batch, Corpus, learn_corpus
from shallows.text.features import Features
from shallows.text.spilled import RowsOnDisk, SpilledTexts
from shallows.text.spilled_corpus import SpilledCorpus, spill_corpus
from shallows.training.objective import Objective
from shallows.training.run import Run

BagCorpus = Corpus | SpilledCorpus
NO_FEATURE_WEIGHTS = np.empty((0, 0), np.float32)
_NO_SCORES = np.empty((0, 0), np.float32)
_MOST_HELD_DUALS, _DUALS_IN_PIECE = 1 << 25, 1 << 20
_CALM_BIAS_GAIN = 0.1
_NARROWEST_ON_DISK = 64  # Shorter rows take less memory than their text's ids, and too long to fetch one by one.


def bag_corpus(recipe: BagRecipe, examples: Examples, run: Run, *, spelled: bool = True) -> BagCorpus:
    """Its ids stay where the texts are: in memory, or on disk.

    Outside a trial it is the caller's own, to overwrite, and need not be `spelled`. Trials share one.
    """
    features, min_count = Features(recipe.ngrams, recipe.chars, recipe.subwords), recipe.min_count or 1

    def learn() -> BagCorpus:
        texts, max_rows = examples.inputs.joined(), recipe.max_rows
        if isinstance(texts, SpilledTexts):
            return spill_corpus(texts, features, min_count, max_rows, run.threads, run.check, examples.targets.outputs)
        return learn_corpus(
            texts,
            features,
            distinct=True,
            spelled=spelled or run.trial,
            min_count=min_count,
            max_rows=max_rows,
            threads=run.threads,
        )

    return examples.remember(("bag", features, min_count, recipe.max_rows), learn) if run.trial else learn()


class DualSolver:
    """Unless `feature_weights` is empty, each output sees a feature times the root of its gain; see `dual_epoch`.

    Each text has a dual for each output. Where those are many, they wait on disk, or nowhere if there is `one_pass`.

    Every text has the bias as a feature, so each step jolts the scores of all the others. A `calm_bias` starts from the
    labels' shares and takes a tenth of each step, which saves a third of the epochs. The optimum stays the same,
    provided that `release_bias` is called between them.
    """

    def __init__(
        self,
        features: int,
        objective: Objective,
        cost: float,
        feature_weights: Float32 = NO_FEATURE_WEIGHTS,
        *,
        one_pass: bool = False,
        calm_bias: bool = False,
    ) -> None:
        self.table = np.zeros((features, objective.outputs), np.float32)
        self.bias = (objective.prior_scores() if calm_bias else np.zeros(objective.outputs)).astype(np.float32)
        self._bias_gain, self._bias_anchor = _CALM_BIAS_GAIN if calm_bias else 1.0, self.bias.copy()
        self._duals: Float32 | RowsOnDisk
        if len(objective.weights) * objective.outputs <= _MOST_HELD_DUALS or objective.outputs < _NARROWEST_ON_DISK:
            self._duals = np.zeros((len(objective.weights), objective.outputs), np.float32)
        else:
            self._duals = RowsOnDisk(objective.outputs)
        self._one_pass = one_pass
        self._cost, self._feature_weights = np.float32(cost), feature_weights
        self._sums: tuple[Float32, Float32] | None = None
        self._summed = 0

    def step(self, batch: Batch, objective: Objective, last_scores: Float32 = _NO_SCORES) -> float:
        """Visit each text of the batch. Returns the mean change that a step made to its own text's scores."""
        if isinstance(self._duals, np.ndarray):
            return self._visit(batch, objective, last_scores)
        moved, size = 0.0, max(_DUALS_IN_PIECE // objective.outputs, 1)
        for start in range(0, len(batch.order), size):
            order = batch.order[start : start + size]
            piece = Batch(
                batch.entries.take(order), np.arange(len(order)), order if batch.rows is None else batch.rows[order]
            )
            later = len(batch.order) - start - len(order)
            moved += len(order) * self._visit(piece, objective, last_scores[: max(len(last_scores) - later, 0)])
        return moved / len(batch.order)

    def _visit(self, batch: Batch, objective: Objective, last_scores: Float32) -> float:
        duals = np.asarray(self._duals if batch.rows is None else self._duals[batch.rows])
        targets = batch.own_lists(objective.targets)
        costs = self._cost * batch.own(objective.weights)
        problem = batch.entries, targets, costs, objective.loss, self._feature_weights, self._bias_gain
        moved = core.dual_epoch(problem, batch.order, (self.table, self.bias, duals), last_scores)
        if batch.rows is not None and not self._one_pass:
            self._duals[batch.rows] = duals
        return moved

    def release_bias(self) -> None:
        """The bias is its anchor plus gain · Σ duals. With the anchor at (1 − gain) · bias, it is Σ duals."""
        anchor = (1 - self._bias_gain) * self.bias
        self.bias += anchor - self._bias_anchor
        self._bias_anchor = anchor

    def add_to_average(self) -> None:
        """Short of convergence, the weights swing with the last few texts. Their mean over time is far steadier."""
        if self._sums is None:
            self._sums = np.zeros_like(self.table), np.zeros_like(self.bias)
        for total, current in zip(self._sums, (self.table, self.bias), strict=True):
            total += current
        self._summed += 1

    def averaged(self) -> tuple[Float32, Float32]:
        """The mean table and bias; the current ones if nothing was added."""
        if self._sums is None:
            return self.table, self.bias
        return self._sums[0] / np.float32(self._summed), self._sums[1] / np.float32(self._summed)

    def restart_average(self) -> None:
        self._sums, self._summed = None, 0

    def reweigh_features(self, feature_weights: Float32) -> None:
        """Carry on from the same duals. The table is proportional to the gains, of which none may be zero."""
        self.table *= feature_weights / self._feature_weights
        self._feature_weights = feature_weights
