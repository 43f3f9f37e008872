"""fastText's command line. A verb's parameters are its positional arguments."""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from shallows.base.errors import SettingError
from shallows.base.files import replacing, require_writable
from shallows.base.progress import log
from shallows.fasttext.FastText import _train, load_model, train_unsupervised
from shallows.fasttext.meter import Meter
from shallows.fasttext.printing import emit, vector_lines
from shallows.fasttext.reading import PackedLines, file_lines, stream_lines
from shallows.fasttext.training.arguments import LOADED_RATE, Arguments
from shallows.fasttext.vectors import as_bytes

_DEFAULTS = {"output": "", "saveOutput": False, **Arguments().settings()}
_SPELLINGS = {
    "autotuneValidationFile": "autotune-validation",
    "autotuneMetric": "autotune-metric",
    "autotunePredictions": "autotune-predictions",
    "autotuneDuration": "autotune-duration",
    "autotuneModelSize": "autotune-modelsize",
}
_NAMES = {f"-{_SPELLINGS.get(name, name)}": name for name in _DEFAULTS}
_QUANTISING = {"input", "qout", "cutoff", "retrain", "epoch", "lr", "thread", "dsub", "qnorm"}
_RETRAINING = {"lr": LOADED_RATE, "epoch": _DEFAULTS["epoch"]}  # Whatever the model was trained with.
_WORDS_AT_ONCE = 4096
_RAW = "surrogateescape"  # Words come out as the bytes that went in.
_ROWS_AT_ONCE = 4096


def supervised(flags: list[str]) -> None:
    given = _parse("supervised", flags)
    output, save_output = given.pop("output"), given.pop("saveOutput", False)
    model = _train(given)
    limited = given.get("autotuneValidationFile") and given.get("autotuneModelSize")
    model.save_model(f"{output}.{'ftz' if limited else 'bin'}")
    dictionary, dim = model._weights.dictionary, model.get_dimension()
    with replacing(f"{output}.vec") as file:
        file.write(b"%d %d\n" % (dictionary.words, dim))
        for first in range(0, dictionary.words, _WORDS_AT_ONCE):
            words = dictionary.entries(first, min(first + _WORDS_AT_ONCE, dictionary.words))
            file.write(vector_lines(model._encoder.word_vectors(words), words))
    if save_output:
        with replacing(f"{output}.output") as file:
            file.write(b"%d %d\n" % (dictionary.labels, dim))
            file.write(vector_lines(model.get_output_matrix(), dictionary.entries(dictionary.words)))


def quantize(flags: list[str]) -> None:
    given = _RETRAINING | _parse("quantize", flags)
    model = load_model(f"{given['output']}.bin")
    model._hold(model._weights, Arguments().replace(**{name: given[name] for name in given.keys() & {"label", "seed"}}))
    if not given.get("retrain") and not Path(given["input"]).is_file():
        del given["input"]  # fastText demands the flag, yet reads the file only to retrain.
    model.quantize(**{name: given[name] for name in given.keys() & _QUANTISING})
    model.save_model(f"{given['output']}.ftz")


