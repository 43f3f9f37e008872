import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from support import topics

import shallows


def month(number, rows=300, noise=0.1):
    """Each row has words of its own, so that no month copies another."""
    texts, labels = topics(rows, seed=number, noise=noise)
    texts = [f"{text} m{number}r{row}" for row, text in enumerate(texts)]
    return pd.DataFrame({"text": texts, "label": labels, "opened": f"2024-{number:02}-15 09:30"})


@pytest.fixture
def models(cli):
    """`forgetful` has lost the label weather."""
    shallows.train(month(1), out="good")
    shallows.train(month(2).query("label != 'weather'"), out="forgetful")
    shallows.train(month(2), out="other")
    pd.concat(map(month, (1, 2, 3))).to_csv("all.csv", index=False)


@pytest.mark.usefixtures("models")
def test_the_difference_is_on_rows_that_neither_trained_on():
    against, new = shallows.evaluate("other", "all.csv", against="good")["against"], month(3)
    answers = [shallows.load(name).predict(new.text) for name in ("other", "good")]
    right = [np.mean(own == new.label) for own in answers]
    assert (against["rows"], against["verdict"]) == (300, "tied")
    assert [against[key] for key in ("score", "old", "difference")] == pytest.approx([*right, right[0] - right[1]])
    for key, own in zip(("score", "old"), answers, strict=True):
        found = [figures[key] for figures in against["per_label"].values()]
        assert found == pytest.approx(f1_score(new.label, own, average=None))


@pytest.mark.usefixtures("models")
def test_only_a_clearly_worse_model_stops_a_pipeline(cli):
    worse = cli("evaluate", "forgetful", "all.csv", "--against", "good")
    assert worse.code == 1 and "clearly worse" in worse.out
    shown = cli("evaluate", "forgetful", "all.csv", "--against", "good", "--json", "--metric", "log_loss")
    against = json.loads(shown.out)["against"]
    assert shown.code == 1 and against["difference"] > 0 and against["per_label"]["weather"]["score"] == 0
    better = cli("evaluate", "good", "all.csv", "--against", "forgetful")
    assert better.code == 0 and "clearly better" in better.out
    assert cli("evaluate", "good", "all.csv", "--against", "good").code == 0


@pytest.mark.usefixtures("models")
def test_there_must_be_rows_that_neither_trained_on():
    with pytest.raises(shallows.ShallowsError, match="trained on every row"):
        shallows.evaluate("other", pd.concat([month(1), month(2)]), against="good")


def test_the_older_model_reads_its_own_columns():
    def records(number):
        return month(number).assign(hint=lambda frame: frame.label)

    old, new = shallows.train(records(1), text="text"), shallows.train(records(2), text="text", feature="hint")
    for first, second, verdict in ((new, old, "better"), (old, new, "worse")):
        assert shallows.evaluate(first, records(3), against=second)["against"]["verdict"] == verdict


@pytest.mark.parametrize("task", ["multi-label", "regression", "tagging"])
def test_every_task_can_be_taken_apart(task):
    def records(number, noise):
        frame = month(number, noise=noise)
        targets = {
            "multi-label": [[label, "any"] for label in frame.label],
            "regression": (frame.label == "food") * 2.5,
            "tagging": [[label] * len(text.split()) for text, label in zip(frame.text, frame.label, strict=True)],
        }
        return frame.assign(label=targets[task], half=np.arange(len(frame)) % 2)

    options = {"task": task, "text": "text", "label": "label", "vectors": None}
    good, bad, later = shallows.train(records(1, 0), **options), shallows.train(records(2, 1), **options), records(3, 0)
    summary = shallows.evaluate(bad, later, against=good, by="half")
    metric, halves = summary["by"]["metric"], summary["by"]["values"]
    assert summary["against"]["verdict"] == "worse"
    assert halves["1"]["old"] == pytest.approx(shallows.evaluate(good, later[1::2])[metric])


@pytest.mark.usefixtures("models")
def test_each_value_is_scored_apart_and_a_date_counts_as_its_month(cli):
    frame = pd.concat([month(1), month(3, noise=0), month(4, noise=0.9), month(5, 3).assign(opened=None)])
    frame.iloc[305, 1] = None  # A row without a label is skipped, and must not shift the rest.
    frame.to_csv("months.csv", index=False)
    by = shallows.evaluate("good", "months.csv", by="opened")["by"]["values"]
    assert {name: own["rows"] for name, own in by.items()} == {"": 3, "2024-03": 299, "2024-04": 300}
    score, (low, high) = by["2024-04"]["score"], by["2024-04"]["interval"]
    assert score == shallows.evaluate("good", month(4, noise=0.9))["accuracy"] and by[""]["interval"] is None
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(score * (1 - score) / 300), rel=0.15)
    shown = cli("evaluate", "good", "months.csv", "--by", "opened").out
    assert "2024-04" in shown and "(empty)" in shown and "Without the 300 rows" in shown


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("all.csv", "--by", "language"), "no column 'language'"),
        (("all.csv", "--by", "text"), "too many to score apart"),
        (("-", "--by", "opened"), "Save it to a file"),
        (("all.csv", "--metric", "macro_f1"), "--against or --by"),
    ],
)
def test_a_bad_request_gets_one_error(cli, arguments, message):
    result = cli("evaluate", "good", *arguments, stdin=month(3).to_csv(index=False).encode())
    assert result.code == 2 and message in result.err


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    "command",
    [
        ("evaluate", "good", "export.csv", "--by", "opened"),
        ("compare", "export.csv", "--models", "bow", "--trials", 1),
    ],
)
def test_a_file_that_is_read_twice_is_described_once(cli, command):
    frame = month(3).assign(text=lambda own: own.text + " café crème")
    frame.loc[:9, "label"] = None
    Path("export.csv").write_text("Tickets in March\n\n" + frame.to_csv(index=False), encoding="cp1252")
    said = cli(*command).err
    assert said.count("not UTF-8") == said.count("the header is on line") == 1


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["01/03/2024 09:30", "28/04/2024 17:05", None], {"2024-03", "2024-04", ""}),
        (["3/1/2024", "4/28/2024", "2024-04-02"], {"2024-03", "2024-04"}),
        (["1 Mar 2024", "Apr 28, 2024 2:30 PM", "2 Apr 2024"], {"2024-03", "2024-04"}),
        (["01/03/2024", "02/03/2024", "03/03/2024"], None),  # March, or three months.
        (["2.4.11", "2.5.11", "3.1.12"], None),
        (["2024.1", "2024.2", "2024.10"], None),
        (["2023", "2024", "2025"], None),
    ],
)
def test_dates_as_people_write_them_count_as_their_month(cells, values):
    by = shallows.evaluate("good", month(3).assign(opened=cells * 100), by="opened")["by"]
    assert set(by["values"]) == (values or set(cells))
