"""What `train_supervised` and `quantize` make works in fastText, and is as good."""

import logging

import fasttext as reference
import numpy as np
import pytest

from shallows import core, fasttext
from shallows.base.errors import DataError, SettingError, TrainingError
from shallows.fasttext.training.supervised import _other_labels

LOSSES = ["softmax", "hs", "ns", "ova"]


def saved(model, path):
    model.save_model(path)
    return path.read_bytes()


@pytest.mark.parametrize("loss", LOSSES)
def test_it_learns_as_well_and_fasttext_reads_the_result(lab, small, loss, tmp_path):
    ours, theirs = fasttext.train_supervised(lab.train, loss=loss, **small), reference.load_model(lab.model(loss))
    assert ours.test(lab.test)[1] >= theirs.test(lab.test)[1] - 0.04 > 0.8  # Its own seeds differ by that much.
    for entries in "get_words", "get_labels":
        mine, wanted = (dict(zip(*getattr(model, entries)(True), strict=True)) for model in (ours, theirs))
        assert mine == wanted
    for options in None, {"cutoff": 300, "retrain": True, "input": lab.train, "qnorm": True, "qout": True, "dsub": 3}:
        if options:
            ours.quantize(**options)
        ours.save_model(tmp_path / "model")
        reloaded = reference.load_model(str(tmp_path / "model"))
        lab.assert_same_scores(ours, reloaded, lab.texts[:60], stepped=loss in ("ns", "ova"))
        assert reloaded.test(lab.test)[1] > 0.8


@pytest.mark.parametrize("lr", [0, 0.5])
def test_any_thread_count_gives_the_same_bytes(lab, small, lr, tmp_path):
    files = set()
    for thread in 0, 1, 12:
        model = fasttext.train_supervised(lab.train, **small | {"thread": thread, "lr": lr, "epoch": 1})
        assert model.get_input_matrix().any(axis=1).all()
        model.quantize(thread=thread, cutoff=300)
        files.add(saved(model, tmp_path / "model"))
    assert len(files) == 1


@pytest.mark.parametrize("loss", LOSSES)
def test_divergence_is_an_error_that_names_the_rate(loss, tmp_path):
    (tmp_path / "noise.txt").write_text("__label__a same\n__label__b same\n" * 300)
    with pytest.raises(TrainingError, match="lr=50"):
        fasttext.train_supervised(tmp_path / "noise.txt", lr=50, loss=loss, dim=4)


def test_arguments_follow_fasttext(lab, tmp_path):
    model = fasttext.train_supervised(lab.train, 0.2, 5, word_ngrams=1, min_count=3, pretrainedVectors=None, thread=0)
    assert (model.lr, model.dim, model.minCount, model.epoch, model.bucket, model.loss.name) == (
        0.2,
        5,
        3,
        5,
        0,
        "softmax",
    )
    for wrong in {"dims": 3}, {"input": lab.train}, {"minCount": 1, "min_count": 1}:
        with pytest.raises(TypeError):
            fasttext.train_supervised(lab.train, **wrong)
    for wrong in {"dim": 0}, {"loss": "hinge"}, {"wordNgrams": 2, "bucket": 0}, {"lr": -1}:
        with pytest.raises(SettingError, match=list(wrong)[-1]):
            fasttext.train_supervised(lab.train, **wrong)
    with pytest.raises(TrainingError, match="memory"):
        fasttext.train_supervised(lab.train, wordNgrams=2, bucket=2_000_000_000, dim=9000)
    (tmp_path / "empty.txt").touch()
    for path in tmp_path / "empty.txt", tmp_path / "missing.txt", tmp_path:
        with pytest.raises(DataError, match=path.name):
            fasttext.train_supervised(path)
    for call in (
        (lambda: model.predict("a\nb")),
        (lambda: model.predict(["a", "b\n"])),
        (lambda: model.predict("a", k=0)),
    ):
        with pytest.raises(ValueError, match=r"one line|k needs"):
            call()
    assert model.predict([]) == ([], [])
    with pytest.raises(SettingError, match="does not train word vectors"):
        fasttext.train_unsupervised(lab.train)


def test_another_label_prefix_and_rare_labels(tmp_path):
    (tmp_path / "tags.txt").write_text("#a x\r\n#b y\r\n" * 50 + "#rare x")
    model = fasttext.train_supervised(tmp_path / "tags.txt", label="#", minCountLabel=2, wordNgrams=2, bucket=50, lr=1)
    assert (model.labels, model.predict("y")[0]) == (["#a", "#b"], ("#b",))
    np.testing.assert_array_equal(model.get_sentence_vector("#rare x"), model.get_sentence_vector("x"))


def test_pretrained_vectors_start_the_table_and_join_the_dictionary(lab, tmp_path):
    (tmp_path / "words.vec").write_text("2 3\nx 1 2 3\nUnseen 4 5 6\n")
    model = fasttext.train_supervised(lab.train, dim=3, lr=0, minCount=999, pretrainedVectors=tmp_path / "words.vec")
    assert (model["x"].tolist(), model["Unseen"].tolist()) == ([1, 2, 3], [4, 5, 6])
    with pytest.raises(SettingError, match="Set dim to 3"):
        fasttext.train_supervised(lab.train, pretrainedVectors=tmp_path / "words.vec")


def test_quantising_is_as_faithful_as_fasttext_and_says_what_it_cost(lab, caplog):
    dense, ours = (fasttext.load_model(lab.model()) for _ in range(2))
    ours.quantize(dsub=3)
    theirs = fasttext.load_model(lab.model("softmax", "coded"))
    mine, wanted = (np.square(model.get_input_matrix() - dense.get_input_matrix()).mean() for model in (ours, theirs))
    assert 0 < mine < 1.25 * wanted
    with pytest.raises(SettingError, match="already"):
        ours.quantize()
    with caplog.at_level(logging.WARNING, "shallows"):
        dense.quantize(lab.test, cutoff=5)
    assert "agrees with the original on" in caplog.text


