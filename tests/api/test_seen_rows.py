import csv
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import topics

import shallows
from shallows.models import seen
from shallows.text.conversion import as_texts


def write(path, *months):
    """Half of the labels are random, and each row has words of its own to be remembered by."""
    rows = [
        f"{text} m{month}r{row} r{row}m{month},{label}\n"
        for month in months
        for row, (text, label) in enumerate(zip(*topics(300, seed=month, noise=0.5), strict=True))
    ]
    Path(path).write_text("text,label\n" + "".join(rows))


@pytest.fixture
def months(cli):
    for name, numbers in {"old.csv": [0], "new.csv": [1], "both.csv": [0, 1]}.items():
        write(name, *numbers)
    assert cli("train", "old.csv", "--out", "old").code == 0


@pytest.mark.usefixtures("months")
def test_evaluate_scores_the_unseen_rows_apart(cli):
    new, both, old = (shallows.evaluate("old", f"{name}.csv") for name in ("new", "both", "old"))
    assert [summary["share_in_training"] for summary in (new, both, old)] == pytest.approx([0, 0.5, 1], abs=1e-3)
    assert both["unseen"] == new["unseen"] and old["unseen"] == {"rows": 0}
    assert both["unseen"]["accuracy"] == new["accuracy"] < both["accuracy"] - 0.1
    shown = cli("evaluate", "old", "both.csv")
    assert "trained on 50.0% of these rows" in shown.err and f"{new['accuracy']:.1%}" in shown.out
    assert "trained on" not in cli("evaluate", "old", "new.csv").err
    assert json.loads(cli("evaluate", "old", "old.csv", "--json").out)["share_in_training"] == 1


def test_a_stock_text_counts_as_seen_in_any_month():
    def month(number):
        texts, labels = topics(200, seed=number)
        rows = [{"text": f"{text} m{number}r{row}", "label": labels[row]} for row, text in enumerate(texts)]
        return rows + [{"text": "Sent from my phone", "label": label} for label in labels[:50]]

    model = shallows.train(month(0))
    new, both, old = (shallows.evaluate(model, rows) for rows in (month(1), month(0) + month(1), month(0)))
    assert [summary["unseen"]["rows"] for summary in (new, both, old)] == [200, 200, 0]
    assert new["share_in_training"] == pytest.approx(0.2, abs=1e-3) and new["unseen"] == both["unseen"]


@pytest.mark.usefixtures("months")
def test_an_older_model_is_judged_on_the_rows_that_it_has_not_seen(cli):
    flags = "--models", "bow", "--trials", 1, "--predictions", "old=old", "--out-dir", "r"
    assert "test rows that it has not seen" in " ".join(cli("compare", "both.csv", *flags).out.split())
    best, old = json.loads(Path("r/results.json").read_text())["models"]
    with Path("r/predictions.csv").open() as file:
        new = [row for row in csv.DictReader(file) if " m1r" in row["text"]]
    right = {name: np.mean([row[name] == row["label"] for row in new]) for name in ("bow", "old")}
    assert [row["old"] for row in new] == shallows.load("old").predict([row["text"] for row in new])
    assert old["test_rows"] == len(new) < best["test_rows"] and "has not seen" in Path("r/board.md").read_text()
    assert old["test"] == old["metrics"]["accuracy"] == pytest.approx(right["old"])
    assert old["difference"] == pytest.approx(right["old"] - right["bow"])
    assert "trained on every test row" in cli("compare", "old.csv", *flags).err


@pytest.mark.parametrize("several", [False, True])
def test_an_older_model_may_have_other_labels(several):
    def table(seed, renamed):
        texts, labels = topics(150, seed=seed)
        labels = [renamed.get(label, label) for label in labels]
        return pa.table({"text": texts, "label": [[label, "any"] for label in labels] if several else labels})

    old = shallows.train(table(0, {"weather": "climate"}))
    board = shallows.compare(table(1, {}), models="bow", trials=1, metric="accuracy", predictions={"old": old})
    assert board.results["models"][1]["test"] == pytest.approx(2 / 3, abs=0.05)


def test_a_crowded_sketch_allows_for_its_mistakes(monkeypatch):
    monkeypatch.setattr(seen, "_ROOMY_BITS", 1)
    texts = as_texts([f"row {number}" for number in range(40_000)])
    sketch = seen.sketch_rows(texts.slice(0, 10_000))
    recognised = seen.recognised(sketch, texts)
    assert sketch.bits.nbytes == 5000 and recognised[:10_000].all() and recognised.mean() > 0.33
    assert seen.share_seen(sketch, np.mean(~recognised)) == pytest.approx(0.25, abs=0.01)
