from dataclasses import replace

import pyarrow as pa
import pytest
from support import topics

from shallows.models.metrics import metric_for
from shallows.report.verdict import verdict

CLEARLY_BEHIND = {"difference": -0.03, "difference_interval": (-0.05, -0.01)}
CLEARLY_AHEAD = {"test": 1.0, "difference": 0.03, "difference_interval": (0.01, 0.05)}
UNCLEAR = {"difference": -0.01, "difference_interval": (-0.03, 0.01)}


@pytest.fixture
def words(board):
    """The verdict on a best model and one other, which is ten times as fast."""
    findings = board._findings

    def say(metric="accuracy", name="cheap", **figures):
        best = replace(findings.comparison.best, name="dear", texts_per_second=100.0)
        entries = best, replace(best, name=name, texts_per_second=1000.0, **figures)
        metric = metric_for(findings.comparison.train.targets, metric)
        comparison = replace(findings.comparison, entries=entries, metric=metric)
        return " ".join(verdict(replace(findings, comparison=comparison), best))

    return say


def test_a_tie_that_holds_on_the_test_rows(words):
    said = words(tied=True, **UNCLEAR)
    assert "cheap is the fastest model tied with dear on validation: 10 times as fast" in said
    assert "1.0 points behind, which could be chance." in said


def test_a_tie_that_the_test_rows_deny(words):
    assert "3.0 points behind, a clear difference, so the tie does not hold" in words(tied=True, **CLEARLY_BEHIND)


def test_a_loser_on_validation_that_wins_on_test_is_named_but_not_chosen(words):
    said = words(tied=False, **CLEARLY_AHEAD)
    assert said.startswith("dear is the best")
    assert "No faster model is tied" in said
    assert "clearly favour cheap" in said


def test_a_lower_loss_is_ahead(words):
    assert "0.030 ahead" in words("log_loss", tied=False, **CLEARLY_BEHIND)


def test_failing_to_beat_the_baseline_is_said(words):
    assert "does not clearly beat" in words(name="majority", tied=False, **UNCLEAR)
    assert "does not clearly beat" not in words(name="majority", tied=False, **CLEARLY_BEHIND)


@pytest.mark.parametrize(("rows", "doubt"), [(60, "so few rows"), (300, "94.0–100.0")])
def test_an_interval_that_resampling_cannot_give_is_doubted(compare, words, rows, doubt):
    board = compare(pa.table(dict(zip(("text", "label"), topics(rows), strict=True))), models="bow")
    assert doubt in board.results["verdict"][1] and doubt not in words()
