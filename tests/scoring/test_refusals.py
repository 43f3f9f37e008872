import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import topics

import shallows
from shallows.scoring.serve.service import Service

STRANGE = "could you translate bread into portuguese for my brother"


@pytest.fixture(scope="module")
def model():
    return shallows.Classifier(precision=0.9).fit(*topics(900)).model_


def test_predict_ends_with_the_shares_refused_beside_those_of_validation(cli, model):
    model.save("model")
    texts = topics(300, seed=1)[0] + [STRANGE] * 100
    done = cli("predict", "model", "--summary", "summary.json", stdin="\n".join(texts).encode())
    records = [json.loads(line) for line in done.out.splitlines()]
    answers = [record["prediction"] for record in records]
    assert answers == model.predict(texts) and list(records[0])[:3] == ["text", "prediction", "probability"]
    refusals = json.loads(Path("summary.json").read_text())["refusals"]
    assert refusals["abstained"] == {"share": answers.count(None) / 400, "in_validation": model.tuning["abstained"]}
    assert refusals["unfamiliar"]["share"] >= 0.25 > 0.06 > refusals["unfamiliar"]["in_validation"]
    shown = ["unfamiliar", *(f"{share:.1%}" for share in refusals["unfamiliar"].values())]
    assert done.err.splitlines()[-1].split() == shown


def test_a_few_piped_texts_get_only_their_answers(cli, model):
    model.save("model")
    done = cli("predict", "model", stdin=STRANGE.encode())
    assert json.loads(done.out)["abstention"] == "unfamiliar" and not done.err


def test_a_threshold_replaces_the_scope_too(model):
    answers = shallows.predict(model, pa.table({"text": [STRANGE]}), threshold=0)
    assert answers["prediction"].to_pylist() == ["food"]


def test_the_service_refuses_what_the_model_does(model):
    replies = Service(model, 1).predict((None, None), [STRANGE, topics(1, seed=1)[0][0]])
    assert [json.loads(reply)["prediction"] for reply in replies] == [None, "food"]


@pytest.fixture(scope="module")
def torn(model):
    """A model, and texts that it answers, doubts, finds unfamiliar and knows nothing in."""
    usual = topics(30, seed=1)[0]
    confidence = model.predict_proba(usual).max(axis=1)
    answered = sorted((own, text) for own, text in zip(confidence, usual, strict=True) if model.predict(text))
    model = replace(model, decision=replace(model.decision, abstain_below=float(np.median(confidence))))
    return model, [answered[-1][1], answered[0][1], STRANGE, ""]


def test_an_abstention_gives_its_reason_and_its_guess_at_every_door(cli, torn):
    model, texts = torn
    model.save("model")
    rows = shallows.predict(model, pa.table({"text": texts})).drop_columns("text").to_pylist()
    reasons = [None, "doubtful", "unfamiliar", "unfamiliar"]
    assert [row["abstention"] for row in rows] == [model.explain(text).abstention for text in texts] == reasons
    assert [row["guess"] for row in rows] == [None, model.explain(texts[1]).label, "food", None]
    assert rows[1]["guess_probability"] == pytest.approx(model.predict_proba(texts[1]).max())
    assert list(map(json.loads, Service(model, 1).predict((None, None), texts))) == rows
    assert "abstains, since it is doubtful" in cli("explain", "model", texts[1]).out
    assert json.loads(cli("explain", "model", STRANGE, "--json").out)["abstention"] == "unfamiliar"


def test_records_can_be_kept_by_the_reason(torn):
    model, texts = torn
    kept = shallows.predict(model, pa.table({"text": texts}), as_="topic", keep="topic_abstention=doubtful")
    assert kept["text"].to_pylist() == texts[1:2] and kept["topic_guess"].null_count == 0
    with pytest.raises(shallows.ShallowsError, match="'doubtful', 'unfamiliar'"):
        shallows.predict(model, pa.table({"text": texts}), keep="abstention=unsure")
