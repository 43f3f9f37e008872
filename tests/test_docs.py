"""Every `python` and `sh` block of the manual runs, in order, unless the line above says why it cannot."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import posix_only, write_tickets

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RESULTS = sorted((ROOT / "benchmarks").glob("*.md")) + sorted((ROOT / "benchmarks" / "results").glob("*.md"))
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    return [(language, code) for excuse, language, code in BLOCK.findall(page.read_text()) if not excuse]


@posix_only
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tickets()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    namespace = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            run = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", code], env=environment, capture_output=True, text=True
            )
            assert run.returncode == 0, f"{code}\n{run.stderr}"


@pytest.mark.parametrize("page", PAGES + RESULTS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert [path for path, _ in links if not (page.parent / path).exists()] == []
    assert [name for path, name in links if name and name not in anchors(page.parent / (path or page.name))] == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
