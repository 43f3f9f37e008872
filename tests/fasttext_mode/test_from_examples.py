"""`train --out model.bin`, judged by fastText itself."""

import fasttext as reference
import pyarrow as pa
import pytest
from support import topics

import shallows
from shallows.base.errors import DataError, SettingError


def table(rows, seed=0):
    texts, labels = topics(rows, seed=seed, noise=0.2)
    return pa.table({"text": [text.title().replace(" ", ",\n", 1) for text in texts], "label": labels})


def answers_of(path, texts, **options):
    labels, _ = reference.load_model(str(path)).predict([text.replace("\n", " ") for text in texts], **options)
    return [[label.removeprefix("__label__") for label in row] for row in labels]


@pytest.mark.parametrize("name", ["model.bin", "MODEL.FTZ"])
def test_fasttext_scores_raw_text_as_we_report(tmp_path, name):
    path, test = tmp_path / name, table(200, seed=1)
    model = shallows.train(table(300), out=path, settings=["epoch=10"])
    answers = [label for (label,) in answers_of(path, test["text"].to_pylist())]
    accuracy = sum(a == b for a, b in zip(answers, test["label"].to_pylist(), strict=True)) / len(test)
    assert answers == model.predict(test["text"]) and shallows.evaluate(path, test)["accuracy"] == accuracy > 0.75
    assert reference.load_model(str(path)).is_quantized() == name.endswith("FTZ")


def test_text_without_spaces_is_learnt_by_its_characters(tmp_path):
    def review(row):
        return "".join(chr(0x5000 + row * step % 997) for step in range(1, 10)) + "好差"[row % 2] + chr(0x6000 + row)

    labels = ["good", "bad"] * 200
    shallows.train(pa.table({"text": list(map(review, range(400))), "label": labels}), out=tmp_path / "m.bin")
    answers = answers_of(tmp_path / "m.bin", list(map(review, range(400, 500))))
    assert sum(answer == [label] for answer, label in zip(answers, labels, strict=False)) > 90


def test_the_dictionary_has_no_rare_word_and_no_label_from_a_text(tmp_path):
    texts, labels = topics(90)
    texts[:4] = ["hunter2 " * 9, *["rain\0__label__quoted\n__label__too"] * 3]
    shallows.train(pa.table({"text": texts, "label": labels}), out=tmp_path / "m.bin")
    assert b"hunter2" not in (tmp_path / "m.bin").read_bytes()
    assert sorted(reference.load_model(str(tmp_path / "m.bin")).labels) == sorted({f"__label__{x}" for x in labels})


def test_many_labels_are_learnt_one_against_all(tmp_path):
    texts, labels = topics(150)
    shallows.train(pa.table({"text": texts, "label": [[label, "any"] for label in labels]}), out=tmp_path / "m.bin")
    assert sorted(*answers_of(tmp_path / "m.bin", ["rain storm fog"], k=-1, threshold=0.5)) == ["any", "weather"]


def test_labels_with_spaces_get_underscores_and_still_evaluate(cli):
    texts, labels = topics(90)
    data = pa.table({"text": texts, "label": [f"about {label}" for label in labels]})
    shallows.train(data, out="m.bin")
    assert answers_of("m.bin", ["rain storm fog"]) == [["about_weather"]]
    assert shallows.evaluate("m.bin", data)["accuracy"] == 1
    with pytest.raises(DataError, match="would both be 'a_b'"):
        shallows.train(pa.table({"text": texts, "label": ["a b", "a_b"] * 45}), out="m.bin", exact_labels=True)


@pytest.mark.parametrize(
    "flags", ["--model nbsvm", "--precision 0.9", "--metric macro_f1", "--set label=x", "--set autotuneDuration=3"]
)
def test_what_the_file_cannot_hold_is_refused(cli, tmp_path, topics_csv, flags):
    result = cli("train", topics_csv, "--out", "m.bin", *flags.split())
    assert result.code == 2 and "does not apply" in result.err and not list(tmp_path.iterdir())


def test_a_regression_is_refused(tmp_path):
    data = pa.table({"text": topics(90)[0], "label": [row / 7 for row in range(90)]})
    with pytest.raises(SettingError, match="safetensors"):
        shallows.train(data, out=tmp_path / "m.bin", task="regression")


def test_a_fasttext_name_gets_a_fasttext_file_or_a_refusal(cli, tmp_path):
    native = shallows.train(table(90), out="native")
    with pytest.raises(SettingError, match=r"shallows train DATA --out m\.ftz"):
        native.save("m.ftz")
    refused = cli("shrink", "native", "--size", "1MB", "--out", "m.ftz")
    assert refused.code == 2 and "fastText file" in refused.err and not (tmp_path / "m.ftz").exists()

    shallows.train(table(90), out="first.bin").save("ours.safetensors")
    shallows.load("ours.safetensors").save("again.bin")
    assert (tmp_path / "again.bin").read_bytes() == (tmp_path / "first.bin").read_bytes()
