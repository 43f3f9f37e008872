"""Records of several texts and features, from training to every way of scoring."""

import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.base import clone
from support import FILLER, TOPICS, topics, write_vectors

import shallows
from shallows import SWEM, BagOfWords, Classifier, Embedder, Ensemble, Regressor
from shallows.base.errors import DataError, SettingError
from shallows.models.scorers.bag import Bag
from shallows.models.scorers.features import tags_in
from shallows.models.scorers.fields import FieldScorer, WithSides
from shallows.text.conversion import as_texts

FIELDS = ["subject", "body"]


def tickets(rows, seed=0):
    """The request is in either field. The text is right in 60% of rows, and each feature in 80%."""
    random, (texts, labels) = np.random.default_rng(seed), topics(rows, seed=seed, noise=0.6)

    def hints():
        truth = np.array([list(TOPICS).index(label) for label in labels])
        return np.where(random.random(rows) < 0.3, random.integers(3, size=rows), truth)

    in_subject = random.random(rows) < 0.35
    columns = {"subject": np.where(in_subject, texts, ""), "body": np.where(in_subject, "", texts)}
    columns["plan"] = [f"plan {'ABC'[hint]}" for hint in hints()]
    columns["amount"] = 10.0 ** (np.array([1, 0, 2])[hints()] + random.random(rows))  # Not monotonic in the label.
    columns["marks"] = [[f"mark{random.integers(9)}", f"kind {hint}"] for hint in hints()]
    return pd.DataFrame({**columns, "label": labels})


def crossed(rows, seed=0):
    """The title names the label, and the body another topic in the same words."""
    random, names = np.random.default_rng(seed), list(TOPICS)

    def sentence(topic, fillers):
        return " ".join(random.permutation([random.choice(TOPICS[topic]), *random.choice(FILLER, fillers)]))

    labels, others = random.choice(names, (2, rows))
    bodies = [sentence(other, 9) for other in others]
    return pd.DataFrame({"title": [sentence(label, 3) for label in labels], "body": bodies, "label": labels})


TRAIN, TEST = tickets(600), tickets(600, seed=1)


def accuracy(model, frame=TEST):
    return np.mean(np.array(model.predict(frame)) == frame["label"])


@pytest.fixture(scope="module")
def featured():
    return shallows.train(TRAIN, feature=["plan", "amount", "marks"])


@pytest.mark.parametrize("options", [{}, {"text": FIELDS}])
def test_fields_that_count_alike_are_the_joined_text(options):
    model = shallows.train(TRAIN[[*FIELDS, "label"]], **options)
    by_hand = Classifier().fit(TRAIN["subject"] + " " + TRAIN["body"], TRAIN["label"])
    assert model.columns.text == tuple(FIELDS) and isinstance(model.scorer, Bag)
    assert model.predict(TEST) == by_hand.predict(TEST["subject"] + " " + TEST["body"]).tolist()
    assert shallows.evaluate(model, TEST)["rows"] == len(TEST)


def test_a_word_counts_differently_in_a_title_where_that_helps(notices):
    model = shallows.train(crossed(400).assign(footer="sent from my phone"), text=["title", "body", "footer"])
    assert [type(member) for member in model.scorer.members] == [Bag, FieldScorer]
    assert "the words of 'title' apart" in notices.text
    assert accuracy(model, crossed(200, seed=1).assign(footer="")) > 0.95
    assert model.predict([{"title": "rain", "body": "soup"}, {"title": "soup", "body": "rain"}]) == ["weather", "food"]


def test_a_pair_is_still_compared():
    def pairs(seed):
        texts = topics(200, seed=seed)[0]
        return list(zip(texts * 2, texts + texts[3:] + texts[:3], strict=True)), [1] * 200 + [0] * 200

    same = Classifier().fit(*pairs(0))
    assert same.score(*pairs(1)) > 0.95
    with pytest.raises(DataError, match="two texts"):
        same.model_.predict("one text")


@pytest.mark.parametrize("feature", ["plan", "amount", "marks"])
def test_a_feature_with_signal_raises_the_score(feature):
    plain = shallows.train(TRAIN)
    assert plain.columns.features == ()
    assert accuracy(shallows.train(TRAIN, feature=feature)) > accuracy(plain) + 0.15


def test_unseen_and_missing_values_add_nothing(featured):
    text = {"body": "rain and soup"}
    odd = [{"plan": "new", "amount": "n/a", "marks": ["never seen"]}, {"plan": None, "amount": np.nan, "marks": []}]
    for record in odd:
        np.testing.assert_array_equal(featured.predict_proba(text | record), featured.predict_proba(text))
    np.testing.assert_array_equal(featured.predict_proba(text["body"]), featured.predict_proba(text))
    assert featured.predict(text | {"amount": 1e300}) == featured.predict(text | {"amount": 999}) == "weather"
    assert featured.predict({"body": "", "plan": "plan C"}) == featured.predict({"body": "", "plan": "plan A"})


