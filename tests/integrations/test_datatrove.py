import copy
import json
import pickle

import pytest
from support import topics

import shallows

pytest.importorskip("datatrove")

from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

from shallows.integrations import DatatroveFilter


@pytest.fixture(scope="module")
def model():
    return shallows.Classifier().fit(*topics(300)).model_


def kept(step, *texts):
    return [doc.text for doc in step.run([Document(text, str(number)) for number, text in enumerate(texts)])]


def read(folder):
    return [json.loads(line) for path in sorted(folder.iterdir()) for line in path.read_text().splitlines()]


def test_in_a_real_pipeline(model, tmp_path):
    texts = topics(90, seed=1)[0]
    (tmp_path / "in").mkdir()
    for shard in range(2):
        lines = (json.dumps({"id": str(n), "text": texts[n]}) + "\n" for n in range(45 * shard, 45 * shard + 45))
        (tmp_path / "in" / f"{shard}.jsonl").write_text("".join(lines))
    model.save(tmp_path / "model.safetensors")
    dropped, written = (JsonlWriter(str(tmp_path / name), compression=None) for name in ("dropped", "kept"))
    step = DatatroveFilter(tmp_path / "model.safetensors", ("food", 0.5), exclusion_writer=dropped, batch_size=16)
    pipeline = [JsonlReader(str(tmp_path / "in")), step, written]
    LocalPipelineExecutor(pipeline, tasks=2, workers=1, logging_dir=str(tmp_path / "logs")).run()
    food = model.predict_proba(texts)[:, 0]
    found = [(doc["text"], doc["metadata"]["__label__food"]) for doc in read(tmp_path / "kept")]
    assert found == [(text, p) for text, p in zip(texts, food, strict=True) if p >= 0.5]
    assert (len(found), len(read(tmp_path / "dropped"))) == (30, 60)


def test_keeping_and_removing(model):
    texts = "soup rice bread", "rain fog snow", "goal team race", "zzz"
    assert kept(DatatroveFilter(model, {"food": 0.5, "sport": 0.5}), *texts) == [texts[0], texts[2]]
    assert kept(DatatroveFilter(model, {"food": 0}, [("sport", 0.5)], batch_size=1), *texts) == list(texts[:2])
    assert kept(pickle.loads(pickle.dumps(DatatroveFilter(model, remove_labels=("food", 0.5)))), *texts) == [*texts[1:]]


def test_with_no_labels_it_only_annotates(model):
    docs = list(DatatroveFilter(model).run([Document("soup", "1"), Document("zzz", "2")]))
    keys = "__label__food", "__label__sport", "__label__weather"
    assert docs[0].metadata == dict(zip(keys, model.predict_proba("soup"), strict=True))
    assert docs[1].metadata == dict.fromkeys(keys)


def test_an_executors_copies_share_the_model_but_not_their_counts(model, tmp_path):
    model.save(tmp_path / "model")
    for step in DatatroveFilter(model), DatatroveFilter(tmp_path / "model"):
        twin = copy.deepcopy(step)
        assert twin._model is step._model and twin.stats is not step.stats and kept(twin, "soup") == ["soup"]


@pytest.mark.parametrize("labels", [("fod", 0.5), ("food", 50), "food", ["food", "sport"]])
def test_a_mistake_is_found_before_the_pipeline_runs(model, labels):
    with pytest.raises(shallows.ShallowsError):
        DatatroveFilter(model, labels)


def test_a_fasttext_model(shared):
    step = DatatroveFilter(shared / "data/models/lid.176.ftz", [("fr", 0.65)])
    texts = "This is a sentence in English.", "Voici une phrase\nécrite en français."
    assert kept(step, *texts) == [texts[1]]


def test_a_model_of_records_finds_its_other_fields_in_the_metadata():
    records = [{"text": "the same words", "source": source, "label": source} for source in ("wiki", "spam") * 10]
    step = DatatroveFilter(shallows.train(records, feature="source"), ("wiki", 0.5))
    documents = [Document("the same words", source, metadata={"source": source}) for source in ("spam", "wiki")]
    assert [document.id for document in step.run(documents)] == ["wiki"]
