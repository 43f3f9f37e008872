"""The keywords that several functions share, which are also the commands' options. Importing this is cheap.

The string below a keyword describes it for editors and `help()`. `--help` shows its first paragraph.
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar, get_args

from shallows.base.docstrings import Parameter, described_fields, with_section
from shallows.base.files import StrPath

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# A number for every label, "LABEL=NUMBER" for one, a list of those, or a mapping from label to number.
Shares = float | str | Sequence[float | str] | Mapping[Any, float]


class TextOptions(TypedDict, total=False):
    """For whatever reads texts."""

    text: str | Sequence[str]
    """The column that holds the text. Several are read as one text, and exactly two also as a pair to compare.
    "doc.body" is the field body inside doc. By default, the column is found by its name or its content.
    """
    column: Mapping[str, str] | str | Sequence[str]
    """Where to find a column that the model knows by another name. "body=message" reads the model's body from the
    column message, and "body=" leaves it empty.

    A dict such as {"body": "message"} does the same.
    """
    format: str | None
    """The files' format: csv, jsonl, json, parquet, workbook, fasttext, label-first, conll, conllu, text or folder.
    By default, the extension or the content decides.
    """
    encoding: str | None
    """The files' text encoding, such as cp1252. By default it is detected."""
    delimiter: str | None
    """The character between the fields of a CSV file. By default it is detected."""
    quoting: Literal["quoted", "backslash", "single", "single-backslash", "none"] | None
    """How a CSV file quotes its fields: "quoted" (in double quotes), "backslash" (which also escapes them), "single",
    "single-backslash", or "none" (quotes are part of the text). By default it is detected.
    """
    header: bool | None
    """Whether a table's first row names its columns. By default it is detected."""
    threads: int | None
    """How many threads to use. By default, one for each core."""
    device: str | None
    """Where PyTorch runs a deep model, such as cpu or cuda:1. By default, on a GPU if there is one.

    A `Model` that is already open stays where it is.
    """


class LabelOptions(TextOptions, total=False):
    """For whatever reads their labels too."""

    label: str | Sequence[str]
    """The column that holds the label, or several that hold a row's labels. By default, it is found by its name or
    its content.
    """
    group: str | None
    """A column, such as a customer's id, whose rows belong together and stay on one side of every split. For ranking,
    it names the query.
    """
    label_cells: Literal["names", "scores"] | None
    """What several label columns hold: "names" of labels, or "scores", such as 0 and 1, for the label that each column
    is named after.
    """
    label_separator: str | None
    """What separates several labels in one cell, such as ";"."""
    exact_labels: bool | None
    """Keep labels apart that differ only in spelling, such as Spam and spam."""
    merge_labels: bool | None
    """Treat such spellings as one label, even where both are common."""
    verdict: str | None
    """A column that says whether to use each row. Only rows with accept, approved, yes, true or 1 there are used."""
    merge_splits: bool | None
    """Read the files of a folder or a pattern as one table, even if they are named as splits, such as train and test.
    """
    positive: str | float | None
    """Of two labels, the one that you are looking for. By default the names decide, as with yes and no, or else it is
    the rarer.
    """


class TrainingOptions(LabelOptions, total=False):
    """For whatever learns from them."""

    one_document: bool | None
    """Read two `text` columns as a title and its body, and not as a pair to compare."""
    time: str | None
    """A column of dates. The latest rows are then held out, in place of random ones."""
    time_format: str | None
    """How those dates are written: dmy, mdy, ymd, unix, number, or a pattern such as %d/%m/%Y. By default it is
    detected.
    """
    feature: str | Sequence[str]
    """A column to learn from beside the text. It holds a category, a number or a list of tags."""
    weight: str | None
    """A column that says how much each row counts in training."""
    task: str | None
    """What to predict: single-label, multi-label, regression, pair, ranking or tagging. By default the labels decide.
    """
    metric: str | None
    """The score by which settings and models are chosen, such as macro_f1. By default it is the task's usual one,
    which for single labels is accuracy.
    """
    vectors: StrPath | None
    """Pretrained word vectors: a file, a folder or a Hugging Face name. "none" uses none, and downloads nothing. With
    the default, "auto", each model has its usual ones.

    None is the same as "none".
    """
    seed: int
    """The seed of every random choice. The default is 0."""


