import json
from pathlib import Path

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
    assert answers == model.predict(texts) and list(records[0]) == ["text", "prediction", "probability"]
    refusals = json.loads(Path("summary.json").read_text())["refusals"]
    assert refusals["abstained"] == {"share": answers.count(None) / 400, "in_validation": model.tuning["abstained"]}
    assert refusals["unfamiliar"]["share"] >= 0.25 > 0.06 > refusals["unfamiliar"]["in_validation"]
    shown = ["unfamiliar", *(f"{share:.1%}" for share in refusals["unfamiliar"].values())]
    assert done.err.splitlines()[-1].split() == shown


def test_a_threshold_replaces_the_scope_too(model):
    answers = shallows.predict(model, pa.table({"text": [STRANGE]}), threshold=0)
    assert answers["prediction"].to_pylist() == ["food"]


def test_the_service_refuses_what_the_model_does(model):
    replies = Service(model, 1).predict((None, None), [STRANGE, topics(1, seed=1)[0][0]])
    assert [json.loads(reply)["prediction"] for reply in replies] == [None, "food"]
