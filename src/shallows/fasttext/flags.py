"""The verbs that take flags and write a model: `supervised` and `quantize`."""

from pathlib import Path
from typing import Any

from shallows.base.errors import SettingError
from shallows.base.files import replacing, require_writable
from shallows.base.progress import log
from shallows.fasttext.FastText import _train, load_model
from shallows.fasttext.printing import vector_lines
from shallows.fasttext.training.arguments import LOADED_RATE, Arguments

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
            given[name] = True if kind is bool else kind(next(remaining))
        except (StopIteration, ValueError):
            wanted = {int: "a whole number", float: "a number"}.get(kind, "a value")
            raise SettingError(f"{flag} needs {wanted} after it.") from None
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
