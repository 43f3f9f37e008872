"""fastText's functions, in the module where its users look for them."""

from typing import Any, NoReturn

from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.fasttext.model import _FastText, loss_name, model_name
from shallows.fasttext.reading import TOKEN
from shallows.fasttext.training.arguments import Arguments
from shallows.fasttext.vectors import as_bytes
from shallows.fasttext.weights import END_OF_LINE

__all__ = ["BOW", "EOS", "EOW", "_FastText", "load_model", "loss_name", "model_name", "tokenize", "train_supervised"]

EOS, BOW, EOW = "</s>", "<", ">"

_POSITIONAL = """input lr dim ws epoch minCount minCountLabel minn maxn neg wordNgrams loss bucket thread lrUpdateRate t
    label verbose pretrainedVectors seed autotuneValidationFile autotuneMetric autotunePredictions autotuneDuration
    autotuneModelSize""".split()  # noqa: SIM905
_ALIASES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}


def load_model(path: StrPath) -> _FastText:
    """Open a `.bin` or `.ftz` file."""
    return _FastText(path)


def tokenize(text: str) -> list[str]:
    """Split at ASCII white space and NUL. Each newline becomes the token `EOS`."""
    tokens = TOKEN.findall(as_bytes(text).replace(b"\n", b" %s " % END_OF_LINE))
    return [token.decode(errors="surrogateescape") for token in tokens]


def train_supervised(*positional: Any, **named: Any) -> _FastText:
    """Train a classifier on the file `input`, whose lines hold labels such as `__label__spam` and text.

    The arguments, in order, and their defaults are fastText's: input, lr=0.1, dim=100, ws=5, epoch=5, minCount=1,
    minCountLabel=0, minn=0, maxn=0, neg=5, wordNgrams=1, loss="softmax" (or "hs", "ns", "ova"), bucket=2000000,
    thread, lrUpdateRate=100, t=0.0001, label="__label__", verbose=2, pretrainedVectors="", seed=0,
    autotuneValidationFile="", autotuneMetric="f1", autotunePredictions=1, autotuneDuration=300, autotuneModelSize="".
    """
    if len(positional) > len(_POSITIONAL):
        raise TypeError(f"train_supervised takes at most {len(_POSITIONAL)} positional arguments")
    given = dict(zip(_POSITIONAL, positional, strict=False))
    for spelling, value in named.items():
        name = _ALIASES.get(spelling, spelling)
        if name not in _POSITIONAL:
            raise TypeError(f"unexpected keyword argument {spelling!r}")
        if name in given:
            raise TypeError(f"multiple values for argument {name!r}")
        given[name] = value
    return _train({name: value for name, value in given.items() if value is not None})


def _train(given: dict[str, Any]) -> _FastText:
    from shallows.fasttext.training.supervised import TrainingFile, train
    from shallows.training.run import Run

    arguments = Arguments().replace(**{name: _plain(name, value) for name, value in given.items()})
    if not arguments.input:
        raise SettingError("There is no input to train on. Give the path of a labelled text file.")
    if arguments.autotuneValidationFile:
        from shallows.fasttext.training.autotune import autotune

        return _FastText._of(*autotune(arguments, given))
    if arguments.autotuneModelSize:
        log.warning("autotuneModelSize is ignored without autotuneValidationFile. Give one, or quantize afterwards.")
    return _FastText._of(train(arguments, TrainingFile.of(arguments), Run(seed=arguments.seed)), arguments)


def _plain(name: str, value: Any) -> Any:
    if name == "loss":
        return "ova" if value == "one-vs-all" else getattr(value, "name", value)
    if name == "verbose" and isinstance(value, bool):
        return int(value)
    return str(value) if name == "autotuneModelSize" else value


def train_unsupervised(*positional: Any, **named: Any) -> NoReturn:
    raise SettingError(
        "shallows does not train word vectors (skipgram or cbow). Train them with fastText, then load them here."
    )


cbow = skipgram = train_unsupervised


def supervised(*positional: Any, **named: Any) -> NoReturn:
    raise SettingError("`supervised` is not supported any more. Use `train_supervised`.")