class TeachingOptions(TrainingOptions, total=False):
    """For whatever also learns from rows without a label, and from corrected ones."""

    unlabelled: Any
    """Rows without a label, for a `teacher` to label and the model to learn from."""
    descriptions: Any
    """A file of the labels and what they mean. With it, no row of the data needs a label.

    A frame, a dict from label to description, or a list of labels will do too.
    """
    descriptions_header: bool | None
    """Whether the first line of `descriptions` is a heading. By default it is detected."""
    teacher: Any
    """What labels the rows that have no label: "default" or "multilingual" (a sentence encoder), "openai:NAME" (a
    language model), "finetuned", "self" (the model itself), or a saved model.

    It may also be a recipe, an object with `predict_proba`, or a function from a list of texts to their labels.
    """
    instructions: str | None
    """Words to add to the prompt of a language model that teaches."""
    max_asks: int | None
    """The most texts that a language model is asked about. The default is 2000."""
    corrections: Any
    """A suspects.csv in which you have filled in corrected_label. Those labels replace the data's."""


class CompareOptions(TeachingOptions, total=False):
    """All that `compare` takes. Its docstring describes these."""

    test: Any
    dev: Any
    models: str | Sequence[str] | None
    budget: float | None
    trials: int | None
    folds: int | None
    search: Literal["tpe", "random", "grid"]
    precision: Shares | None
    predictions: Mapping[str, Any] | None
    ray: str | None
    out_dir: StrPath | None
    save: str
    rejects: StrPath | None
    settings: Mapping[str, Any] | Sequence[str] | None


# Any other shared keyword defaults to None. With "auto", each recipe keeps its own vectors; None turns them off.
DEFAULTS: dict[str, Any] = {"search": "tpe", "save": "recommended", "seed": 0, "max_asks": 2000, "vectors": "auto"}


def described_keywords() -> dict[str, Parameter]:
    groups = TextOptions, LabelOptions, TrainingOptions, TeachingOptions
    return {name: own for group in groups for name, own in described_fields(__name__, group.__name__).items()}


def spelled_out(function: Callable[..., Any]) -> inspect.Signature:
    """The function's signature, with a keyword for each key of its `**options: Unpack[...]`."""
    signature = inspect.signature(function)
    parameters = {name: own for name, own in signature.parameters.items() if own.kind is not own.VAR_KEYWORD}
    if shared := signature.parameters.get("options"):
        for name in get_args(shared.annotation)[0].__annotations__:
            parameters.setdefault(name, inspect.Parameter(name, shared.KEYWORD_ONLY, default=DEFAULTS.get(name)))
    return signature.replace(parameters=list(parameters.values()))


def checking_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`help` describes the shared keywords with their defaults, and a misspelt one is an error."""
    signature = spelled_out(function)
    shared = signature.parameters.keys() - inspect.signature(function).parameters.keys()

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        signature.bind(*arguments, **keywords)
        for name in shared & keywords.keys():
            if _says_nothing(name, keywords[name]):
                del keywords[name]
        return function(*arguments, **keywords)

    # With their annotations, forty parameters make a line that nobody can read. The docstring gives the types.
    plain = [own.replace(annotation=own.empty) for own in signature.parameters.values()]
    checked.__signature__ = signature.replace(parameters=plain)  # type: ignore[attr-defined]
    described = [_with_default(own) for name, own in described_keywords().items() if name in shared]
    checked.__doc__ = with_section(function.__doc__, "Other Parameters", described)
    return checked


def _with_default(keyword: Parameter) -> Parameter:
    kind = keyword.type.removesuffix(" | None").replace("StrPath", "path").replace(" | ", " or ")
    default = f"default {DEFAULTS[keyword.name]!r}" if keyword.name in DEFAULTS else "optional"
    return keyword._replace(type=f"{kind}, {default}")


def _says_nothing(name: str, value: Any) -> bool:
    return value == DEFAULTS[name] if name == "vectors" else value is None


def without_defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    """An option at its default means the same whether it is named or not."""
    return {name: value for name, value in options.items() if name not in DEFAULTS or value != DEFAULTS[name]}


def names_in(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def presets_in(given: str | Sequence[str] | None) -> Sequence[str] | None:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else given


def vectors_in(options: TrainingOptions) -> str | None:
    given = options.get("vectors", "auto")
    if given is None or given == "none":
        return None
    return "default" if given == "auto" else os.fspath(given)