def test_tags_are_what_lies_between_separators():
    cells = ["a b, c", '["A  b", "c"]', "c|a b;", "", "a", "b a", ",,"]
    expected = [["a b", "c"], ["a b", "c"], ["c", "a b"], [], ["a"], ["b a"], []]
    keys, offsets = tags_in(as_texts(cells), None)
    assert np.diff(offsets).tolist() == list(map(len, expected))
    flat = np.array([tag for tags in expected for tag in tags])
    np.testing.assert_array_equal(keys[:, None] == keys, flat[:, None] == flat)


def test_every_container_of_records_gets_the_same_answers(featured, tmp_path):
    frame, names = TEST[:40].drop(columns="label"), featured.columns.fields
    expected, records = featured.predict_proba(frame), frame.to_dict("records")
    rows = [tuple(record[name] for name in names) for record in records]
    featured.save(tmp_path / "model")
    for model in (shallows.load(tmp_path / "model"), pickle.loads(pickle.dumps(featured))):
        for given in (frame.iloc[:, ::-1], pa.Table.from_pandas(frame), records, rows):
            np.testing.assert_array_equal(model.predict_proba(given), expected)
    np.testing.assert_array_equal(featured.predict_proba(records[3]), expected[3])
    frame.to_csv(tmp_path / "new.csv", index=False)
    frame.to_json(tmp_path / "new.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "new.parquet")
    for path in tmp_path.glob("new.*"):
        scored = shallows.predict(featured, path)
        np.testing.assert_allclose(scored["probability"].to_pylist(), expected.max(axis=1), atol=1e-4)
        np.testing.assert_allclose(shallows.embed(featured, path)["embedding"].to_pylist(), featured.embed(frame), 1e-5)
    with pytest.raises(DataError, match="reads 'plan', but the frame has"):
        featured.predict(frame.drop(columns="plan"))


def test_explanations_name_the_field_and_add_up(featured):
    why = featured.explain({"subject": "rain", "body": "cold soup", "plan": "plan C", "amount": 500})
    assert {"subject: rain", "body: soup", "plan: plan C", "amount: 500"} <= dict(why.parts).keys()
    assert why.method == "exact" and why.base + sum(dict(why.parts).values()) == pytest.approx(why.score, abs=1e-4)


def test_the_commands_take_the_same_records(cli):
    TRAIN.to_csv("old.csv", index=False)
    TEST[:5].to_csv("new.csv", index=False)
    trained = cli("train", "old.csv", "--feature", "plan", "--precision", "0.6", "--out", "m")
    assert trained.code == 0 and "--text subject --text body --one-document --feature plan" in trained.err
    assert json.loads(cli("evaluate", "m", "new.csv", "--json").out)["rows"] == 5
    assert "plan: plan" in cli("explain", "m", "--data", "new.csv").out
    assert "body: rain" in cli("explain", "m", "rain").out
    assert cli("train", "old.csv", "--like", "m", "--out", "again").code == 0
    assert shallows.load("again").columns == shallows.load("m").columns
    assert "alone" in cli("study", "word-order", "old.csv", "--feature", "plan", "--out-dir", "o").err


def test_a_model_of_pairs_says_what_a_lone_text_lacks(cli):
    shallows.train(tickets(40), text=FIELDS).save("pairs")
    pq.write_table(pa.table({"text": ["hello"]}), "lone.parquet")
    assert "two texts in each record ('subject', 'body')" in cli("predict", "pairs", "lone.parquet").err


def test_a_model_of_records_shrinks(tmp_path):
    train, test = crossed(600), crossed(200, seed=1)
    model = shallows.train(train, model=BagOfWords(ngrams=4), text=["title", "body"], out=tmp_path / "m")
    report = shallows.shrink(tmp_path / "m", size=len(model.to_bytes()) // 2, data=test)
    assert isinstance(model.scorer, WithSides) and report["after"] > 0.9


def test_n_gram_presets_compete_on_two_columns_and_the_audit_flags_a_giveaway(tmp_path, notices):
    frame = TRAIN.assign(agent=TRAIN["label"].map({"food": "ann", "sport": "bo", "weather": "cy"}))
    models = ["majority", "bow", "fused", "overlap", "ensemble"]
    options = {"text": FIELDS, "feature": ["plan", "agent"], "models": models, "trials": 1, "vectors": "none"}
    shallows.compare(frame, out_dir=tmp_path, **options)
    results = json.loads((tmp_path / "results.json").read_text())
    scores = {row["name"]: row["test"] for row in results["models"]}
    assert scores.pop("majority") < 0.5 and sorted(scores) == sorted(models[1:]) and min(scores.values()) > 0.95
    assert "'agent' gives the label away" in notices.text and "'plan' gives" not in notices.text
    assert "gives the label away" in (tmp_path / "report.html").read_text()
    assert accuracy(shallows.load(tmp_path / "model.safetensors"), frame) > 0.95


@pytest.mark.parametrize("rows", [12, 200])
@pytest.mark.parametrize("recipe", [None, SWEM(vectors=None, hidden=4, dim=4), Ensemble(members=("bow", "fasttext"))])
def test_features_serve_any_recipe_and_few_rows(recipe, rows):
    frame = TRAIN[:rows].assign(body=topics(rows, labels=1)[0], empty=None)[["body", "amount", "empty"]]
    regressor = clone(Regressor(recipe, feature=["amount", "empty"])).fit(frame, np.log10(frame["amount"]))
    low, high = regressor.predict([{"body": "soup", "amount": amount} for amount in (2, 900)])
    assert high > low + (1 if rows > 100 else 0)


@pytest.mark.parametrize("task", ["multi-label", "ranking"])
def test_features_serve_other_tasks(task):
    frame = TRAIN.assign(subject="which one", body=topics(len(TRAIN), labels=1)[0], group=np.arange(len(TRAIN)) // 3)
    frame["label"] = [[label, "any"] if task == "multi-label" else int(label == "food") for label in frame["label"]]
    models = ["overlap", "ensemble"] if task == "ranking" else ["bow"]
    board = shallows.compare(frame, text=FIELDS, feature="plan", task=task, models=models, trials=1, vectors="none")
    food = board.best.predict_proba([{"body": "soup", "plan": f"plan {plan}"} for plan in "AB"])[:, 1]
    assert food[0] > 0.6 and food[1] < 0.3


def test_a_feature_does_not_undo_class_weights():
    frame, new = (rows.assign(noise=np.arange(len(rows)) % 2)[[*FIELDS, "noise"]] for rows in (TRAIN, TEST))
    rare, newly_rare = ((rows["label"] == "food") & (np.arange(len(rows)) % 5 < 2) for rows in (TRAIN, TEST))

    def mean_over_classes(weight):
        chances = Classifier(BagOfWords(class_weight=weight), feature="noise").fit(frame, rare).predict_proba(new)[:, 1]
        return (chances[newly_rare].mean() + chances[~newly_rare].mean()) / 2

    assert mean_over_classes(None) < 0.2
    assert mean_over_classes("balanced") == pytest.approx(0.5, abs=0.1)


def test_estimators_match_frames_by_name(tmp_path):
    frame = crossed(300)
    classifier = Classifier().fit(frame[["title", "body"]], frame["label"])
    assert classifier.feature_names_in_.tolist() == ["title", "body"]
    assert classifier.score(frame[["label", "body", "title"]], frame["label"]) > 0.95
    assert classifier.score(frame[["body", "title"]].to_numpy(), frame["label"]) < 0.6
    with pytest.raises(DataError, match="reads 'body'"):
        classifier.predict(frame[["title", "label"]])
    assert not hasattr(classifier.fit(frame["title"], frame["label"]), "feature_names_in_")

    write_vectors(tmp_path / "vectors.txt")
    texts = frame.assign(more=frame["title"])[["title", "body", "more"]]
    embedder = Embedder(SWEM(vectors=str(tmp_path / "vectors.txt"), pooling="hier")).fit(texts)
    np.testing.assert_array_equal(embedder.transform(texts.iloc[:, ::-1]), embedder.transform(texts))


def test_rows_of_several_texts_need_no_names():
    rows = [(title, "", body) for title, body, _ in crossed(120).to_numpy()]
    labels = crossed(120)["label"]
    assert Classifier().fit(rows, labels, dev=(rows[:40], labels[:40])).score(rows, labels) > 0.9


def test_a_fasttext_file_says_how_to_get_one_text(tmp_path):
    with pytest.raises(SettingError, match="--text"):
        shallows.train(TRAIN, out=tmp_path / "model.bin")


def test_ag_news_titles_and_bodies_are_as_good_as_joined(shared):
    table = pq.read_table(shared / "inputs" / "ag_fields.parquet").to_pandas()
    train, test = table[:2000], table[2000:]
    by_hand = Classifier().fit(train["title"] + " " + train["body"], train["label"])
    least = by_hand.score(test["title"] + " " + test["body"], test["label"]) - 0.005
    assert shallows.evaluate(shallows.train(train), test)["accuracy"] >= least


@pytest.mark.parametrize("text", ["body", FIELDS])
def test_a_frames_row_is_one_record_and_its_column_is_a_batch(text):
    frame = tickets(60)
    model = shallows.train(frame, text=text, label="label", one_document=text == FIELDS)
    frame = frame.rename(columns=str.title)
    expected, rows = model.predict(frame), [row for _, row in frame.iterrows()]
    assert frame.apply(model.predict, axis=1).tolist() == model.predict(rows) == expected
    assert [model.predict(row) for row in frame.itertuples()] == expected
    np.testing.assert_allclose(model.predict_proba(rows[3]), model.predict_proba(frame)[3])
    assert str(model.explain(rows[3])) == str(model.explain(rows[3].to_dict()))
    assert model.predict(frame.set_axis([f"t{n}" for n in range(60)])["Body"]) == model.predict(list(frame["Body"]))
