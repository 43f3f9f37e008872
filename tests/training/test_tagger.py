import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.base import clone

import shallows
from shallows import CRF, Tagger
from shallows.base.errors import DataError, SettingError
from shallows.models.scorers.emissions import Templates
from shallows.text.conversion import as_inputs
from shallows.training.crf import PREFIX, SHAPE, SUFFIX, WORD

NAMES, PLACES = ["Ann", "Bob", "Carla", "Dev", "Émile"], ["Paris", "Oslo", "Lima", "Accra"]


def travels(count, seed=0):
    random, sentences, tags = np.random.default_rng(seed), [], []
    for _ in range(count):
        name, filler = random.choice(NAMES, random.integers(1, 3)).tolist(), ["then"] * random.integers(3)
        sentences.append([*filler, *name, "flew", "to", str(random.choice(PLACES)), "."])
        tags.append([*["O"] * len(filler), *["B-PER", "I-PER"][: len(name)], "O", "O", "B-LOC", "O"])
    return sentences, tags


@pytest.fixture(scope="module")
def tagger():
    return Tagger().fit(*travels(100))


def test_unseen_names_are_tagged_from_context_and_shape(tagger):
    assert tagger.predict(["then Zoe Quist flew to Kyiv .", []]) == [
        ["O", "B-PER", "I-PER", "O", "O", "B-LOC", "O"],
        [],
    ]
    assert tagger.score(*travels(30, seed=1)) == 1


def test_a_sentence_scores_the_same_alone_in_a_batch_and_from_a_file(tagger):
    sentences = [*travels(5, seed=2)[0], ["", " ", "中文", "a" * 500], []]
    together = tagger.predict_proba(sentences)
    for model in (shallows.load(tagger.model_.to_bytes()), pickle.loads(pickle.dumps(tagger.model_))):
        for sentence, expected in zip(sentences, together, strict=True):
            assert expected.shape == (len(sentence), 4)
            np.testing.assert_array_equal(model.predict_proba([sentence])[0], expected)


def test_threads_do_not_change_the_model():
    data = travels(2000)
    assert len({Tagger(CRF(epochs=1), n_jobs=jobs).fit(*data).model_.to_bytes() for jobs in (1, 3)}) == 1


def test_the_parameter_count_is_the_table_and_the_transitions():
    sentences, tags = travels(100)
    recipe = CRF(window=1, affixes=False, shapes=False, min_count=1)
    words = len({word for sentence in sentences for word in sentence})
    assert Tagger(recipe).fit(sentences, tags).model_.scorer.parameters == 4 * words + 5 * 5


def test_transitions_alone_can_carry_the_answer():
    sentences, tags = [["x"] * n for n in range(1, 9)] * 10, [list("ab" * 4)[:n] for n in range(1, 9)] * 10
    assert Tagger(CRF(window=1)).fit(sentences, tags).predict([["x"] * 12]) == [list("ab" * 6)]


def test_weights_settle_a_contradiction():
    for weights, winner in (([5, 1], "a"), ([1, 5], "b")):
        fitted = Tagger().fit([["x"], ["x"]] * 10, [["a"], ["b"]] * 10, sample_weight=weights * 10)
        assert fitted.predict([["x"]]) == [[winner]]


def test_pretrained_vectors_reach_words_that_training_lacked(tmp_path):
    (path := tmp_path / "vectors.txt").write_text("cat 1 0\ndog 0.9 0.1\nemu 1 0.1\nrun 0 1\nhop 0.1 1\nsit 0 0.9\n")
    recipe = CRF(vectors=path, window=1, affixes=False, shapes=False)
    fitted = Tagger(recipe).fit([["cat"], ["dog"], ["run"], ["hop"]] * 5, [["N"], ["N"], ["V"], ["V"]] * 5)
    assert shallows.load(fitted.model_.to_bytes()).predict([["emu"], ["sit"]]) == [["N"], ["V"]]


@pytest.mark.parametrize(
    ("trait", "alike", "unlike"),
    [
        (WORD, ["Don't", "don't"], "dont"),
        (SHAPE, ["Москва", "Émile", "Ann"], "émile"),
        (SHAPE, ["12-30", "1999-200"], "12.30"),
        (PREFIX + 1, ["Москва", "море"], "мир"),
        (SUFFIX + 1, ["東京都", "京都"], "首都"),
    ],
)
def test_traits_count_characters_in_any_script(trait, alike, unlike):
    keys, _ = Templates(((0, trait, 0, trait),)).keys(as_inputs([[*alike, unlike]], "tokens"))
    assert len(set(keys[:-1])) == 1 and keys[-1] != keys[0]


def test_parts_that_a_kernel_would_misread_are_refused(tagger):
    chain = tagger.model_.scorer
    for damage in (
        lambda: replace(chain, transitions=chain.transitions[1:]),
        lambda: replace(chain.emissions, table=chain.emissions.table[1:]),
        lambda: Templates(((9, WORD, 0, WORD),)),
        lambda: Templates(((0, WORD, 0, 99),)),
    ):
        with pytest.raises(ValueError, match="expected"):
            damage()


def test_a_stray_tag_does_not_turn_the_score_into_accuracy(tagger):
    sentence = ["Ann", "flew", "to", "Oslo", "."]
    assert tagger.score([sentence], [["B-PER", "O", "O", "B-PER", "PUNCT"]]) == 0.5
    assert tagger.score([], []) == 0


def test_bad_input_is_explained(tagger):
    for method in (tagger.predict, tagger.predict_proba):
        with pytest.raises(DataError, match="in a list"):
            method("Ann flew")
    with pytest.raises(DataError, match="Sentence 1 has 2 tokens but 1 tags"):
        Tagger().fit([["a", "b"]], [["O"]])
    with pytest.raises(SettingError, match="crf"):
        Tagger("bow").fit(*travels(5))


def test_settings_are_parameters(tagger):
    assert clone(tagger).set_params(recipe__window=3).recipe == CRF(window=3)


def test_the_commands_tag(cli):
    rows = [json.dumps({"tokens": tokens, "tags": tags}) for tokens, tags in zip(*travels(120), strict=True)]
    Path("data.jsonl").write_text("\n".join(rows))
    assert cli("train", "data.jsonl", "--out", "tagger.safetensors").code == 0
    assert json.loads(cli("evaluate", "tagger.safetensors", "data.jsonl", "--json").out)["span_f1"] == 1
    records = list(map(json.loads, cli("predict", "tagger.safetensors", "data.jsonl").out.splitlines()))
    assert [record["prediction"] for record in records] == travels(120)[1]
    assert cli("compare", "data.jsonl", "--trials", 2, "--vectors", "none", "--out-dir", "out").code == 0
    results = json.loads(Path("out/results.json").read_text())
    assert results["metric"] == "span_f1"
    assert {row["name"]: row["test"] for row in results["models"]} == {"crf": 1, "majority": 0}


def test_chunking_real_text(shared):
    table = pq.read_table(shared / "data/conll2000/train.parquet")
    tokens, tags = table["tokens"].to_pylist(), table["tags"].to_pylist()
    assert Tagger(CRF(epochs=4)).fit(tokens[:3000], tags[:3000]).score(tokens[-500:], tags[-500:]) > 0.88


def test_a_window_is_centred_so_must_be_odd():
    with pytest.raises(SettingError, match="odd number"):
        CRF(window=2)