def _parse(verb: str, flags: list[str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    remaining = iter(flags)
    for flag in remaining:
        if flag not in _NAMES:
            raise _usage(verb, "" if flag in ("-h", "--help") else f"Unknown argument: {flag}\n")
        name = _NAMES[flag]
        kind = type(_DEFAULTS[name])
        try:
            value = True if kind is bool else kind(next(remaining))
        except (StopIteration, ValueError):
            wanted = {int: "a whole number", float: "a number"}.get(kind, "a value")
            raise SettingError(f"{flag} needs {wanted} after it.") from None
        if name in given and given[name] != value:
            raise SettingError(f"{flag} is given more than once, and it takes one value. Give it once.")
        given[name] = value
    if not given.get("input") or not given.get("output"):
        raise _usage(verb, "Empty input or output path.\n")
    require_writable(Path(given["output"]).parent)
    if given.get("verbose", 2) < 1:
        log.setLevel("WARNING")
    return given


def _usage(verb: str, problem: str) -> SettingError:
    defaults = _DEFAULTS | _RETRAINING if verb == "quantize" else _DEFAULTS
    optional = [
        f"  {flag:<24}{'' if defaults[name] is False else f'[{defaults[name]}]'}".rstrip()
        for flag, name in _NAMES.items()
        if name not in ("input", "output")
    ]
    usage = f"usage: shallows fasttext {verb} -input FILE -output PREFIX, and any of these [with their defaults]:"
    return SettingError("\n".join([problem + usage, *optional]))


def _blocks(data: str) -> Iterator[PackedLines]:
    return stream_lines(sys.stdin.buffer) if data == "-" else file_lines(data)  # type: ignore[arg-type]


def _typed_words() -> Iterator[str]:
    return (word.decode(errors=_RAW) for line in sys.stdin.buffer for word in line.split())


def _print_totals(meter: Meter, k: int, number: bytes) -> None:
    precision, recall = (number % meter.summary()[name] for name in ("precision", "recall"))
    emit(b"N\t%d\nP@%d\t%s\nR@%d\t%s\n" % (meter.examples, k, precision, k, recall))


def test(model: str, data: str, k: int = 1, threshold: float = 0.0) -> None:
    _print_totals(Meter(load_model(model)._ranker, _blocks(data), k, threshold), k, b"%.3g")


def test_label(model: str, data: str, k: int = 1, threshold: float = 0.0) -> None:
    loaded = load_model(model)
    meter = Meter(loaded._ranker, _blocks(data), k, threshold)
    for place, label in enumerate(loaded.get_labels(on_unicode_error=_RAW)):
        precision, recall, f1 = (
            b"--------" if math.isnan(x) else b"%.6f" % x for x in meter.summary_at(place).values()
        )
        emit(b"F1-Score : %s  Precision : %s  Recall : %s   %s\n" % (f1, precision, recall, as_bytes(label)))
    _print_totals(meter, k, b"%.3f")


def _predictor(with_scores: bool) -> Callable[..., None]:
    def predict(model: str, data: str, k: int = 1, threshold: float = 0.0) -> None:
        ranker = load_model(model)._ranker
        names = ranker.weights.dictionary.entries(ranker.weights.dictionary.words)
        for lines in _blocks(data):
            ids, scores, offsets = ranker.rank(lines, k, threshold).predicted
            items = [names[label] for label in ids.tolist()]
            if with_scores:
                items = [b"%s %g" % pair for pair in zip(items, scores.tolist(), strict=True)]
            emit(b"".join(b" ".join(items[start:stop]) + b"\n" for start, stop in pairwise(offsets.tolist())))

    return predict


def print_word_vectors(model: str) -> None:
    encoder = load_model(model)._encoder
    for lines in _blocks("-"):
        words = lines.data.tobytes().split()
        emit(vector_lines(encoder.word_vectors(words), words))


def print_sentence_vectors(model: str) -> None:
    loaded = load_model(model)
    if loaded._weights.supervised:
        for lines in _blocks("-"):
            emit(vector_lines(loaded._encoder.pool(lines)[0][:, :-1]))
        return
    for line in sys.stdin.buffer:
        emit(vector_lines(loaded.get_sentence_vector(line.decode(errors=_RAW).removesuffix("\n"))[None]))


def print_ngrams(model: str, word: str) -> None:
    loaded = load_model(model)
    pieces, _ = loaded.get_subwords(word, _RAW)
    emit(vector_lines(loaded._subword_vectors(word, pieces), list(map(as_bytes, pieces))))


def _print_neighbours(neighbours: list[tuple[float, str]], prompt: bytes) -> None:
    emit(b"".join(b"%s %g\n" % (as_bytes(word), cosine) for cosine, word in neighbours) + prompt)


def nn(model: str, k: int = 10) -> None:
    loaded, prompt = load_model(model), b"Query word? "
    emit(prompt)
    for word in _typed_words():
        _print_neighbours(loaded.get_nearest_neighbors(word, k, _RAW), prompt)


def analogies(model: str, k: int = 10) -> None:
    loaded, prompt, words = load_model(model), b"Query triplet (A - B + C)? ", _typed_words()
    emit(b"Loading model %s\n%s" % (as_bytes(model), prompt))
    for triplet in zip(words, words, words, strict=False):
        _print_neighbours(loaded.get_analogies(*triplet, k, _RAW), prompt)


def dump(model: str, option: str) -> None:
    weights = load_model(model)._weights
    dictionary = weights.dictionary
    if option == "args":
        mode = {"supervised": "sup", "skipgram": "sg", "cbow": "cbow"}[weights.header.model]
        loss = "one-vs-all" if weights.header.loss == "ova" else weights.header.loss
        values = vars(weights.header) | {"loss": loss, "model": mode, "t": f"{weights.header.t:g}"}
        emit("".join(f"{name} {value}\n" for name, value in values.items()).encode())
    elif option == "dict":
        kinds = [b"word"] * dictionary.words + [b"label"] * dictionary.labels
        entries = zip(dictionary.entries(), dictionary.counts.tolist(), kinds, strict=True)
        emit(b"%d\n" % len(kinds) + b"".join(b"%s %d %s\n" % entry for entry in entries))
    elif option in ("input", "output"):
        matrix = getattr(weights, option)
        emit(b"%d %d\n" % matrix.shape)
        layout = b" ".join([b"%g"] * matrix.shape[1]) + b"\n"
        for first in range(0, matrix.shape[0], _ROWS_AT_ONCE):
            emit(b"".join(layout % tuple(row) for row in matrix[first : first + _ROWS_AT_ONCE].tolist()))
    else:
        raise SettingError(f"Cannot dump {option!r}. Use args, dict, input or output.")


_WITH_FLAGS: dict[str, Callable[[list[str]], None]] = {"supervised": supervised, "quantize": quantize}
_POSITIONAL: dict[str, Callable[..., None]] = {
    "test": test,
    "test-label": test_label,
    "predict": _predictor(with_scores=False),
    "predict-prob": _predictor(with_scores=True),
    "print-word-vectors": print_word_vectors,
    "print-sentence-vectors": print_sentence_vectors,
    "print-ngrams": print_ngrams,
    "nn": nn,
    "analogies": analogies,
    "dump": dump,
}


def run(arguments: list[str]) -> None:
    verb, *rest = arguments or [""]
    if verb in ("skipgram", "cbow"):
        train_unsupervised()
    if verb in _WITH_FLAGS:
        _WITH_FLAGS[verb](rest)
    elif verb in _POSITIONAL:
        _POSITIONAL[verb](*_converted(verb, rest))
    else:
        raise SettingError(
            f"usage: shallows fasttext VERB, where VERB is one of: {', '.join(_WITH_FLAGS | _POSITIONAL)}."
        )


def _converted(verb: str, words: list[str]) -> list[Any]:
    signature = inspect.signature(_POSITIONAL[verb])
    try:
        return [signature.parameters[name].annotation(word) for name, word in signature.bind(*words).arguments.items()]
    except (TypeError, ValueError):
        names = [
            name.upper() if parameter.default is parameter.empty else f"[{name.upper()}={parameter.default:g}]"
            for name, parameter in signature.parameters.items()
        ]
        raise SettingError(f"usage: shallows fasttext {verb} {' '.join(names)}") from None
