"""The class that fastText's users hold."""

import dataclasses
import os
from enum import Enum
from functools import partial
from itertools import islice, pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from shallows import core
from shallows.base.errors import DataError, SettingError
from shallows.base.files import StrPath
from shallows.base.parts import require
from shallows.base.progress import log
from shallows.base.ragged import Ragged
from shallows.base.threads import computed_once, parallel_map, thread_count
from shallows.fasttext.file_format import parse_fasttext, save_fasttext
from shallows.fasttext.meter import Meter
from shallows.fasttext.ranker import Ranker
from shallows.fasttext.reading import PackedLines, file_lines
from shallows.fasttext.training.arguments import LOADED_RATE, Arguments
from shallows.fasttext.vectors import WordVectors, as_bytes, as_line
from shallows.fasttext.weights import Weights
from shallows.models.container import map_file

loss_name = Enum("loss_name", ["hs", "ns", "softmax", "ova"])
model_name = Enum("model_name", ["cbow", "skipgram", "supervised"])

_COMPARED_BLOCKS = 64  # About 4 MB of text.
_ALARMING_AGREEMENT = 0.95


class _FastText(WordVectors):
    """A model in fastText's format, with fastText's methods. Its arguments are its attributes. It pickles."""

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
        for name in "words", "labels", "_directions", "_names":
            vars(self).pop(name, None)
        self._weights, self._arguments, self._ranker = weights, arguments, Ranker(weights, arguments.label)
        self._encoder = self._ranker.encoder
        self.f = SimpleNamespace(getArgs=partial(_describe, weights, arguments), predict=partial(_raw, self._ranker))
        self.set_args(self.f.getArgs())

    def set_args(self, args: Any = None) -> None:
        """Copy an object's arguments to this model's attributes. As in fastText, they change no prediction."""
        for name in self._arguments.settings().keys() & dir(args):
            setattr(self, name, getattr(args, name))

    def set_matrices(self, input_matrix: np.ndarray, output_matrix: np.ndarray) -> None:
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
        """Up to `k` labels (-1 for all) whose probability reaches `threshold`, best first, and their scores.

        A string gives a tuple and a float64 array. A list gives a list of lists and a list of float32 arrays.
        """
        if not isinstance(text, str):
            return self._predict_many(text, k, threshold, on_unicode_error)
        # Pipelines call this once for each document, so every tenth of a microsecond here counts.
        places = 1 if k == 1 else self._ranker.places(k)
        line = as_line(text, "predict")
        return core.rank_line(self._ranker.compiled, line, places, threshold, self._names[on_unicode_error])

    @computed_once
    def _names(self) -> "_Names":
        return _Names(self._weights)

    def _predict_many(self, texts: Any, k: int, threshold: float, errors: str) -> tuple[list[Any], list[Any]]:
        texts = list(texts)
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError:
            encoded = list(map(as_bytes, texts))
        lines = PackedLines.of(encoded)
        if (lines.data == ord("\n")).any():
            raise DataError("predict processes one line at a time (remove '\\n')")
        blocks = parallel_map(lambda block: self._ranker.rank(block, k, threshold), lines.blocks(), thread_count(None))
        ids, scores, offsets = Ragged.join([ranking.predicted for ranking in blocks])
        names, places = np.array(self._names[errors], object)[ids], self._ranker.places(k)
        if len(ids) == places * len(texts):
            return names.reshape(-1, places).tolist(), list(scores.reshape(-1, places))
        flat, spans = names.tolist(), list(pairwise(offsets.tolist()))
        return [flat[start:stop] for start, stop in spans], [scores[start:stop] for start, stop in spans]

    def test(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of lines that have a known label, and precision and recall at `k` on them."""
        meter = Meter(self._ranker, file_lines(path), k, threshold)
        return meter.examples, meter.summary()["precision"], meter.summary()["recall"]

    def test_label(self, path: StrPath, k: int = 1, threshold: float = 0.0) -> dict[str, dict[str, float]]:
        """Each label's `precision`, `recall` and `f1score`."""
        meter = Meter(self._ranker, file_lines(path), k, threshold)
        return {label: meter.summary_at(place) for place, label in enumerate(self.labels)}

    def get_meter(self, path: StrPath, k: int = -1) -> Meter:
        return Meter(self._ranker, file_lines(path), k)

    def save_model(self, path: StrPath) -> None:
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
        """Keep the `cutoff` longest rows (0 for all), perhaps retrain them on `input`, and code them in pieces.

        Given `input`, it logs how often the small model agrees with the original there.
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


class _Names(dict[str, tuple[str, ...]]):
    """The labels as strings, for each way of handling invalid UTF-8."""

    def __init__(self, weights: Weights) -> None:
        self._spellings = weights.dictionary.entries(weights.dictionary.words)

    def __missing__(self, errors: str) -> tuple[str, ...]:
        self[errors] = tuple(spelling.decode(errors=errors) for spelling in self._spellings)
        return self[errors]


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
