import json
from html.parser import HTMLParser

import pandas as pd
import pyarrow as pa
import pytest
from support import TOPICS, topics

from shallows.base.wording import compact

AWKWARD = {"food": "<script>alert(1)</script>", "sport": "=SUM(A1)", "weather": "天气_$\\frac{$"}
OUTSIDE = "=a|b_<i>$\\x{$ & 100%"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def awkward(tmp_path_factory, compare):
    folder = tmp_path_factory.mktemp("awkward")
    texts, labels = topics(300, noise=0.1)
    data = pa.table({"text": [f"@<img src=x> {text}" for text in texts], "label": [AWKWARD[n] for n in labels]})
    compare(data, predictions={OUTSIDE: data["label"].to_pylist()}, precision=0.8).save(folder)
    return folder


def test_the_report_is_self_contained_and_users_text_stays_text(awkward):
    page = Page(awkward / "report.html")
    assert not {"script", "img", "i", "link"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert all(label in page.text for label in (*AWKWARD.values(), "@<img src=x>"))
    assert page.tags.count("svg") == 4
    assert page.text.count(OUTSIDE) >= 4  # The verdict, the board and both plots.


def test_the_report_begins_with_the_verdict_and_has_every_section(awkward):
    text, results = Page(awkward / "report.html").text, json.loads((awkward / "results.json").read_text())
    sections = ["95% interval", "Top confusions", "Calibration and", "Telling features", "worst mistakes", "Audit"]
    places = [text.index(part) for part in (results["verdict"][0], *sections, results["command"])]
    assert places == sorted(places)
    assert "a target of 80%" in text


def test_telling_features_belong_to_their_label(board):
    from shallows.report.reasons import telling_features

    comparison = board._findings.comparison
    _, features = telling_features(comparison, comparison.best)
    assert all(set(features[label][:5]) <= set(words) for label, words in TOPICS.items())


def test_no_cell_is_a_formula(awkward, read_csv):
    for name in ("predictions.csv", "suspects.csv"):
        rows = read_csv(awkward / name)
        cells = [cell for row in rows for cell in (*row, *row.values())]
        assert "'=SUM(A1)" in cells
        assert not any(cell.startswith(("=", "@", "+", "-")) for cell in cells)


def test_tables_escape_names(awkward):
    lines = (awkward / "board.md").read_text().splitlines()
    assert len({line.replace(r"\|", "").count("|") for line in lines if line.startswith("|")}) == 1
    assert r"=a\|b\_\<i\>\$\\x{\$ \& 100%" in "".join(lines)
    name = r"=a\textbar{}b\_\textless{}i\textgreater{}\$\textbackslash{}x\{\$ \& 100\%"
    assert name in (awkward / "board.tex").read_text()


def other_tasks():
    texts, labels = topics(240, noise=0.1)
    others, kinds = topics(240, seed=1)
    others, kinds = others[::-1], kinds[::-1]
    numbers = [list(TOPICS).index(label) - 1.5 + row / 1000 for row, label in enumerate(labels)]
    sentences = [text.split() for text in texts]
    tags = [
        ["B-food" if word in TOPICS[label] else "O" for word in s] for s, label in zip(sentences, labels, strict=True)
    ]
    pairs = {"text_a": texts, "text_b": others, "label": [int(a == b) for a, b in zip(labels, kinds, strict=True)]}
    both = [f"{a} {b}" for a, b in zip(texts, others, strict=True)]
    sets = [sorted({a, b}) for a, b in zip(labels, kinds, strict=True)]
    return {
        "multi-label": ({"text": both, "labels": sets}, "bow", "micro_f1"),
        "regression": ({"text": texts, "score": numbers}, "bow", "pearson"),
        "pair": (pairs, "overlap", "accuracy"),
        "ranking": (pairs | {"group": [row // 4 for row in range(240)]}, "overlap", "map"),
        "tagging": ({"tokens": sentences, "tags": tags}, "crf", "span_f1"),
    }


@pytest.mark.parametrize("task", other_tasks())
def test_every_task_has_a_report_and_takes_its_own_predictions_from_outside(task, cli, compare, read_csv, tmp_path):
    import pyarrow.parquet as pq

    columns, preset, metric = other_tasks()[task]
    pq.write_table(pa.table(columns), "data.parquet")
    compare("data.parquet", models=preset, folds=2).best.save("model")
    assert cli("predict", "model", "data.parquet", "--out", "mine.csv").code == 0
    board = compare("data.parquet", models=preset, folds=2, predictions={"mine": "mine.csv", "old": "model"})
    board.save("out")
    ours, mine, old = board.results["models"]
    assert board.results["metric"] == metric
    assert mine["test"] == pytest.approx(ours["test"], abs=1e-6)
    assert old["difference"] == pytest.approx(0, abs=1e-6)
    assert "What a better score costs" not in Page(tmp_path / "out/report.html").text  # It would plot one point.
    assert "The worst mistakes" in Page(tmp_path / "out/report.html").text
    assert ("Precision against recall" in Page(tmp_path / "out/report.html").text) == (task == "multi-label")
    assert len(read_csv(tmp_path / "out/predictions.csv")) == board.results["rows"]["test"]
    assert metric in json.loads(cli("evaluate", "model", "data.parquet", "--json").out)
    assert cli("evaluate", "model", "data.parquet").out.split()[:4] == ["all", "unseen", "rows", "240"]


def test_compact_numbers():
    assert [compact(n) for n in (0.25, 940, 12_540, 999_900, 3.1e9)] == ["0.25", "940", "12.5k", "1M", "3.1G"]


def test_a_ranking_errs_only_where_a_wrong_candidate_comes_first(compare):
    from shallows.report.reasons import worst_mistakes

    board = compare(pa.table(other_tasks()["ranking"][0]), models="overlap", folds=2)
    comparison = board._findings.comparison
    test, best = comparison.test, comparison.best
    rows = pd.DataFrame({"row": test.source_rows, "query": test.groups, "right": test.targets.values})
    rows = rows.assign(score=best.outcome.probabilities[:, 1]).groupby("query").filter(lambda own: own.right.any())
    firsts = rows.loc[rows.groupby("query").score.idxmax()]
    expected = firsts[firsts.right == 0].nlargest(8, "score").row.tolist()
    assert expected and [mistake.source_row for mistake in worst_mistakes(test, best.model, best.outcome)] == expected
    assert board.results["audit"]["suspects"] == 0
