"""Models given records of several columns."""

import pytest
from support import topics, write_vectors

import shallows
from shallows.base.errors import DataError


def tickets():
    texts, labels = topics(60)
    return {"subject": ["hello"] * 60, "body": texts, "plan": ["free", "paid"] * 30, "label": labels}


@pytest.mark.parametrize("recipe", [shallows.SWEM, shallows.TTBB])
@pytest.mark.parametrize(
    "columns", [{"text": "body", "feature": "plan"}, {"text": ["subject", "body"], "one_document": True}]
)
def test_a_fixed_table_reads_the_texts_joined(recipe, columns, tmp_path):
    rows = tickets()
    fixed = recipe(table="fixed", vectors=write_vectors(tmp_path / "vectors.txt"))
    model = shallows.train(rows, model=fixed, label="label", **columns)
    assert shallows.evaluate(model, rows)["accuracy"] > 0.9


@pytest.mark.parametrize("text", ["body", ["subject", "body"]])
def test_a_query_is_refused_with_advice(text):
    query = pytest.importorskip("duckdb").sql("SELECT 'hello' AS subject, 'rain' AS body")
    model = shallows.train(tickets(), text=text, label="label")
    with pytest.raises(DataError, match=r"shallows\.predict"):
        model.predict(query)
