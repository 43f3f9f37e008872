"""The reproduction reads other copies of its data alike, and concludes only what its figures show."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.reproduction import controls, data
from benchmarks.reproduction.cells import all_cells
from benchmarks.reproduction.effort import SMOKE
from benchmarks.reproduction.figures import Cache
from benchmarks.reproduction.page import render
from shallows.text.inputs import Texts
from shallows.text.tokeniser import Tokeniser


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


def test_a_ranking_with_no_test_file_is_tested_on_its_development_file(tmp_path):
    for part, rows in ("train", 20), ("dev", 6):
        texts = [f"{part} {row}" for row in range(rows)]
        columns = {"text_a": texts, "text_b": texts, "label": [0, 1] * (rows // 2), "group": [0, 0, 1, 1] * 5}
        pq.write_table(
            pa.table({name: column[:rows] for name, column in columns.items()}), tmp_path / f"{part}.parquet"
        )
    train, dev, test, _ = data.split(tmp_path, "wikiqa", "tuned", 0, None)
    assert [len(train), len(dev), len(test)] == [18, 2, 6]
    assert test.targets.task == "ranking" and len(set(test.groups)) == 2


def test_splitting_at_spaces_survives_the_tokeniser():
    text = controls.split_at_spaces("Good. good good. don't")
    hashes = Texts(pa.array([text], pa.large_string())).tokens(Tokeniser()).hashes
    assert len(hashes) == 4 and hashes[0] == hashes[2] != hashes[1]


def page_of(tmp_path, accuracy_of):
    facts = {"rows": [9, 9, 25_000], "available": 9, "folder": "", "vectors": "", "epoch_seconds": None}
    facts |= {"cpu_seconds": 1, "search_seconds": 1, "candidates": [{"table": "tuned", "dev": 50, "test": 50}]}
    for cell in all_cells(SMOKE):
        if "subspace" not in cell.key:
            (path := tmp_path / "reproduction" / f"{cell.key}.json").parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(facts | {"accuracy": accuracy_of(cell.key)}))
    return render(Cache(tmp_path, SMOKE))


@pytest.mark.parametrize(("bag", "answer"), [(88, "Confirmed: it accounts"), (76, "We find no clear lead")])
def test_the_page_concludes_from_the_figures(tmp_path, bag, answer):
    assert "generated from\n0 of" in render(Cache(tmp_path, SMOKE))
    page = page_of(tmp_path, lambda key: bag if "sparse-bow" in key else 87 if "whole" in key else 76)
    assert f"on IMDB?** {answer}" in page and "| Shuffling costs the LSTM under 1 point ‡ | Yahoo † (+0.00" in page


@pytest.mark.parametrize(("refitted", "unexplained"), [(89, True), (92, False)])
def test_a_gap_is_unexplained_until_a_control_closes_it(tmp_path, refitted, unexplained):
    assert ("points remain" in page_of(tmp_path, lambda key: refitted if "refitted" in key else 88)) == unexplained