def test_reduce_model_and_the_other_helpers(lab):
    model = fasttext.load_model(lab.model())
    before = model.predict(lab.texts[0], k=3)
    np.testing.assert_allclose(fasttext.util.reduce_model(model, 7).predict(lab.texts[0], k=3)[1], before[1], atol=1e-5)
    assert fasttext.util.reduce_model(model, 6)["ka"].shape == (6,) and model.test(lab.test)[1] > 0.7
    with pytest.raises(SettingError, match="input matrix"):
        model.set_matrices(np.zeros((2, 6)), model.get_output_matrix())
    assert fasttext.util.test([["a"], ["b"]], [["a", "c"], ["c"]]) == (1 / 2, 1 / 3)
    assert fasttext.util.find_nearest_neighbor(np.array([3.0, 1, 2]), np.eye(3), {0}) == 2


def test_autotune_improves_keeps_what_was_set_and_can_be_repeated(lab, tmp_path, monkeypatch):
    monkeypatch.setattr("shallows.fasttext.training.autotune._MOST_TRIALS", 5)
    fixed = {"dim": 8, "bucket": 500, "epoch": 2}
    tuned = fasttext.train_supervised(lab.train, autotuneValidationFile=lab.test, **fixed)
    assert (tuned.dim, tuned.epoch) == (8, 2)
    assert tuned.test(lab.test)[1] > fasttext.train_supervised(lab.train, **fixed).test(lab.test)[1]
    chosen = {name: getattr(tuned, name) for name in ("lr", "wordNgrams", "minn", "maxn")}
    again = fasttext.train_supervised(lab.train, **fixed, **chosen)
    assert saved(again, tmp_path / "again") == saved(tuned, tmp_path / "tuned")


def test_autotune_without_buckets_tries_no_n_grams(lab, monkeypatch):
    monkeypatch.setattr("shallows.fasttext.training.autotune._MOST_TRIALS", 5)
    tuned = fasttext.train_supervised(lab.train, autotuneValidationFile=lab.test, dim=4, bucket=0, epoch=1)
    assert (tuned.wordNgrams, tuned.maxn, tuned.bucket) == (1, 0, 0)


@pytest.mark.parametrize("metric", ["f1:__label__1", "precisionAtRecall:30", "recallAtPrecision:50:__label__0"])
def test_autotune_meets_a_size_limit(lab, small, metric, tmp_path):
    tuning = {"autotuneValidationFile": lab.test, "autotuneDuration": 0, "autotuneMetric": metric}
    model = fasttext.train_supervised(lab.train, autotuneModelSize="14k", **tuning, **small)
    assert 13_900 < len(saved(model, tmp_path / "small.ftz")) <= 14_000
    with pytest.raises(TrainingError, match="Raise autotuneModelSize"):
        fasttext.train_supervised(lab.train, autotuneModelSize="1k", **tuning, **small)


def test_autotune_on_three_rows_skips_a_failing_trial(tmp_path, monkeypatch):
    (path := tmp_path / "three.txt").write_text("__label__a x\n__label__b y\n__label__a x z\n")
    refusals = [TrainingError("no memory")]

    def require_memory(*_):
        if refusals:
            raise refusals.pop()

    monkeypatch.setattr("shallows.fasttext.training.supervised.require_memory", require_memory)
    model = fasttext.train_supervised(path, autotuneValidationFile=path, autotuneModelSize="8M", bucket=99)
    assert not refusals and not model.is_quantized() and model.test(path)[1] == 1
    for wrong in {"autotuneMetric": "auc"}, {"autotuneModelSize": "big"}:
        with pytest.raises(SettingError, match=next(iter(wrong))):
            fasttext.train_supervised(path, autotuneValidationFile=path, **wrong)


def test_a_listed_step_matches_the_formula():
    random = np.random.default_rng(0)
    table, head = random.normal(size=(2, 4, 3)).astype(np.float32)
    ids, listed, targets = np.uint32([1, 3, 1]), np.uint32([2, 0]), np.float32([1, 0])
    hidden = table[ids].mean(axis=0)
    steps = 0.5 * (targets - 1 / (1 + np.exp(-head[listed] @ hidden)))
    wanted_table, wanted_head = table.copy(), head.copy()
    np.add.at(wanted_table, ids, steps @ head[listed] / 3)
    wanted_head[listed] += np.outer(steps, hidden)
    text, target, ones = (ids, np.int64([0, 3])), (listed, targets, np.int64([0, 2])), np.ones(3, np.float32)
    core.sgd_epoch((text, ones, target, ones[:1], "listed", 0.0), np.int64([0]), (0.5, 0.5), table, head)
    np.testing.assert_allclose([table, head], [wanted_table, wanted_head], atol=1e-6)


def test_negatives_follow_the_shares_and_avoid_the_label():
    drawn = _other_labels(np.arange(3), np.array([4.0, 3, 1]), 20_000, np.random.default_rng(0))
    shares = [np.bincount(row, minlength=3) / len(row) for row in drawn]
    np.testing.assert_allclose(shares, [[0, 3 / 4, 1 / 4], [4 / 5, 0, 1 / 5], [4 / 7, 3 / 7, 0]], atol=0.015)


def test_nearest_centroids_matches_numpy():
    points, centroids = np.random.default_rng(0).normal(size=(2, 256, 3)).astype(np.float32)
    codes = core.nearest_centroids(points, np.ascontiguousarray(centroids.T))
    np.testing.assert_array_equal(codes, np.square(points[:, None] - centroids).sum(axis=2).argmin(axis=1))
