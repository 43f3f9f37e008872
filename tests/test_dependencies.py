"""A library that only happens to be installed here would be missing, or too old, for a user."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [lines for name, lines in PROJECT["optional-dependencies"].items() if name not in ("test", "benchmark")]
LINES = [line for lines in (PROJECT["dependencies"], *EXTRAS) for line in lines]
DECLARED = {canonicalize_name(requirement.name): requirement.specifier for requirement in map(Requirement, LINES)}
# Jinja and FastAPI are each built on one of the first two. Whoever runs a datatrove pipeline has the last.
IMPLIED = {"markupsafe", "starlette", "datatrove"}
IMPORT = re.compile(r"^ *(?:from (\w+)\S* import |import (\w+))", re.MULTILINE)


def imported_packages():
    for path in (ROOT / "src").rglob("*.py"):
        for names in IMPORT.findall(path.read_text("utf-8")):
            yield "".join(names)


def test_every_imported_library_is_declared():
    standard = sys.stdlib_module_names | {"compression", "backports"}  # Python 3.14's zstd, and its backport.
    owners, libraries = packages_distributions(), set(imported_packages()) - standard - {"shallows"}
    names = {canonicalize_name(owners.get(library, [library])[0]) for library in libraries}
    assert names - DECLARED.keys() == IMPLIED


@pytest.mark.parametrize(("name", "untested"), [("ray", "2.62"), ("pydantic", "2.7")])
def test_versions_that_may_lack_what_we_use_are_ruled_out(name, untested):
    assert untested not in DECLARED[name]
