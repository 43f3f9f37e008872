"""One text for each parameter, which editors, `help()` and `--help` all show.

A keyword that several functions or recipes share is a field of a class, and is described by the string below it.
Editors read that string from the source. Python discards it, so `help()` must get it from there too.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, NamedTuple

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\S+)(?: : (.*))?\n((?:(?:    .*)?\n)*)", re.MULTILINE)
_CLOSING_SECTIONS = re.compile(r"^(?=(?:See Also|Examples)\n---)|\Z", re.MULTILINE)


class Parameter(NamedTuple):
    """An entry in NumPy's style: `name : type`, and the text below it."""

    name: str
    type: str
    text: str


def parameters_in(docstring: str | None) -> dict[str, Parameter]:
    _, *headings_and_bodies = _HEADING.split(inspect.cleandoc(docstring or "") + "\n")
    sections = dict(zip(headings_and_bodies[::2], headings_and_bodies[1::2], strict=True))
    entries = _ENTRY.findall(sections.get("Parameters", "") + sections.get("Other Parameters", ""))
    return {name: Parameter(name, kind, textwrap.dedent(text).strip()) for name, kind, text in entries}


def with_section(docstring: str | None, heading: str, parameters: Iterable[Parameter]) -> str:
    entries = [f"{name} : {kind}\n{textwrap.indent(text, '    ')}" for name, kind, text in parameters]
    opening, closing = _CLOSING_SECTIONS.split(inspect.cleandoc(docstring or ""), maxsplit=1)
    section = "\n".join([heading, "-" * len(heading), *entries])
    return "\n\n".join([opening.strip(), section, closing]).strip()


def described_fields(module: str, class_name: str) -> dict[str, Parameter]:
    """Those that the class itself declares, each with its annotation as written."""
    definition = _definitions(module).get(class_name)
    fields = {}
    for statement, following in pairwise(definition.body if definition else ()):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(name), annotation=hint), ast.Expr(ast.Constant(str(text))):
                fields[name] = Parameter(name, ast.unparse(hint), inspect.cleandoc(text))
    return fields


def described_parameters(module: str, function_name: str) -> dict[str, Parameter]:
    """Those in a function's docstring, without the wait for importing it."""
    definition = _definitions(module).get(function_name)
    return parameters_in(definition and ast.get_docstring(definition))


@cache
def _definitions(module: str) -> dict[str, Any]:
    """Empty where there is no such module, or an application was bundled without its sources."""
    spec: Any = find_spec(module)
    source = spec and spec.loader.get_source(module)
    return {node.name: node for node in ast.parse(source or "").body if hasattr(node, "name")}
