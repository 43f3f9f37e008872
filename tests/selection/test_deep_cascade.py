"""A table beside a deep model: the cascade, the verdict's price, and teaching."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import FILLER, topics, write_encoder

import shallows
from shallows.models.scorers.finetuned import TransformerScorer
from shallows.selection.deferral import share_to_defer

pytest.importorskip("torch"), pytest.importorskip("transformers")


def rows(count, seed):
    """In a third of the texts only the order of two distant words tells the label, which no bag can see."""
    random, (texts, labels) = np.random.default_rng(seed), topics(count, 2, seed)
    for row in range(0, count, 3):
        words = ["rain", "snow"] if labels[row] == "food" else ["snow", "rain"]
        filler = random.choice(FILLER, 7)
        texts[row] = " ".join([*filler[:2], words[0], *filler[2:5], words[1], *filler[5:]])
    return pa.table({"text": texts, "label": labels})


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return str(write_encoder(tmp_path_factory.mktemp("encoder"))[0])


def compare(encoder, train, test, models, **options):
    settings = {f"{name}.encoder": encoder for name in ("finetuned", "transformer") if name in models}
    settings |= {"finetuned.learning_rate": 0.003, "finetuned.epochs": 8} if "finetuned" in models else {}
    options = {"settings": settings, "trials": 1, "vectors": "none", "threads": 1} | options
    return shallows.compare(train, test=test, models=models, **options)


@pytest.fixture(scope="module")
def board(encoder):
    return compare(encoder, rows(900, 0), rows(300, 1), "bow,fused,transformer,finetuned,ensemble")


def scores(board):
    return {row["name"]: row["test"] for row in board.results["models"]}


def test_the_cascade_keeps_the_gain_and_asks_only_about_the_doubtful(board, monkeypatch):
    tests, cascade = scores(board), board.results["cascade"]
    assert tests["finetuned"] > tests["fused"] + 0.08 and cascade["partner"] == "finetuned"
    assert tests["cascade"] - tests["fused"] > 0.75 * (tests["finetuned"] - tests["fused"])
    asked, score_block = [], TransformerScorer.score_block
    monkeypatch.setattr(TransformerScorer, "score_block", lambda *own: asked.append(len(own[1])) or score_block(*own))
    test = rows(300, 1)
    answers = shallows.load(board["cascade"].to_bytes()).predict(test["text"])
    assert np.mean(np.array(answers) == test["label"].to_pylist()) == pytest.approx(tests["cascade"])
    assert 0.1 < sum(asked) / 300 == cascade["share"] < 0.5
    curve = dict(zip(cascade["shares"], cascade["scores"], strict=True))
    assert (curve[0], curve[cascade["share"]]) == pytest.approx((tests["fused"], tests["cascade"]))


def test_the_board_prices_the_choice_and_says_what_needs_pytorch(board, tmp_path):
    results, tests = board.results, scores(board)
    verdict, needing = " ".join(results["verdict"]), {row["name"] for row in results["models"] if row["needs_pytorch"]}
    assert needing == {"transformer", "finetuned", "cascade", "blend"} and results["recommended"] == "cascade"
    assert f"finetuned is {100 * (tests['finetuned'] - tests['fused']):.1f} points ahead of fused (95% int" in verdict
    assert "times as long to predict" in verdict and "It needs PyTorch" in verdict
    assert "transformer, frozen" in repr(board) and "transformer, frozen" in board.to_markdown()
    board.save(tmp_path, model="fused")
    page = (tmp_path / "report.html").read_text()
    assert "texts passed to finetuned" in page and "It needs PyTorch" not in page


def test_the_cascade_can_be_trained_again(board, encoder, monkeypatch):
    monkeypatch.chdir(Path(encoder).parent)  # A model keeps only the name of its encoder's folder.
    again, test = shallows.train(rows(900, 0), like=board["cascade"], threads=1), rows(300, 1)["text"]
    assert again.predict(test) == board["cascade"].predict(test)


def test_without_a_clear_win_there_is_no_cascade(encoder):
    train, test = (pa.table(dict(zip(("text", "label"), topics(150, seed=seed), strict=True))) for seed in (0, 1))
    results = compare(encoder, train, test, "fused,transformer").results
    verdict = " ".join(results["verdict"])
    assert results["cascade"] is None and {row["name"] for row in results["models"]} == {"fused", "transformer"}
    assert "transformer, a frozen encoder," in verdict and "PyTorch" not in verdict
    assert "add finetuned" in " ".join(results["next_steps"])


def test_the_share_ends_where_the_disagreements_do():
    table = np.linspace(0.01, 5, 100, dtype=np.float32)[:, None]
    shares = [share_to_defer(table, np.where(np.arange(100)[:, None] < wrong, -3, table)) for wrong in (0, 21, 100)]
    assert shares == [0.05, 0.2, 0.45]


def test_a_fine_tuned_teacher_never_sees_the_rows_that_judge_it(encoder, monkeypatch):
    from shallows.training.neural import finetuning

    (texts, labels), (new, truth), sizes, fit = topics(60), topics(90, seed=2), [], finetuning.fit
    monkeypatch.setattr(finetuning, "fit", lambda *own: sizes.append(len(own[1])) or fit(*own))
    teacher = shallows.FineTuned(encoder=encoder, learning_rate=0.003, epochs=10)
    unlabelled = pa.table({"text": topics(200, seed=1)[0]})
    data, options = pa.table({"text": texts, "label": labels}), {"vectors": "none", "threads": 1}
    model = shallows.train(data, teacher=teacher, unlabelled=unlabelled, **options)
    assert sorted(sizes) == [48, 60] and model.settings["taught"] and model.settings["recipe"] == "Fused"
    assert np.mean(np.array(model.predict(new)) == truth) > 0.9
