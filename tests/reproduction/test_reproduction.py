"""The reproduction reads other copies of its data alike, and concludes only what its figures show."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.reproduction import data
from benchmarks.reproduction.cells import all_cells
from benchmarks.reproduction.effort import SMOKE
from benchmarks.reproduction.figures import Cache
from benchmarks.reproduction.page import render


def rated(tmp_path, labels):
    (folder := tmp_path / "yelp_full").mkdir()
    for part in "train", "test":
        pq.write_table(pa.table({"text": list("abcde"), "label": labels}), folder / f"{part}.parquet")
    return data.split(folder, "yelp_p", "untuned", 0, None).train


@pytest.mark.parametrize("labels", [data._RATINGS, [0, 1, 2, 3, 4], [1, 2, 3, 4, 5]], ids=str)
def test_ratings_become_the_same_polarity_however_they_are_written(tmp_path, labels):
    train = rated(tmp_path, labels)
    assert dict(zip(train.inputs.array.to_pylist(), train.targets.values, strict=True)) == {
        "a": 0,
        "b": 0,
        "d": 1,
        "e": 1,
    }


def test_unknown_ratings_are_refused(tmp_path):
    with pytest.raises(ValueError, match="expected all of the labels"):
        rated(tmp_path, [f"{stars} stars" for stars in range(1, 6)])


@pytest.mark.parametrize(("bag", "answer"), [(88, "Confirmed: it accounts"), (76, "We find no clear lead")])
def test_the_page_concludes_from_the_figures(tmp_path, bag, answer):
    assert "generated from\n0 of" in render(Cache(tmp_path, SMOKE))
    facts = {"rows": [9, 9, 25_000], "available": 9, "folder": "", "vectors": "", "epoch_seconds": None}
    for cell in all_cells(SMOKE):
        if "subspace" not in cell.key:
            accuracy = bag if "sparse-bow" in cell.key else 87 if "whole" in cell.key else 76
            (path := tmp_path / "reproduction" / f"{cell.key}.json").parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(facts | {"accuracy": accuracy, "cpu_seconds": 1, "search_seconds": 1}))
    page = render(Cache(tmp_path, SMOKE))
    assert f"on IMDB?** {answer}" in page and "| holds, for an undertrained LSTM |" in page
