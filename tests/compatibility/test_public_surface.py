"""Programs written against a release keep working. Lines may join `surface.txt`; none may leave or change.

After adding to the public surface on purpose, add the new lines with
`PYTHONPATH=tests python tests/compatibility/test_public_surface.py`.
"""

import dataclasses
import inspect
import re
from pathlib import Path
from types import MethodDescriptorType

from public_names import BUILT_BY_THE_PACKAGE, public_objects

import shallows
from shallows.cli.app import build_app
from shallows.models.recipes import presets
from shallows.models.recipes.base import Recipe

LISTING = Path(__file__).with_name("surface.txt")


def arguments(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self" and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            position = f" at {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
            yield f"{name}({parameter.name}){position}{' required' if parameter.default is parameter.empty else ''}"


def lines_of(name, value):
    if inspect.isfunction(value) or isinstance(value, MethodDescriptorType):
        return arguments(name, value)
    if not inspect.isclass(value) or issubclass(value, Exception) or value.__name__ in BUILT_BY_THE_PACKAGE:
        return [name]
    if issubclass(value, Recipe):
        return [name, *(f"{name}({field.name})" for field in dataclasses.fields(value))]
    return arguments(name, value.__init__)


def routes():
    from shallows.scoring.serve.app import build_app as build_server
    from shallows.scoring.serve.service import Limits, Service

    model = shallows.Classifier("majority").fit(["a", "b"], ["a", "b"]).model_
    schema = build_server(Service(model, 1), Limits(max_body=1, max_batch=1), None).openapi()
    for path, methods in schema["paths"].items():
        for method, route in methods.items():
            yield f"{method.upper()} {path}"
            body = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            yield from (f"{method.upper()} {path} {field}" for field in body.get("properties", ()))


def surface():
    lines = {f"preset {name}" for name in presets()} | set(routes())
    for name, value in public_objects().items():
        lines.update(lines_of(name, value))
    for name, command in build_app().commands.items():
        lines.add(f"$ {name}")
        for parameter in command.params:
            flags = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-")]
            lines.update(f"$ {name} {flag}{' required' if parameter.required else ''}" for flag in flags)
    return lines


def test_the_public_surface_is_the_listed_one():
    listed, found = set(LISTING.read_text().splitlines()), surface()
    assert sorted(listed - found) == [], "These were released, and must keep working."
    assert sorted(found - listed) == [], "These would be public for ever. If that is meant, add them to the listing."


def test_all_of_it_is_in_the_manual():
    """Arguments that go by position need not be named, and fastText's own names are left to its manual."""
    manual = "\n".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))
    ours = [line for line in LISTING.read_text().splitlines() if not re.search(r"^shallows\.fasttext| at \d", line)]
    names = {re.findall(r"\w[\w-]*", line.removesuffix(" required"))[-1] for line in ours}
    assert sorted(names - set(re.findall(r"\w[\w-]*", code))) == []


if __name__ == "__main__":
    LISTING.write_text("".join(f"{line}\n" for line in sorted(surface() | set(LISTING.read_text().splitlines()))))
