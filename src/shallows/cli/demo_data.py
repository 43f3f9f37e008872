"""A real labelled data set that every Python has: its standard library's docstrings, by package."""

import ast
import csv
import io
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shallows.base.errors import DataError

# Those with the most docstrings. Some systems leave out tkinter.
_PACKAGES = (
    "asyncio",
    "email",
    "http",
    "importlib",
    "logging",
    "multiprocessing",
    "tkinter",
    "unittest",
    "urllib",
    "xml",
)
_FEWEST_WORDS = 4
_FEWEST_TEXTS = 20
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def docstrings_csv(library: Path | None = None) -> str:
    """Columns `text` and `label`. The source is parsed, never imported."""
    library = library or Path(sysconfig.get_path("stdlib"))
    found = {package: dict.fromkeys(_docstrings(library / package)) for package in _PACKAGES}
    labelled = {package: texts for package, texts in found.items() if len(texts) >= _FEWEST_TEXTS}
    if len(labelled) < 2:
        raise DataError(f"{library}: this Python came without its source. Try `shallows compare` on a file of yours.")
    sheet = io.StringIO()
    rows = [(text, package) for package, texts in labelled.items() for text in texts]
    csv.writer(sheet, lineterminator="\n").writerows([("text", "label"), *rows])
    return sheet.getvalue()


def _docstrings(package: Path) -> Iterator[str]:
    for path in sorted(package.rglob("*.py")):
        if "test" in path.relative_to(package).parts:
            continue
        with suppress(OSError, SyntaxError, ValueError):
            for node in ast.walk(ast.parse(path.read_bytes())):
                words = (ast.get_docstring(node) or "").split() if isinstance(node, _DOCUMENTED) else []
                # One that opens with a sign would be a formula in a spreadsheet.
                if len(words) >= _FEWEST_WORDS and words[0][0].isalnum():
                    yield " ".join(words)
