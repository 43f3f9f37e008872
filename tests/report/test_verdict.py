from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from support import topics

from shallows.models.metrics import metric_for
from shallows.report.verdict import verdict

CLEARLY_BEHIND, CLEARLY_AHEAD, UNCLEAR = (-0.03, 0.02), (0.03, 0.02), (-0.01, 0.02)


@pytest.fixture
def words(board):
    """The verdict on a best model and one other, which is ten times as fast and differs by so much, give or take."""
    findings = board._findings

    def say(gap, metric="accuracy", name="cheap", tied=False, saved="dear"):
        best = replace(findings.comparison.best, name="dear", texts_per_second=100.0)
        resampled = best.resampled + gap[0] + np.linspace(-gap[1], gap[1], len(best.resampled))
        other = replace(best, name=name, texts_per_second=1000.0, tied=tied, test=best.test + gap[0])
        entries = {"dear": best, name: replace(other, resampled=resampled).against(best)}
        metric = metric_for(findings.comparison.train.targets, metric)
        comparison = replace(findings.comparison, entries=tuple(entries.values()), metric=metric)
        return " ".join(verdict(replace(findings, comparison=comparison), entries[saved]))

    return say


def test_it_opens_with_the_saved_model_and_prices_the_best(words):
    said = words(CLEARLY_BEHIND, saved="cheap")
    assert said.startswith("The model to save is cheap. Its accuracy is") and "cheap reads 1k texts a second" in said
    assert "dear, the best on validation (--save best), takes 10 times the time per text" in said
    assert "and the same size" in said
    assert "3.0 points ahead, a clear difference." in said


def test_a_faster_model_that_is_tied_can_be_asked_for(words):
    said = words(UNCLEAR, tied=True)
    assert "cheap, the best of the faster models (--save fastest), takes 0.1 times the time" in said
    assert "1.0 points behind, which could be chance." in said and "--save" not in words(CLEARLY_BEHIND)


def test_a_loser_on_validation_that_wins_on_test_is_named_but_not_chosen(words):
    said = words(CLEARLY_AHEAD)
    assert said.startswith("The model to save is dear") and "clearly favour cheap over dear" in said


def test_a_lower_loss_is_ahead(words):
    assert "0.030 ahead" in words(CLEARLY_BEHIND, "log_loss")


def test_failing_to_beat_the_baseline_is_said(words):
    assert "does not clearly beat" in words(UNCLEAR, name="majority")
    assert "does not clearly beat" not in words(CLEARLY_BEHIND, name="majority")


@pytest.mark.parametrize(("rows", "doubt"), [(60, "So few distinct rows"), (300, "94.0–100.0")])
def test_an_interval_that_resampling_cannot_give_is_doubted(compare, words, rows, doubt):
    board = compare(pa.table(dict(zip(("text", "label"), topics(rows), strict=True))), models="bow")
    assert doubt in board.results["verdict"][0] and doubt not in words(UNCLEAR)
