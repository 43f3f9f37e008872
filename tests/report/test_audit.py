import numpy as np
import pyarrow as pa
import pytest
from support import TOPICS, topics

from shallows.data.loading import Reading, load_examples
from shallows.selection.audit import audit


def examples(*rows):
    return load_examples(pa.table({"text": [r[0] for r in rows], "label": [r[1] for r in rows]}), Reading())


def test_duplicates_and_conflicts_are_found_whatever_their_case_and_spacing():
    train = examples(("Lost card", "a"), ("late parcel", "b"), ("LATE  parcel", "a"), ("refund", "b"), ("refund", "b"))
    test = examples(("new", "a"), ("lost card ", "a"), ("other", "c")).aligned(train.targets.labels)
    found = audit(train, {"test": test})
    assert (found.overlap, found.conflicting) == ({"test": 1}, 1)
    assert found.shared == [("Lost card", {("training", "a"): [1], ("test", "a"): [2]})]
    assert found.conflicts == [("late parcel", {("training", "b"): [2], ("training", "a"): [3]})]
    assert [warning.split(":")[-1] for warning in found.warnings] == [" 'c' (1)."]
    assert found.overlap == {"test": 1}


def flipped(rows):
    texts, labels = topics(rows)
    given, changed = list(labels), np.random.default_rng(0).choice(rows, rows // 30, replace=False)
    for row in changed:
        given[row] = next(name for name in TOPICS if name != labels[row])
    return texts, labels, given, set(changed.tolist())


def test_suspects_are_the_flipped_labels_at_their_source_rows(compare, files, write_csv, read_csv, tmp_path):
    texts, labels, given, changed = flipped(600)
    board = compare(write_csv(tmp_path / "data.csv", text=texts, label=given), test=files / "test.csv")
    board.save(tmp_path / "out")
    suspects = read_csv(tmp_path / "out/suspects.csv")
    rows = [int(suspect["source_row"]) - 2 for suspect in suspects]
    assert set(rows) <= changed
    assert len(rows) >= 0.7 * len(changed)
    found = [(s["text"], s["given_label"], s["suggested_label"]) for s in suspects]
    assert found == [(texts[row], given[row], labels[row]) for row in rows]
    confidences = [float(suspect["confidence"]) for suspect in suspects]
    assert confidences == sorted(confidences, reverse=True)
    assert "all 600 training rows" in (tmp_path / "out/report.html").read_text()


def test_with_development_rows_the_report_says_that_no_training_row_was_checked(compare, files, tmp_path):
    compare(files / "train.csv", dev=files / "test.csv").save(tmp_path)
    assert "120 development rows; no training row" in (tmp_path / "report.html").read_text()


def test_a_model_that_ignores_the_text_suspects_nothing(compare, tmp_path):
    data = pa.table({"text": [f"text {row}" for row in range(100)], "label": ["a"] * 90 + ["b"] * 10})
    board = compare(data, models="majority")
    board.save(tmp_path)
    assert board.results["audit"]["suspects"] == 0
    assert "no model beat it" in repr(board).replace("\n", " ")


def test_test_rows_that_are_also_development_rows_are_not_new():
    train, held = examples(("lost card", "a"), ("late parcel", "b")), examples(("refund", "a"), ("courier", "b"))
    found = audit(train, {"development": held, "test": held})
    assert found.overlap == {"development": 0, "test": 2}


def test_the_score_without_quotations_of_training_stands_beside_the_headline(compare, tmp_path):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in row) for row in random.integers(0, 5000, (300, 12))]
    labels = random.choice(["a", "b"], 300).tolist()  # They can be remembered, but not learnt.
    train = pa.table({"text": texts[:200], "label": labels[:200]})
    fresh = pa.table({"text": texts[200:], "label": labels[200:]})
    quoting = pa.table({"text": [f"Any news? > {text}" for text in texts[:200]], "label": labels[:200]})
    clean, board = (compare(train, test=test, models="bow") for test in (fresh, [fresh, quoting]))
    (row,), (truth,) = board.results["models"], clean.results["models"]
    assert row["test_new"] == truth["test"] < 0.65 < row["test"] and truth["test_new"] is None
    assert board.results["audit"]["test_rows_in_train"] == 200 and "| new |" not in clean.to_markdown()
    for shown in (board.results["verdict"][0], repr(board), board.to_markdown(), board.to_latex()):
        assert f"{100 * truth['test']:.1f}" in shown
    board.save(tmp_path)
    assert "Any news? &gt; " + texts[0] in (tmp_path / "report.html").read_text()
    assert "No test row is new" in compare(train, test=quoting, models="bow").to_latex()


def test_boilerplate_is_split_by_row_and_then_scored_apart(compare):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in row) for row in random.integers(0, 5000, (600, 12))]
    labels = random.choice(["a", "b"], 600).tolist()
    data = pa.table({"text": texts + ["Out of the office until Monday"] * 400, "label": labels + ["a"] * 400})
    board = compare(data, models="bow")
    (row,) = board.results["models"]
    assert row["test"] == pytest.approx(0.7, abs=0.07) and row["test_new"] == pytest.approx(0.5, abs=0.1)
    assert f"{100 * row['test_new']:.1f}% on the" in board.results["verdict"][0]
