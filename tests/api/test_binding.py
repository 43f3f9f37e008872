"""Each model reads its own columns, by name, wherever it meets records."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import advised, topics

import shallows
from shallows.base.errors import AmbiguityError, DataError, SettingError


def articles(rows, seed):
    """The title tells the label, and the body tells another."""
    (titles, labels), (bodies, others) = topics(rows, seed=seed), topics(rows + 1, seed=seed + 50)
    titles = [f"{title} t{seed}x{row}" for row, title in enumerate(titles)]
    return pd.DataFrame({"title": titles, "body": bodies[1:], "label": labels, "other": others[1:]})


OLD, NEW = articles(150, 0), articles(150, 1)


@pytest.fixture(scope="module")
def of_titles():
    return shallows.train(OLD, text="title", label="label", model="bow")


@pytest.fixture(scope="module")
def of_bodies():
    return shallows.train(OLD, text="body", label="other", model="bow")


@pytest.fixture(scope="module")
def of_documents():
    return shallows.train(OLD, text=["title", "body"], one_document=True, label="label", model="bow")


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_each_model_of_a_prediction_reads_its_own_columns(extension, of_titles, of_bodies, of_documents, tmp_path):
    path = tmp_path / f"new.{extension}"
    {"csv": NEW.to_csv, "parquet": NEW.to_parquet}.get(
        extension, lambda at: NEW.to_json(at, orient="records", lines=True)
    )(path)
    featured = shallows.train(OLD, text=["body", "title"], feature="other", label="label", model="bow")
    unnamed = shallows.Classifier("bow").fit(OLD["title"], OLD["label"]).model_
    also = {"b": of_bodies, "d": of_documents, "f": featured}
    scored = shallows.predict(of_titles, path, also=also | {"u": unnamed}, keep="prediction=food,sport").to_pandas()
    kept = NEW[NEW["label"] != "weather"]
    assert scored["prediction"].tolist() == scored["u"].tolist() == kept["label"].tolist()
    for name, model in also.items():
        np.testing.assert_allclose(scored[f"{name}_probability"], model.predict_proba(kept).max(axis=1), atol=1e-5)
    with pytest.raises(AmbiguityError, match="no column 'body'"):
        shallows.predict(of_titles, NEW.drop(columns="body"), also={"b": of_bodies})


def test_a_rival_reads_its_own_columns_and_knows_its_training_rows(of_titles):
    rows = pd.concat([OLD, NEW]).assign(label=lambda frame: frame["label"].str.upper())
    board = shallows.compare(rows, text="body", label="label", models="bow", trials=1, predictions={"old": of_titles})
    old = next(row for row in board.results["models"] if row["name"] == "old")
    assert old["test"] == 1
    with pytest.raises(DataError, match="trained on every test row"):
        shallows.compare(OLD, text="body", label="label", models="bow", trials=1, predictions={"old": of_titles})


def test_a_rivals_features_go_by_name():
    marked = NEW.assign(title="same", mark=NEW["label"], noise=np.arange(len(NEW)) % 4)
    marked["body"] = [f"row r{row}" for row in range(len(NEW))]
    old = shallows.train(marked[:60], text="body", feature=["mark", "noise"], label="label", model="bow")
    options = {"text": "body", "feature": ["noise", "mark"], "label": "label", "models": "bow", "trials": 1}
    board = shallows.compare(marked[60:], predictions={"old": old}, **options)
    assert next(row for row in board.results["models"] if row["name"] == "old")["test"] == 1


def test_a_teacher_reads_its_own_columns(of_titles):
    options = {"text": "body", "label": "label", "models": "bow", "trials": 1, "vectors": "none", "teacher": of_titles}
    board = shallows.compare(NEW, unlabelled=articles(90, 2).drop(columns="label"), **options)
    assert next(row for row in board.results["models"] if row["name"] == "teacher")["test"] == 1
    with pytest.raises(AmbiguityError, match="no column 'title'"):
        shallows.compare(NEW, unlabelled=articles(90, 2)[["body"]], **options)


def test_a_frame_with_unknown_names_is_refused_and_an_array_goes_by_place(of_documents):
    renamed = NEW[["title", "body"]].set_axis(["a", "b"], axis=1)
    with pytest.raises(DataError, match=r"reads 'title', 'body'.*column="):
        of_documents.predict(renamed)
    mapped = shallows.predict(of_documents, renamed, column={"title": "a", "body": "b"})["prediction"].to_pylist()
    assert mapped == of_documents.predict(renamed.to_numpy()) == of_documents.predict(NEW)
    with pytest.raises(SettingError, match="no model reads"):
        shallows.predict(of_documents, NEW, column={"titel": "body"})
    with pytest.raises(SettingError, match="no model reads"):
        shallows.evaluate(of_documents, NEW, column={"titel": "body"})


@pytest.mark.parametrize("block_bytes", [300, 1 << 20])
def test_a_record_may_lack_a_field_but_a_file_may_not(block_bytes, of_documents, cli, monkeypatch):
    monkeypatch.setattr("shallows.data.streams.BLOCK_BYTES", block_bytes)
    assert len(shallows.predict(of_documents, [{"body": "soup"}])) == 1
    of_documents.save("m")
    bodies = [json.dumps({"body": body}) + "\n" for body in NEW["body"].tolist() * 5]
    assert cli("predict", "m", stdin=bodies[0].encode()).code == 0
    assert cli("predict", "m", stdin=b"soup and bread\nrain\n").out.count("\n") == 2
    Path("late.jsonl").write_text("".join(bodies) + '{"title": "soup"}\n')
    assert cli("predict", "m", "late.jsonl").out.count("\n") == len(bodies) + 1
    Path("never.jsonl").write_text("".join(bodies))
    refusal = cli("predict", "m", "never.jsonl")
    assert (refusal.code, refusal.out) == (2, "")
    assert advised(refusal.err) == [["predict", "m", "never.jsonl", "--column", "title="]]


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("columns", "read"),
    [
        ({"Wording": "body"}, "Wording"),
        ({"Subject": "body"}, "Subject"),
        ({"queue": "label", "Wording": "body"}, "Wording"),
        ({"reply": "title", "text": "body"}, "text"),
        ({"reply": "title", "Wording": "body"}, None),
        ({"queue": "label", "Subject": "title"}, None),
        ({"queue": "label", "team": "other"}, None),
    ],
)
def test_the_only_plausible_text_stands_in_for_a_models_one_text(columns, read, extension, of_bodies, cli):
    of_bodies.save("m")
    frame, path = pd.DataFrame({name: NEW[own] for name, own in columns.items()}), f"new.{extension}"
    frame.to_csv(path, index=False) if extension == "csv" else frame.to_json(path, orient="records", lines=True)
    result = cli("predict", "m", path, "--also", "again=m", *["--header"] * (extension == "csv"))
    if read is None:
        assert (result.code, result.out) == (2, "") and "no column 'body'" in result.err
    else:
        answers = pd.DataFrame(map(json.loads, result.out.splitlines()))
        assert answers["prediction"].tolist() == answers["again"].tolist() == of_bodies.predict(NEW)
        assert f"no column 'body', so {read!r} is read" in result.err


def test_no_field_stands_in_while_the_models_own_may_yet_come(of_bodies, cli, monkeypatch):
    monkeypatch.setattr("shallows.data.streams.BLOCK_BYTES", 300)
    of_bodies.save("m")
    records = [{"note": title} for title in NEW["title"]] + [{"body": NEW["body"][0]}]
    Path("late.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    answers = [json.loads(line)["prediction"] for line in cli("predict", "m", "late.jsonl").out.splitlines()]
    assert answers == [None] * len(NEW) + of_bodies.predict(NEW[:1])


def test_only_a_labels_name_stands_in_for_the_label(of_bodies):
    rows = pd.DataFrame({"message": NEW["body"], "category": NEW["other"]})
    assert shallows.evaluate(of_bodies, rows)["accuracy"] == shallows.evaluate(of_bodies, NEW)["accuracy"]
    with pytest.raises(AmbiguityError, match="no column 'other'"):
        shallows.evaluate(of_bodies, rows.rename(columns={"category": "prediction"}))


def test_scores_go_by_a_column_in_any_case_or_by_a_folder(of_bodies, tmp_path):
    for month in ("may", "june"):
        (tmp_path / f"month={month}").mkdir()
        NEW.to_csv(tmp_path / f"month={month}" / "part.csv", index=False)
    assert set(shallows.evaluate(of_bodies, tmp_path, by="Month")["by"]["values"]) == {"may", "june"}


def test_nested_fields_are_found_in_dicts_and_frames():
    records = [{"doc": {"said": text}, "label": label} for text, label in zip(*topics(60), strict=True)]
    model = shallows.train(records, model="bow")
    assert model.predict(records) == model.predict(pd.DataFrame(records)) == topics(60)[1]


def test_advice_replaces_an_option_that_was_given(of_documents, cli):
    of_documents.save("m")
    NEW[["title", "body"]].set_axis(["a", "b"], axis=1).to_csv("-new.csv", index=False)
    commands = advised(cli("predict", "m", "--column=title=a", "--", "-new.csv").err)
    assert commands[0] == ["predict", "m", "--column", "title=a", "--column", "body=b", "--", "-new.csv"]
    assert cli(*commands[0]).code == 0


def test_binding_a_file_by_name_infers_nothing(of_titles, tmp_path):
    of_titles.save(tmp_path / "m")
    NEW.to_csv(tmp_path / "new.csv")
    script = "import sys, shallows; shallows.predict('m', 'new.csv'); print('shallows.data.roles' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split() == ["False"]
