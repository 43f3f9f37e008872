"""Precision and recall as fastText counts them."""

from collections.abc import Iterable
from math import nan

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.threads import ordered_map, thread_count
from shallows.fasttext.ranker import Ranker, Ranking
from shallows.fasttext.reading import PackedLines

_MISSED = -1.0  # The score of a true label that was not predicted.


class Meter:
    """A model's predictions for the lines of a file that have a label it knows. `get_meter` makes one."""

    def __init__(self, ranker: Ranker, blocks: Iterable[PackedLines], k: int, threshold: float = 0.0) -> None:
        dictionary = ranker.weights.dictionary
        self._names = [name.decode(errors="replace") for name in dictionary.entries(dictionary.words)]
        self.examples = 0
        self._true = np.zeros(dictionary.labels, np.int64)
        rankings = ordered_map(lambda lines: ranker.rank(lines, k, threshold), blocks, thread_count(None))
        parts = [(np.empty(0, np.int64), np.empty(0), np.empty(0, np.bool_)), *map(self._judge, rankings)]
        self._labels, self._scores, self._right = map(np.concatenate, zip(*parts, strict=True))
        predicted = self._scores != _MISSED
        self._predicted = np.bincount(self._labels[predicted], minlength=dictionary.labels)
        self._hits = np.bincount(self._labels[predicted & self._right], minlength=dictionary.labels)

    def _judge(self, ranking: Ranking) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Count a block, and give the label, score and truth of each prediction and each miss."""
        predicted, written, readable = ranking
        counted, labels = readable & (np.diff(written.offsets) > 0), len(self._true)
        guess_lines, true_lines = (np.repeat(np.arange(len(counted)), np.diff(p.offsets)) for p in (predicted, written))
        guesses = (guess_lines * labels + predicted.ids)[counted[guess_lines]]
        truths = (true_lines * labels + written.ids)[counted[true_lines]]
        misses = truths[~np.isin(truths, guesses)]
        self.examples += int(counted.sum())
        self._true += np.bincount(truths % labels, minlength=labels)
        scores = np.append(np.minimum(predicted.values[counted[guess_lines]], 1), np.full(len(misses), _MISSED))
        pairs = np.concatenate([guesses, misses])
        return pairs % labels, scores, np.isin(pairs, truths)

    def _place(self, label: str) -> int:
        if label not in self._names:
            raise SettingError(f"The model has no label {label!r}. Its labels begin: {', '.join(self._names[:5])}.")
        return self._names.index(label)

    def summary(self, label: str | None = None) -> dict[str, float]:
        return self.summary_at(slice(None) if label is None else self._place(label))

    def summary_at(self, place: int | slice) -> dict[str, float]:
        hits, predicted, true = (int(counts[place].sum()) for counts in (self._hits, self._predicted, self._true))
        return {
            "precision": hits / predicted if predicted else nan,
            "recall": hits / true if true else nan,
            "f1score": 2 * hits / (predicted + true) if predicted + true else nan,
        }

    def score_vs_true(self, label: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each prediction's score, and whether it was right. A true label that was not predicted scores -1.

        Parameters
        ----------
        label : str, optional
            One label. By default, all of them together.

        Returns
        -------
        scores, right : ndarray
            In order of rising score.
        """
        own = slice(None) if label is None else self._labels == self._place(label)
        scores, right = self._scores[own], self._right[own]
        order = np.lexsort((right, scores))
        return scores[order], right[order].astype(np.float64)

    def precision_recall_curve(self, label: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Precision and recall as the threshold falls until recall is complete, and then the point (1, 0).

        Parameters
        ----------
        label : str, optional
            One label. By default, all of them together.

        Returns
        -------
        precisions, recalls : ndarray
        """
        scores, right = self.score_vs_true(label)
        scores, right = scores[scores != _MISSED][::-1], right[scores != _MISSED][::-1]
        if len(scores) == 0:
            return np.empty(0), np.empty(0)
        true = self._true.sum() if label is None else self._true[self._place(label)]
        lasts = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
        hits = np.cumsum(right)[lasts]
        points = np.searchsorted(hits, true) + 1
        recall = hits / true if true else np.full(len(hits), nan)
        return np.append((hits / (lasts + 1))[:points], 1.0), np.append(recall[:points], 0.0)

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        """The best precision among the thresholds that reach a recall.

        Parameters
        ----------
        recall : float
            From 0 to 1.
        label : str, optional
            One label. By default, all of them together.

        Returns
        -------
        float
        """
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0.0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        """The best recall among the thresholds that reach a precision.

        Parameters
        ----------
        precision : float
            From 0 to 1.
        label : str, optional
            One label. By default, all of them together.

        Returns
        -------
        float
        """
        precisions, recalls = self.precision_recall_curve(label)
        return float(np.nan_to_num(recalls[precisions >= precision]).max(initial=0.0))
