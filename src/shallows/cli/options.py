"""The options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from shallows.data.loading import Reading

Data = Annotated[str, Argument(metavar="DATA", help="A labelled file, or a folder with a subfolder for each class.")]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="A saved model: ours, or fastText's .bin or .ftz.")]
Dev = Annotated[str | None, Option(metavar="FILE", help="Development data, to validate and stop early on.")]
Test = Annotated[str | None, Option(metavar="FILE", help="Test data. Default: a stratified 20% of DATA.")]
Text = Annotated[list[str] | None, Option(metavar="COLUMN", help="The text column; twice for pairs.")]
Label = Annotated[list[str] | None, Option(metavar="COLUMN", help="The label column; repeat it for 0/1 columns.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Rows with the same value here are never split.")]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="How much each row counts in training.")]
TaskName = Annotated[
    str | None,
    Option("--task", metavar="TASK", help="single-label, multi-label, regression, pair, ranking or tagging."),
]
Metric = Annotated[str | None, Option(metavar="NAME", help="What validation maximises, such as macro_f1.")]
Precision = Annotated[float | None, Option(metavar="P", help="Abstain so that this share of answers is right.")]
Vectors = Annotated[str | None, Option(metavar="SOURCE", help="Pretrained vectors: a file, folder or name; or none.")]
Device = Annotated[str | None, Option(metavar="NAME", help="For the PyTorch presets. Default: cuda if present.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds every random choice.")]
Threads = Annotated[int | None, Option(metavar="N", help="Default: every core.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The file's encoding. Default: detected.")]
Delimiter = Annotated[str | None, Option(metavar="CHAR", help="What separates fields. Default: detected.")]
Quoting = Annotated[str | None, Option(metavar="MODE", help="quoted or none. Default: detected.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether a row names the columns.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Hide progress and notices; warnings still show.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def reading_from(arguments: dict[str, Any]) -> "Reading":
    """How to read data, from whichever of the shared options a command has; pass its `locals()`."""
    from shallows.base.tasks import Columns
    from shallows.data.loading import Reading
    from shallows.data.tables import ReadOptions

    given = arguments.get
    columns = Columns(tuple(given("text") or ()), tuple(given("label") or ()), given("group"), given("weight"))
    options = ReadOptions(given("encoding"), given("delimiter"), given("quoting"), given("header"))
    return Reading(columns, given("task"), options)
