"""Self-contained HTML pages. Every value is escaped, so users' text stays text."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from shallows import __version__
from shallows.base.phrases import counted


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("shallows", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"version": __version__, "counted": counted}
    return environment


def render(template: str, **values: Any) -> str:
    """Fill a template, named by its path in the package. A page extends `report/templates/page.html`."""
    return _environment().get_template(template).render(values)
