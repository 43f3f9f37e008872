import re
import shlex
import subprocess
import sys

import click
import pytest
from support import write_tickets

from shallows.cli.app import build_app

COMMANDS = build_app().commands


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"fasttext"}))
def test_help_lists_every_option_once(cli, name):
    listed = re.findall(r"^  (?:-q, )?(--[\w-]+)", cli(name, "--help").out, re.MULTILINE)
    flags = [own.opts[0] for own in COMMANDS[name].params if own.opts[0].startswith("--")]
    assert sorted(listed) == sorted([*flags, "--help"])


def test_the_common_options_come_first(cli):
    page = cli("compare", "--help").out.partition("Arguments:")[2]
    landmarks = "Options:", "--budget", "Columns:", "--label", "File format:", "--delimiter"
    assert sorted(landmarks, key=page.index) == list(landmarks)


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"fasttext"}))
def test_each_option_is_described(name):
    command = build_app([name]).commands[name]
    page = command.get_help(click.Context(command, terminal_width=10_000, max_content_width=10_000))
    rows = re.findall(r"^  (?:-|[A-Z[]+\b)(?:.*\n {20,})?.*", page.partition("Example")[2], re.MULTILINE)
    assert len(rows) == len(command.params) + 1  # With --help.
    assert [row for row in rows if not re.search(r"  +[A-Z.].*? .*\.", row[2:])] == []
    assert "`" not in page


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"demo", "serve", "fasttext"}))
def test_its_examples_run(cli, name):
    write_tickets()
    examples = re.findall(r"^    shallows (.+)", cli(name, "--help").out, re.MULTILINE)
    assert examples
    quickly = ["--trials", "1", "--vectors", "none"] if name == "compare" else []
    for example in examples:
        result = cli(*shlex.split(example), *quickly)
        assert result.code == 0, result.err


def test_no_summary_is_cut_short(cli):
    assert "..." not in cli("--help").out.partition("Commands:")[2]


def test_help_waits_for_no_large_library():
    script = "import sys; from shallows.cli import main\ntry: main()\nfinally: assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script, "train", "--help"], capture_output=True).returncode == 0
