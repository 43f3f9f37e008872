from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from support import topics

from shallows.base import wording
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
        said = verdict(replace(findings, comparison=comparison), entries[saved])
        return " ".join([*said.paragraphs, *said.steps])

    return say


def test_it_opens_with_the_saved_model_and_prices_the_best(words):
    said = words(CLEARLY_BEHIND, saved="cheap")
    assert said.startswith("The chosen model, cheap, is right on") and "It reads 1,000 texts a second" in said
    assert "dear scored best on validation (--save best)" in said and "dear takes 10 times as long" in said
    assert "3.0 points ahead of cheap, a clear difference." in said


def test_a_faster_model_that_is_tied_can_be_asked_for(words):
    said = words(UNCLEAR, tied=True)
    assert "faster ones is cheap (--save fastest)" in said and "cheap predicts 10 times as fast" in said
    assert "1.0 points behind dear, which could be chance." in said and "--save" not in words(CLEARLY_BEHIND)


def test_a_loser_on_validation_that_wins_on_test_is_named_but_not_chosen(words):
    said = words(CLEARLY_AHEAD)
    assert said.startswith("The chosen model, dear") and "clearly favour cheap over dear" in said


def test_a_lower_loss_is_ahead(words):
    assert "0.030 ahead" in words(CLEARLY_BEHIND, "log_loss")


def test_failing_to_beat_the_baseline_is_said(words):
    assert "does not clearly beat" in words(UNCLEAR, name="majority")
    assert "does not clearly beat" not in words(CLEARLY_BEHIND, name="majority")


@pytest.mark.parametrize(("rows", "doubt"), [(60, "So small a test"), (300, "94.0–100.0")])
def test_an_interval_that_resampling_cannot_give_is_doubted(compare, words, rows, doubt):
    board = compare(pa.table(dict(zip(("text", "label"), topics(rows), strict=True))), models="bow")
    assert doubt in " ".join(board.results["verdict"]) and doubt not in words(UNCLEAR)


def test_tuning_for_rare_labels_is_advised_only_where_they_suffer(compare):
    texts, labels = topics(600)
    guessed = ["rare" if row % 40 == 0 else label for row, label in enumerate(labels)]
    marked = [f"odd {row} unusual" if guessed[row] == "rare" else text for row, text in enumerate(texts)]

    def is_advised(texts, **options):
        board = compare(pa.table({"text": texts, "label": guessed}), models="bow", **options)
        return "--metric macro_f1" in " ".join(board.results["next_steps"])

    assert is_advised(texts) and not is_advised(texts, metric="accuracy") and not is_advised(marked)


def test_a_board_in_python_speaks_of_the_model_that_was_asked_for(board):
    findings = replace(board._findings, save="bow")
    assert all("The chosen model, bow," in shown(type(board)(findings)) for shown in (repr, type(board)._repr_html_))


def test_a_difference_reads_as_zero_only_if_it_is():
    assert wording.span("accuracy", (0.0001, 0.0004), "+") == "+0.01 to +0.04"
    assert wording.span("accuracy", (-0.2, 0), "+") == "-20.0 to 0.0"
    assert wording.span("pearson", (-1e-7, 0), "+") == "no difference"
    assert (wording.gap("accuracy", -0.0002), wording.gap("rmse", 3e-7)) == ("0.02 points", "3e-07")
