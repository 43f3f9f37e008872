"""fastText's functions, in the module where its users look for them."""

from inspect import Parameter, Signature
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

_OPTIONAL = """lr dim ws epoch minCount minCountLabel minn maxn neg wordNgrams loss bucket thread lrUpdateRate t
    label verbose pretrainedVectors seed autotuneValidationFile autotuneMetric autotunePredictions autotuneDuration
    autotuneModelSize""".split()  # noqa: SIM905
_SIGNATURE = Signature(
    [
        Parameter("input", Parameter.POSITIONAL_OR_KEYWORD),
        *(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=getattr(Arguments, name)) for name in _OPTIONAL),
    ]
)
_ALIASES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}


def load_model(path: StrPath) -> _FastText:
    """Open a model of fastText's.

    Parameters
    ----------
    path : path
        A .bin or .ftz file.

    Returns
    -------
    _FastText
        It has fastText's methods. For a `shallows.Model`, open the file with `shallows.load`.
    """
    return _FastText(path)


def tokenize(text: str) -> list[str]:
    """Split a text as fastText does: at ASCII white space and NUL.

    Parameters
    ----------
    text : str
        Each newline in it becomes the token `EOS`.

    Returns
    -------
    list of str
    """
    tokens = TOKEN.findall(as_bytes(text).replace(b"\n", b" %s " % END_OF_LINE))
    return [token.decode(errors="surrogateescape") for token in tokens]


def train_supervised(*positional: Any, **named: Any) -> _FastText:
    """Train a classifier as fastText does. The arguments, their order and their defaults are fastText's.

    Parameters
    ----------
    input : path
        The training file. Each line has one or more labels, such as `__label__spam`, and a text.
    lr : float, default 0.1
        The first learning rate, which then falls to zero.
    dim : int, default 100
        The width of the vectors.
    ws : int, default 5
        Saved in the file, but has no effect on a classifier.
    epoch : int, default 5
        Passes over the data.
    minCount : int, default 1
        How often a word must occur to be kept.
    minCountLabel : int, default 0
        How often a label must occur to be kept.
    minn : int, default 0
        The shortest character n-gram.
    maxn : int, default 0
        The longest character n-gram. 0 uses none.
    neg : int, default 5
        The wrong labels that are drawn for each line under the loss "ns".
    wordNgrams : int, default 1
        The most words in an n-gram.
    loss : str, default "softmax"
        "softmax", "hs" (hierarchical softmax), "ns" (negative sampling) or "ova" (one against all, for several labels).
    bucket : int, default 2000000
        The rows that word and character n-grams are hashed into.
    thread : int, default 0
        How many threads to use. 0 is one for each core. It does not change the result.
    lrUpdateRate : int, default 100
        Saved in the file, but has no effect here.
    t : float, default 0.0001
        Saved in the file, but has no effect on a classifier.
    label : str, default "__label__"
        The prefix that marks a label.
    verbose : int, default 2
        How much the command line prints. Python prints no progress.
    pretrainedVectors : path, default ""
        A .vec file of word vectors to start from, `dim` wide.
    seed : int, default 0
        The seed of every random choice.
    autotuneValidationFile : path, default ""
        Labelled lines on which to search for the best values of the arguments that you do not give.
    autotuneMetric : str, default "f1"
        What the search maximises: "f1", "precisionAtRecall:30" or "recallAtPrecision:30", each perhaps with ":LABEL".
    autotunePredictions : int, default 1
        How many labels are predicted for each line in the search.
    autotuneDuration : float, default 300
        The seconds that the search may take.
    autotuneModelSize : str, default ""
        The most that the search's model may take, such as "2M". It is quantised to fit.

    Returns
    -------
    _FastText

    Examples
    --------
    >>> from shallows import fasttext
    >>> model = fasttext.train_supervised("tickets.txt", dim=16, epoch=25, lr=0.5)
    >>> labels, scores = model.predict("where is my parcel")
    >>> labels
    ('__label__delivery',)
    >>> model.save_model("tickets.bin")
    >>> fasttext.load_model("tickets.bin").get_dimension()
    16
    """
    for alias in _ALIASES.keys() & named.keys():
        if _ALIASES[alias] in named:
            raise TypeError(f"multiple values for argument {_ALIASES[alias]!r}")
        named[_ALIASES[alias]] = named.pop(alias)
    given = _SIGNATURE.bind_partial(*positional, **named).arguments
    return _train({name: value for name, value in given.items() if value is not None})


# Autotune leaves alone whatever was given, even at its default, which an ordinary signature could not tell.
train_supervised.__signature__ = _SIGNATURE  # type: ignore[attr-defined]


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
    """Raise an error, since shallows does not train word vectors. `load_model` opens those that fastText trained."""
    raise SettingError(
        "shallows does not train word vectors (skipgram or cbow). Train them with fastText, then load them here."
    )


cbow = skipgram = train_unsupervised


def supervised(*positional: Any, **named: Any) -> NoReturn:
    """Raise an error, as fastText does. Use `train_supervised`."""
    raise SettingError("`supervised` is not supported any more. Use `train_supervised`.")
