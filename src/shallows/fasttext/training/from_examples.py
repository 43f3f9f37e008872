"""A real fastText model from examples of any source. It learns the texts raw, as fastText will be given them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from shallows.base.errors import DataError, SettingError
from shallows.base.files import reporting_failure
from shallows.base.progress import log
from shallows.base.tasks import LABEL_PREFIX, Label
from shallows.data.examples import Examples
from shallows.fasttext.scorer import as_model
from shallows.fasttext.training.arguments import Arguments
from shallows.fasttext.training.quantise import quantise
from shallows.fasttext.training.supervised import TrainingFile, train
from shallows.models.model import Model
from shallows.text.inputs import Texts
from shallows.training import require_learnable
from shallows.training.run import Run

# fastText would take such a word for one of the line's labels. In prediction it skips them.
_LABEL_IN_TEXT = re.compile(rb"(?<!\S)%s\S*" % LABEL_PREFIX.encode())
_TO_SPACES = bytes.maketrans(b"\0\n", b"  ")
_FIXED = ("input", "label")
_SAMPLED_TEXTS = 1000
_UNSPACED_WORD_BYTES = 24  # A mean above this is Chinese, Japanese or Thai, whose "words" are whole clauses.
_LONG_TEXT_WORDS = 100
_LEAST_ROWS = 3  # The file spells out its words, so those that fewer rows share stay out of it.


def fit_fasttext(examples: Examples, settings: Mapping[str, Any] | Sequence[str], run: Run, *, small: bool) -> Model:
    """`settings` are fastText's own arguments. A `small` model is pruned and quantised, as in an .ftz file."""
    if not isinstance(examples.inputs, Texts) or examples.targets.task not in ("single-label", "multi-label"):
        raise SettingError(
            "A fastText file gives labels to single texts, so it cannot hold this task. "
            "Use --out NAME.safetensors, or of several text columns name one with --text."
        )
    require_learnable(examples)
    suited = _suited_arguments(examples, examples.inputs).replace(seed=run.seed, thread=run.threads)
    arguments = suited.assign(settings)
    for name, value in arguments.settings().items():
        if (name in _FIXED or name.startswith("autotune")) and value != getattr(suited, name):
            raise SettingError(f"--set {name} does not apply here. Use `shallows fasttext supervised` for it.")

    with reporting_failure("the temporary folder"), TemporaryDirectory(prefix="shallows-") as folder:
        lines, names = Path(folder) / "training.txt", _label_names(examples.targets.labels)
        arguments = arguments.replace(input=lines)
        # With each word once in a line, minCount counts rows.
        _write_lines(lines, examples, examples.inputs, names, lambda text: b" ".join(set(text.split())))
        corpus = TrainingFile.of(arguments)
        _write_lines(lines, examples, examples.inputs, names, bytes)
        weights = train(arguments, corpus, run)
        if small:
            weights = quantise(weights, arguments, run)
    return replace(as_model(weights, examples.source), columns=examples.columns)


def _suited_arguments(examples: Examples, texts: Texts) -> Arguments:
    """Subwords make up for the lower-casing and the splitting of punctuation that fastText leaves to its caller."""
    sample = texts.take(np.arange(0, len(texts), len(texts) // _SAMPLED_TEXTS + 1))
    data = [text.encode() for text in sample.array.to_pylist()]
    words = max(sum(len(text.split()) for text in data), 1)
    if sum(map(len, data)) > _UNSPACED_WORD_BYTES * words:
        shortest, longest = 1, 3
    else:
        shortest, longest = (0, 0) if words > _LONG_TEXT_WORDS * len(data) else (3, 5)
    few_labels = len(examples.targets.labels) <= 16
    text_bytes = int(texts.offsets[-1] - texts.offsets[0])
    return Arguments(
        dim=16 if few_labels else 64,
        epoch=min(max(round(250_000 / len(texts)), 5 if few_labels else 15), 100),
        lr=0.5,
        wordNgrams=2,
        minn=shortest,
        maxn=longest,
        minCount=_LEAST_ROWS,
        bucket=min(max(text_bytes // 2, 10_000), 2_000_000),
        loss="softmax" if examples.targets.exclusive else "ova",
        cutoff=100_000,
        retrain=True,
        qnorm=True,
    )


def _label_names(labels: Sequence[Label]) -> list[bytes]:
    """fastText ends a label at white space, so underscores take its place."""
    named: dict[str, Label] = {}
    for label in labels:
        name = re.sub(r"[\s\0]+", "_", str(label).removeprefix(LABEL_PREFIX))
        if name in named:
            raise DataError(f"The labels {named[name]!r} and {label!r} would both be {name!r} in fastText. Rename one.")
        named[name] = label
    if changed := [(name, label) for name, label in named.items() if name != str(label)]:
        log.info(f"fastText's labels hold no white space, so {changed[0][1]!r} becomes {changed[0][0]!r}.")
    return [(LABEL_PREFIX + name).encode() for name in named]


def _write_lines(
    path: Path, examples: Examples, texts: Texts, names: list[bytes], prepare: Callable[[bytes], bytes]
) -> None:
    data, offsets, targets = texts.data, texts.offsets.tolist(), examples.targets
    with path.open("wb") as file:
        for row, answer in enumerate(targets.values):
            labels = [names[place] for place in ([answer] if targets.exclusive else np.flatnonzero(answer))]
            text = data[offsets[row] : offsets[row + 1]].tobytes().translate(_TO_SPACES)
            if LABEL_PREFIX.encode() in text:
                text = _LABEL_IN_TEXT.sub(b"", text)
            file.write(b" ".join([*labels, prepare(text)]) + b"\n")
