import re

import pytest

from shallows.cli.app import build_app

COMMANDS = build_app().commands


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"fasttext"}))
def test_help_lists_every_option_once(cli, name):
    listed = re.findall(r"^  (?:-q, )?(--[\w-]+)", cli(name, "--help").out, re.MULTILINE)
    flags = [own.opts[0] for own in COMMANDS[name].params if own.opts[0].startswith("--")]
    assert sorted(listed) == sorted([*flags, "--help"])


def test_the_common_options_come_first(cli):
    page = cli("compare", "--help").out
    landmarks = "Options:", "--budget", "Columns:", "--label", "File format:", "--delimiter"
    assert sorted(landmarks, key=page.index) == list(landmarks)
