"""A function's annotated parameters as Click's. Typer does the same, but takes as long to import as NumPy."""

import inspect
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

import click


class Argument(NamedTuple):
    metavar: str
    help: str | None = None


class Option:
    """Without `flags`, it is named after its parameter. `min` and `max` bound a whole number.

    Without `help`, an option or an argument is described by the Python function's docstring.
    """

    def __init__(
        self,
        *flags: str,
        metavar: str | None = None,
        help: str | None = None,
        min: int | None = None,
        max: int | None = None,
    ) -> None:
        self.flags, self.help, self.metavar = flags, help, metavar
        self.range = None if min is None and max is None else click.IntRange(min, max)


class DescribedArgument(click.Argument):
    description: str | None = None


def declared(parameter: inspect.Parameter) -> click.Parameter:
    """From `Annotated[TYPE, Option(...)]`. A list may be repeated, and a bool is a switch."""
    hint, form = get_args(parameter.annotation)
    kind = get_args(hint)[0] if get_origin(hint) in (Union, UnionType) else hint
    is_list, required = get_origin(kind) is list, parameter.default is parameter.empty
    kind = get_args(kind)[0] if is_list else kind
    settings: dict[str, Any] = {"required": required, "metavar": form.metavar}
    settings["type"] = click.Path(readable=False, path_type=Path) if kind is Path else kind
    if is_list:
        settings["callback"] = lambda context, own, values: list(values) or None
    elif not required:
        settings["default"] = parameter.default
    if isinstance(form, Argument):
        argument = DescribedArgument([parameter.name], nargs=-1 if is_list else 1, **settings)
        argument.description = form.help
        return argument
    settings |= {"is_flag": True} if kind is bool else {"type": form.range or settings["type"], "show_default": True}
    flags = form.flags or [f"--{parameter.name.replace('_', '-')}"]
    return click.Option([*flags, parameter.name], multiple=is_list, help=form.help, **settings)
