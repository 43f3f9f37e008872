"""The class that fastText's users hold."""

import dataclasses
import os
from enum import Enum
from functools import partial
from itertools import accumulate, islice, pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from shallows import core
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.parts import require
from shallows.base.progress import log
from shallows.base.ragged import Ragged
from shallows.base.threads import parallel_map, thread_count
from shallows.fasttext.file_format import parse_fasttext, save_fasttext
from shallows.fasttext.meter import Meter
from shallows.fasttext.ranker import Ranker
from shallows.fasttext.reading import PackedLines, file_lines
from shallows.fasttext.training.arguments import LOADED_RATE, Arguments
from shallows.fasttext.vectors import WordVectors, as_bytes, several_lines
from shallows.fasttext.weights import Weights
from shallows.models.container import map_file

loss_name = Enum("loss_name", ["hs", "ns", "softmax", "ova"])
model_name = Enum("model_name", ["cbow", "skipgram", "supervised"])

_CHARACTERS_IN_A_BLOCK = 1 << 16
_COMPARED_BLOCKS = 64  # About 4 MB of text.
_ALARMING_AGREEMENT = 0.95


class _FastText(WordVectors):
    """A model in fastText's format, with fastText's methods. Get one from `load_model` or `train_supervised`.

    Its training arguments, such as `dim`, are its attributes. It can be pickled.

    Parameters
    ----------
    model_path : path
        A .bin or .ftz file. It must be given.
    args : object, optional
        Arguments to copy, as by `set_args`.
    """

    def __init__(self, model_path: StrPath | None = None, args: Any = None) -> None:
        if model_path is None:
            raise SettingError("Give the path of a .bin or .ftz file, or call train_supervised.")
        weights = parse_fasttext(map_file(model_path), os.fspath(model_path))
        self._hold(weights, Arguments(lr=LOADED_RATE))
        self.set_args(args)

    @classmethod
    def _of(cls, weights: Weights, arguments: Arguments) -> "_FastText":
        model = cls.__new__(cls)
        model._hold(weights, arguments)
        return model

    def __getstate__(self) -> tuple[Weights, Arguments]:
        return self._weights, self._arguments

    def __setstate__(self, state: tuple[Weights, Arguments]) -> None:
        self._hold(*state)

    def _hold(self, weights: Weights, arguments: Arguments) -> None:
        for name in "words", "labels", "_directions":
            vars(self).pop(name, None)
        self._weights, self._arguments, self._ranker = weights, arguments, Ranker(weights, arguments.label)
        self._encoder, self._predictors = self._ranker.encoder, _Predictors(self._ranker)
        self.f = SimpleNamespace(getArgs=partial(_describe, weights, arguments), predict=partial(_raw, self._ranker))
        self.set_args(self.f.getArgs())

    def set_args(self, args: Any = None) -> None:
        """Copy training arguments to this model's attributes. As in fastText, they change no prediction.

        Parameters
        ----------
        args : object, optional
            Anything that has them as attributes, such as another model.
        """
        for name in self._arguments.settings().keys() & dir(args):
            setattr(self, name, getattr(args, name))

    def set_matrices(self, input_matrix: np.ndarray, output_matrix: np.ndarray) -> None:
        """Replace the weights of a model that is not pruned.

        Parameters
        ----------
        input_matrix : ndarray
            A row for each word and each bucket of n-grams.
        output_matrix : ndarray
            A row for each label, of the same width.
        """
        matrices = [np.array(matrix, np.float32, order="C", ndmin=2) for matrix in (input_matrix, output_matrix)]
        try:
            require(self._weights.dictionary.kept is None, "a model that is not pruned")
            header = dataclasses.replace(self._weights.header, dim=matrices[0].shape[1])
            weights = Weights(header, self._weights.dictionary, *matrices)
        except ValueError as error:
            raise SettingError(f"set_matrices {error}.") from error
        self._hold(weights, self._arguments)

    def predict(
        self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[Any, Any]:
        """The likeliest labels of a line, or of each line in a list, best first.

        Parameters
        ----------
        text : str or list of str
            No text may hold a newline.
        k : int, default 1
            The most labels to give. -1 gives them all.
        threshold : float, default 0.0
            The least probability that a label must have.
        on_unicode_error : str, default "strict"
            How to decode a label that is not UTF-8, as in `bytes.decode`.

        Returns
        -------
        labels, scores
            For a string, a tuple and an array. For a list, a list of lists and a list of arrays.
        """
        # Pipelines call this once for each document, so every tenth of a microsecond here counts.
        classifier, names = self._predictors[on_unicode_error]
        places = 1 if k == 1 else self._ranker.places(k)
        if not isinstance(text, str):
            return _predict_many(classifier, tuple(text), places, threshold, names)
        try:
            return core.predict_line(classifier, text, places, threshold, names)
        except ValueError as error:
            raise several_lines("predict") from error

    def test(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """Measure the model on a labelled file.

        Parameters
        ----------
        path : path
            Lines of labels and text, as for training.
        k : int, default 1
            The most labels to predict for each line.
        threshold : float, default 0.0
            The least probability that a label must have.

        Returns
        -------
        lines, precision, recall
            The number of lines that have a known label, and the scores on them.
        """
        meter = Meter(self._ranker, file_lines(path), k, threshold)
        return meter.examples, meter.summary()["precision"], meter.summary()["recall"]

    def test_label(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> dict[str, dict[str, float]]:
        """Measure each label on a labelled file.

        Parameters
        ----------
        path : path
            Lines of labels and text, as for training.
        k : int, default 1
            The most labels to predict for each line.
        threshold : float, default 0.0
            The least probability that a label must have.

        Returns
        -------
        dict
            Each label's `precision`, `recall` and `f1score`.
        """
        meter = Meter(self._ranker, file_lines(path), k, threshold)
        return {label: meter.summary_at(place) for place, label in enumerate(self.labels)}

    def get_meter(self, path: StrPath, k: int = -1) -> Meter:
        """Predict a labelled file, in order to trade precision against recall.

        Parameters
        ----------
        path : path
            Lines of labels and text, as for training.
        k : int, default -1
            The most labels to predict for each line. -1 predicts them all.

        Returns
        -------
        Meter
            It has `precision_recall_curve`, `precision_at_recall`, `recall_at_precision` and `score_vs_true`.
        """
        return Meter(self._ranker, file_lines(path), k)

    def save_model(self, path: StrPath) -> None:
        """Write the model as a file that fastText can open.

        Parameters
        ----------
        path : path
            By custom it ends in .bin, or in .ftz for a quantised model.
        """
        save_fasttext(self._weights, path)

    def quantize(
        self,
        input: StrPath | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """Make the model smaller, in place, by dropping rows and storing the rest as short codes.

        Parameters
        ----------
        input : path, optional
            The training file. With it, the log says how often the small model agrees with the original.
        qout : bool, default False
            Whether to quantise the output matrix too.
        cutoff : int, default 0
            How many words and n-grams to keep: those with the longest vectors. 0 keeps them all.
        retrain : bool, default False
            Whether to train again on `input` after the `cutoff`.
        epoch : int, optional
            Passes over the data in retraining. By default, as many as in training.
        lr : float, optional
            The learning rate in retraining. By default it is that of training, or 0.05 for a model from a file.
        thread : int, optional
            How many threads to use. By default, as many as in training.
        verbose : int, optional
            Kept as the attribute `verbose`. Python prints no progress.
        dsub : int, default 2
            How many values share each byte of code.
        qnorm : bool, default False
            Whether to code each vector's length apart from its direction.
        """
        from shallows.fasttext.training.quantise import quantise
        from shallows.training.run import Run

        if retrain and not input:
            raise SettingError("Need input file path if retraining. Pass the training file as `input`.")
        given = {
            "input": input,
            "epoch": epoch or self._weights.header.epoch,
            "lr": lr or None,
            "thread": thread,
            "verbose": verbose,
        }
        arguments = self._arguments.replace(
            **{name: value for name, value in given.items() if value is not None},
            **{"qout": bool(qout), "cutoff": cutoff, "retrain": bool(retrain), "dsub": dsub, "qnorm": bool(qnorm)},
        )
        sample = list(islice(file_lines(input), _COMPARED_BLOCKS)) if input else []
        original = self._ranker
        self._hold(quantise(self._weights, arguments, Run(seed=arguments.seed)), arguments)
        if sample:
            _report_agreement(original, self._ranker, sample)


class _Predictors(dict[str, tuple["core.LineClassifier", tuple[str, ...]]]):
    """The classifier and its labels as strings, for each way of handling invalid UTF-8."""

    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker

    def __missing__(self, errors: str) -> tuple["core.LineClassifier", tuple[str, ...]]:
        classifier, dictionary = self._ranker.compiled, self._ranker.weights.dictionary
        names = tuple(spelling.decode(errors=errors) for spelling in dictionary.entries(dictionary.words))
        return self.setdefault(errors, (classifier, names))


def _predict_many(
    classifier: "core.LineClassifier", texts: tuple[str, ...], places: int, threshold: float, names: tuple[str, ...]
) -> tuple[list[list[str]], list[np.ndarray]]:
    step = len(texts) * _CHARACTERS_IN_A_BLOCK // (sum(map(len, texts)) + len(texts) + 1) + 1

    def predict_block(start: int) -> tuple[list[list[str]], np.ndarray]:
        try:
            return core.predict_lines(classifier, texts[start : start + step], places, threshold, names)
        except ValueError as error:
            raise several_lines("predict") from error

    labels, scores = list[list[str]](), list[np.ndarray]()
    for named, flat in parallel_map(predict_block, range(0, len(texts), step), thread_count(None)):
        labels += named
        if len(flat) == places * len(named):
            scores.extend(flat.reshape(-1, places))
        else:
            scores.extend(flat[start:stop] for start, stop in pairwise(accumulate(map(len, named), initial=0)))
    return labels, scores


def _describe(weights: Weights, arguments: Arguments) -> SimpleNamespace:
    header = weights.header
    named = {"loss": loss_name[header.loss], "model": model_name[header.model]}
    return SimpleNamespace(**arguments.settings() | dataclasses.asdict(header) | named)


def _raw(ranker: Ranker, text: str, k: int, threshold: float, errors: str) -> list[tuple[float, str]]:
    """The extension module's `predict`, which many call to dodge fastText's fault under NumPy 2."""
    line, newline, _ = as_bytes(text).partition(b"\n")
    labels, scores, _ = ranker.rank(PackedLines.of([line], ended=bool(newline)), k, threshold).predicted
    dictionary = ranker.weights.dictionary
    names = (dictionary.entries(entry, entry + 1)[0] for entry in (labels + dictionary.words).tolist())
    return [(score, name.decode(errors=errors)) for score, name in zip(scores.tolist(), names, strict=True)]


def _report_agreement(original: Ranker, small: Ranker, sample: list[PackedLines]) -> None:
    def best(ranker: Ranker) -> np.ndarray:
        predicted = Ragged.join([ranker.rank(lines, 1, 0.0).predicted for lines in sample])
        return np.where(predicted.lengths > 0, np.append(predicted.ids, 0)[predicted.offsets[:-1]], -1)

    same = best(original) == best(small)
    before, after = (Meter(ranker, sample, 1).summary()["precision"] for ranker in (original, small))
    report = log.warning if same.mean() < _ALARMING_AGREEMENT else log.info
    report(
        f"The quantised model agrees with the original on {same.mean():.1%} of the first {len(same):,} lines of "
        f"the input; P@1 there goes from {before:.3f} to {after:.3f}."
    )
