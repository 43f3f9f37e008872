"""Several models and conditions in one pass, against each model asked on its own and a filter in plain Python."""

import json
import shlex
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from support import SHALLOWS, topics

import shallows
from shallows.scoring.conditions import Condition
from shallows.scoring.statistics import Histogram
from shallows.scoring.top_share import top_of_each_group

MODELS = "--as", "topic", "--also", "tasty=tasty.model:yes", "--also", "size=size.model"


@pytest.fixture(scope="session")
def others():
    texts, labels = topics(120, seed=5, noise=0.3)
    tasty = shallows.Classifier().fit(texts, ["yes" if label == "food" else "no" for label in labels])
    return tasty.model_, shallows.Regressor().fit(texts, [len(text) for text in texts]).model_


@pytest.fixture
def scored(cli, corpus, model, others):
    """Three shards in `in`, and their records with every model's answer."""
    others[0].save("tasty.model")
    others[1].save("size.model")
    records = []
    for seed in range(3):
        own = corpus(f"in/{seed}.jsonl", seed=seed)
        own = [record | {"meta": {"year": 2020 + n % 4}} for n, record in enumerate(own)]
        Path(f"in/{seed}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in own))
        records += own
    texts = [record["text"] for record in records]
    answers = model.predict(texts), model.predict_proba(texts).max(axis=1).tolist()
    answers += others[0].predict_proba(texts)[:, 1].tolist(), others[1].predict(texts)
    names = "topic", "topic_probability", "tasty", "size"
    return [record | dict(zip(names, own, strict=True)) for record, *own in zip(records, *answers, strict=True)]


def records_in(folder):
    return [json.loads(line) for path in sorted(Path(folder).glob("*.jsonl")) for line in path.read_text().splitlines()]


def top(records, share, by, per=lambda record: None):
    groups = [[record for record in records if per(record) == group] for group in set(map(per, records))]
    best = [r for own in groups for r in sorted(own, key=lambda r: -r[by])[: int(share * len(own) + 0.5)]]
    return [record for record in records if record in best]


def test_every_model_answers_and_every_condition_holds(predict, scored):
    assert predict("in", *MODELS) == scored
    keep = "--keep", "size>30", "--keep", "topic=food, sport", "--keep", "meta.year!=2021", "--keep", "tasty <= 0.7"
    expected = [
        record
        for record in scored
        if record["size"] > 30
        and record["topic"] != "weather"
        and record["meta"]["year"] != 2021
        and record["tasty"] <= 0.7
    ]
    assert predict("in", *MODELS, *keep) == expected and 10 < len(expected) < 90


def test_a_dropped_record_meets_no_later_model(scored, model, others, monkeypatch):
    seen, score = Counter(), type(model.scorer).score

    def counting(scorer, inputs, *others):
        seen[id(scorer)] += len(inputs)
        return score(scorer, inputs, *others)

    monkeypatch.setattr("shallows.models.scorer.Scorer.score", counting)
    also = {"size": others[1], "tasty": (others[0], "yes"), "bland": (others[0], "no")}
    keep = ["prediction=food", "meta.year<2022"]
    table = shallows.predict(model, "in", also=also, keep=keep, keep_top=0.5, by="tasty", threads=1)
    food = sum(record["topic"] == "food" and record["meta"]["year"] < 2022 for record in scored)
    assert [seen[id(own.scorer)] for own in (model, *others)] == [90, food, len(table)] and len(table) == food // 2
    assert table.column_names[3:] == ["prediction", "probability", "size", "tasty", "bland"]


def test_filtering_does_not_import_pandas(scored, model_file):
    keep = "--keep", "topic=food", "--keep", "size>20", "--only", "id"
    command = [sys.executable, "-X", "importtime", *SHALLOWS[1:], "predict", model_file, "in", *MODELS, *keep]
    log = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "shallows.core" in log.stderr and "pandas" not in log.stderr


@pytest.mark.parametrize("per", ["topic", "meta.year"])
def test_the_top_share_of_each_group_is_among_those_that_met_the_conditions(predict, scored, per):
    options = "in", *MODELS, "--keep", "size>28", "--keep-top", 0.3, "--by", "tasty", "--per", per
    left = [record for record in scored if record["size"] > 28]
    expected = top(left, 0.3, "tasty", lambda record: record.get(per, record["meta"]["year"]))
    predict(*options, "--out-dir", "out")
    assert predict(*options) == records_in("out") == expected


def test_saved_scores_filter_alike_in_every_format(predict, scored):
    expected = [record["id"] for record in top([r for r in scored if r["topic"] != "food"], 0.2, "size")]
    for name in ("scored.jsonl", "scored.csv", "scored.parquet"):
        predict("in", *MODELS, "--out", name)
        keep = "--keep", "topic!=food", "--keep", "meta.year>=2020", "--keep-top", 0.2, "--by", "size"
        assert [record["id"] for record in predict(name, *keep)] == expected


def test_only_writes_those_columns_row_for_row(predict, scored):
    only = *MODELS, "--only", "meta.year", "--only", "id"
    expected = [{name: value for name, value in record.items() if name != "text"} for record in scored]
    predict("in", *only, "--out", "only.parquet")
    predict("in", "--out", "whole.parquet", "--as", "topic")
    assert predict("in", *only) == pq.read_table("only.parquet").to_pylist() == expected
    assert predict("whole.parquet", *only) == expected
    inside = predict("in", "--only", "meta", "--only", "meta.year", "--as", "meta.topic", "--keep", "meta.topic=food")
    assert inside[0] == {"meta": {"year": 2020, "topic": "food", "topic_probability": scored[0]["topic_probability"]}}


def test_the_summary_counts_each_record_once_and_its_percentiles_are_thresholds(cli, scored, model_file):
    options = "predict", model_file, "in", *MODELS, "--keep", "tasty>=0.2", "--keep", "meta.year=2020,2021"
    options += "--keep-top", 0.5, "--by", "size", "--summary", "summary.json"
    printed = cli(*options, "--out-dir", "out").err
    summary = json.loads(Path("summary.json").read_text())
    early = [record for record in scored if record["meta"]["year"] < 2022]
    tasty = sum(record["tasty"] >= 0.2 for record in early)
    assert summary["conditions"] == [
        {"condition": "meta.year=2020,2021", "tested": 180, "dropped": 90},
        {"condition": "tasty>=0.2", "tested": 90, "dropped": 90 - tasty},
        {"condition": "top 0.5 by size", "tested": tasty, "dropped": tasty // 2},
    ]
    assert (summary["records"], summary["written"]) == (180, len(records_in("out")))
    values, percentiles = sorted(record["tasty"] for record in early), summary["scores"]["tasty"]["percentiles"]
    exact = np.array([values[min(place * 90 // 100, 89)] for place in range(101)])
    assert np.all(percentiles <= exact) and np.all(percentiles > 0.99 * exact)
    assert f"{percentiles[50]:g}" in printed and "50.0%" in printed
    for again in (("--out-dir", "out"), ("--out", "one.jsonl")):
        cli(*options, *again)
        assert json.loads(Path("summary.json").read_text()) == summary


def test_a_histogram_takes_any_number():
    values = np.array([np.nan, -np.inf, -1234.5, -0.0, 1e-30, 0.018112, 0.99999, 1, np.inf])
    merged = Histogram.of(values[:4]) + Histogram.of(values[4:]) + Histogram.of(values[:0])
    np.testing.assert_allclose(merged.values, [-1e15, -1240, 0, 0.0181, 0.999, 1, 1e15])
    assert (merged.count, Histogram.of(values[:1]).percentiles()) == (8, [])


@pytest.mark.parametrize("numbers", ["01", "12"])
def test_separate_jobs_fill_one_folder(predict, scored, numbers):
    for shard in "01":
        with Path(f"in/{shard}.jsonl").open("a") as file:
            file.write("}\n")
    run = partial(predict, "in", *MODELS, "--keep", "topic=food", "--rejects", "bad", "--summary", "summary")
    run("--out-dir", "whole")
    whole = Path("bad").read_text(), Path("summary").read_text()
    run("--out-dir", "out", "--part", f"{numbers[0]}/2")
    assert (
        json.loads(Path("summary").read_text())["unfinished_shards"] == 3 - len(list(Path("out").glob("*.jsonl"))) > 0
    )
    assert "--keep changed" in run("--out-dir", "out", "--part", f"{numbers[1]}/2", "--keep", "size>1", refused=True)
    run("--out-dir", "out", "--part", f"{numbers[1]}/2")
    assert records_in("out") == records_in("whole")
    assert (Path("bad").read_text(), Path("summary").read_text()) == whole


def test_separate_jobs_rank_first_and_write_when_all_have(predict, scored):
    run = partial(predict, "in", *MODELS, "--keep-top", 0.3, "--by", "size", "--out-dir", "out", "--part")
    assert "run them all again" in run("1/2", refused=True) and not records_in("out")
    run("2/2")
    run("1/2")
    assert records_in("out") == top(scored, 0.3, "size")


def test_jobs_that_overlap_leave_each_others_drafts_and_notice_other_settings(cli, scored, model, monkeypatch):
    """The second job runs whole while the first is in the middle of its shard."""
    write_receipt = shallows.scoring.manifest.Shard.write_receipt

    def overlapping(folder, **second):
        def interrupted(*arguments):
            monkeypatch.setattr("shallows.scoring.manifest.Shard.write_receipt", write_receipt)
            shallows.predict(model, "in", out_dir=folder, part="2/2", **second)
            write_receipt(*arguments)

        monkeypatch.setattr("shallows.scoring.manifest.Shard.write_receipt", interrupted)
        return shallows.predict(model, "in", out_dir=folder, part="1/2")

    for shard in Path("in").iterdir():
        shard.rename(shard.with_name("x" * 70 + shard.name))
    assert overlapping("out")["written"] == len(records_in("out")) == 180
    with pytest.raises(shallows.ShallowsError, match="a job with other models or options"):
        overlapping("mixed", top_k=2)


@pytest.mark.parametrize(
    ("condition", "values", "kept"),
    [
        ("x=2,true", ["2.0", " 2", "TRUE", "20", "", None], "111000"),
        ("x!=2", [2, 3, None], "010"),
        ("x=9007199254740993", [2**53, 2**53 + 1], "01"),
        ('x="a,b",c', ["a,b", "a", "c"], "101"),
        ("x==true", [True, False], "10"),
        ("x=b", [["a", "b"], [], None, ["b"]], "1001"),
        ("x!=b", [["a", "b"], [], None, ["a"]], "0101"),
        ("x>=0.65", pa.array([0.65, 0.6, None], pa.float32()), "100"),
        ("x<1e1", [" 9 ", "", "10", None], "1000"),
        ("x=a", pa.array(["a", "b"]).dictionary_encode(), "10"),
        ("x=__import__('os')", ["a"], "0"),
    ],
)
def test_conditions(condition, values, kept):
    column = values if isinstance(values, pa.Array) else pa.array(values)
    assert Condition.parse(condition).holds(column).tolist() == [flag == "1" for flag in kept]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--keep tasty", "in quotes"),
        ("--keep 'size=>3'", "not a comparison"),
        ("--keep 'size>3 and size<9'", "its own --keep"),
        ("--keep 'tasty>=65'", "from 0 to 1"),
        ("--keep topic=fod", "'food', 'sport', 'weather'"),
        ("--keep tastey=1", "no column 'tastey'. Name one of 'id', 'text', 'meta', 'topic'"),
        ("--keep 'id>3'", "in/0.jsonl, column 'id': it holds 'in/0.jsonl:0', which is not a number"),
        ("--only di", "no column 'di'"),
        ("--only size", "a new column"),
        ("--keep-top 0.5", "any of 'tasty', 'size'"),
        ("--keep-top 0.5 --by size --per lang", "no column 'lang'"),
        ("--per topic", "--keep-top SHARE"),
        ("--also size=tasty.model", "would both be 'size'"),
        ("--also id=size.model", "already a column named 'id'"),
        ("--also size.model", "NAME=MODEL"),
        ("--also x=tasty.model:maybe", "no label 'maybe'"),
        ("--summary size.model", "an input"),
        ("--part 1/2", "--out-dir"),
    ],
)
def test_refusals_write_nothing(predict, scored, arguments, message):
    assert message in predict("in", *MODELS, *shlex.split(arguments), "--out", "out.jsonl", refused=True)
    assert not Path("out.jsonl").exists()


def test_string_views_are_filtered_and_written(predict):
    view = pa.string_view()
    columns = {"text": pa.array(["soup", "rain"], view), "raw": pa.array([b"a", b"b"], pa.binary_view())}
    columns["deep"] = pa.array([{"tags": ["x"]}, None], pa.struct({"tags": pa.list_(view)}))
    columns["pairs"] = pa.array([[("k", "v")], []], pa.map_(view, view))
    pq.write_table(pa.table(columns), "in.parquet")
    keep = "in.parquet", "--score", "food", "--keep-above", 0.5, "--keep", "deep.tags=x", "--keep", "text!=fog"
    for name in ("out.parquet", "out.csv"):
        predict(*keep, "--out", name)
    assert pq.read_table("out.parquet").drop_columns("probability").equals(pq.read_table("in.parquet")[:1])
    assert (
        pyarrow.csv.read_csv("out.csv")["text"].to_pylist() == [record["text"] for record in predict(*keep)] == ["soup"]
    )


@pytest.mark.parametrize(("share", "groups"), [(0.001, 1), (0.1, 1), (0.5, 3), (0.77, 1), (0.6, 100), (1, 2)])
def test_the_cut_is_that_of_a_stable_sort_in_each_group(share, groups):
    random = np.random.default_rng(0)
    values = random.choice([np.nan, -np.inf, -2.5, -0.0, 0.0, 0.5, np.nextafter(0.5, 1), *random.normal(size=5)], 300)
    places = random.integers(groups, size=300)
    kept = top_of_each_group(pa.chunked_array(np.split(values, [100, 100, 170])), places, share)
    order = np.argsort(-values, kind="stable")
    best = [order[places[order] == group][: int(share * (places == group).sum() + 0.5)] for group in range(groups)]
    np.testing.assert_array_equal(np.flatnonzero(kept), np.sort(np.concatenate(best)))


def test_an_empty_object_is_a_value_like_any_other(model, tmp_path):
    records = [{"text": "soup", "meta": {}, "spans": [{}]}, {"text": "rain", "meta": {}, "spans": []}]
    assert shallows.predict(model, records, keep="prediction=food").select([0, 1, 2]).to_pylist() == records[:1]
    shallows.predict(model, records, out=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["spans"].to_pylist() == ["[{}]", "[]"]
