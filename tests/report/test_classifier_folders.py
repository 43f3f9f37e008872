"""`--predictions NAME=FOLDER`, against transformers run on one text at a time."""

import json

import numpy as np
import pyarrow as pa
import pytest
from support import topics, write_encoder

import shallows
from shallows.base.errors import DataError
from shallows.data.values import as_examples
from shallows.selection.hugging_face import open_classifier

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

TEXTS, LABELS = topics(45, seed=1)


def write_classifier(folder, names, *, with_tokeniser=True, with_head=True):
    """Untrained, but with weights large enough that its answers vary. Returns what gives a text's scores."""
    config = write_encoder(folder)[1].config
    config.update({"id2label": dict(enumerate(names)), "label2id": None, "initializer_range": 0.5})
    tokeniser = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), pad_token="[PAD]")
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    (network if with_head else network.bert).save_pretrained(folder)
    if with_tokeniser:
        tokeniser.save_pretrained(folder)
    else:
        (folder / "tokenizer.json").unlink()
    return lambda *texts: network(**tokeniser(*texts, return_tensors="pt")).logits[0].detach().numpy()


def test_it_is_scored_timed_and_sized(tmp_path):
    names = ["WEATHER", "Food", "sport"]
    scores = write_classifier(tmp_path, names)
    train, test = (pa.table({"text": x, "label": y}) for x, y in (topics(90), (TEXTS, LABELS)))
    results = shallows.compare(train, test=test, models="bow", trials=1, predictions={"bert": tmp_path}).results
    row, answers = results["models"][-1], [names[scores(text).argmax()].lower() for text in TEXTS]
    assert len(set(answers)) > 1 and row["test"] == pytest.approx(np.mean(np.array(answers) == LABELS))
    assert row["texts_per_second"] > 0 and row["bytes"] == (tmp_path / "model.safetensors").stat().st_size


def test_pairs_numbers_several_labels_and_long_texts(tmp_path):
    one, pairs = write_classifier(tmp_path / "one", ["LABEL_0"]), list(zip(TEXTS, TEXTS[::-1], strict=True))
    numbers = open_classifier(tmp_path / "one", as_examples(pairs, np.linspace(0, 1, 45), "regression"), "cpu")
    np.testing.assert_allclose(numbers.predict(pairs), [one(*pair)[0] for pair in pairs], atol=1e-4)
    matches = open_classifier(tmp_path / "one", as_examples(pairs, [0, 1, 0] * 15), "cpu")
    assert matches.predict(pairs) == [int(one(*pair)[0] > 0) for pair in pairs]
    two = write_classifier(tmp_path / "two", ["b", "a"])
    several = open_classifier(tmp_path / "two", as_examples(TEXTS, [["a"], ["a", "b"], []] * 15), "cpu")
    np.testing.assert_allclose(several.predict_proba(TEXTS[0]), 1 / (1 + np.exp(-two(TEXTS[0]))), atol=1e-4)
    assert several.labels == ["b", "a"] and len(several.predict(["soup " * 500])) == 1


def test_numbered_labels_need_numbered_data(tmp_path):
    write_classifier(tmp_path, ["LABEL_0", "LABEL_1", "LABEL_2"])
    assert open_classifier(tmp_path, as_examples(TEXTS, [2, 0, 1] * 15), "cpu").labels == [0, 1, 2]
    for labels in (LABELS, [1, 2, 3] * 15):
        with pytest.raises(DataError, match="id2label"):
            open_classifier(tmp_path, as_examples(TEXTS, labels), "cpu")


@pytest.mark.parametrize(
    ("flaw", "message"), [({"with_head": False}, "not a trained classifier"), ({"with_tokeniser": False}, "tokeniser")]
)
def test_a_folder_that_would_answer_at_random_is_refused(tmp_path, flaw, message):
    write_classifier(tmp_path, ["food", "sport", "weather"], **flaw)
    with pytest.raises(DataError, match=message):
        open_classifier(tmp_path, as_examples(TEXTS, LABELS), "cpu")


def test_code_in_the_folder_is_not_run(tmp_path):
    (tmp_path / "custom.py").write_text("raise SystemExit('ran')")
    own = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": own}))
    with pytest.raises(DataError, match="cannot open the classifier"):
        open_classifier(tmp_path, as_examples(TEXTS, LABELS), "cpu")
