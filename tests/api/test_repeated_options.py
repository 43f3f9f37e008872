import pytest

from shallows.cli.app import build_app

COMMANDS = build_app().commands


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"fasttext"}))
def test_no_option_loses_a_value(cli, monkeypatch, name):
    monkeypatch.setattr("shallows.cli.app.build_app", lambda names: COMMANDS[name].main)
    options = [own for own in COMMANDS[name].params if own.opts[0].startswith("-") and not own.is_flag]
    for flag in [own.opts[0] for own in options if not own.multiple]:
        result = cli(flag, 1, f"{flag}=2")
        assert (result.code, flag in result.err, "more than once" in result.err) == (2, True, True)


def test_opposite_flags_and_settings_are_refused_and_a_switch_may_repeat(cli, topics_csv):
    train = "train", topics_csv, "--out", "model"
    assert "more than once" in cli(*train, "--header", "--no-header").err
    assert "ngrams twice" in cli(*train, "--set", "ngrams=1", "--set", "ngrams=2").err
    assert cli(*train, "-q", "-q").code == 0
