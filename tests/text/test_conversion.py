import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from shallows.base.errors import DataError
from shallows.text.conversion import LONGEST_TEXT, as_inputs, map_blocks

TEXTS = ["one", None, "thrée"]


@pytest.mark.parametrize(
    "given",
    [
        TEXTS,
        tuple(TEXTS),
        iter(TEXTS),
        np.array(["one", "", "thrée"]),
        np.array(["one", np.nan, "thrée"], object),
        pd.Series(TEXTS, index=[7, 8, 9]),
        pd.Series(TEXTS, dtype="category"),
        pd.DataFrame({"text": TEXTS}),
        pl.Series(TEXTS),
        pa.array(["skipped", *TEXTS])[1:],
        pa.chunked_array([TEXTS[:1], TEXTS[1:]]),
    ],
    ids=lambda given: type(given).__name__,
)
def test_every_container_gives_the_same_texts(given):
    assert as_inputs(given, "text").normalised().array.to_pylist() == ["one ", "", "thre\u0301e "]


@pytest.mark.parametrize("given", [[("a", "b")], np.array([["a", "b"]]), pd.DataFrame({"x": ["a"], "y": ["b"]})])
def test_two_columns_are_pairs(given):
    assert as_inputs(given).shown().array.to_pylist() == ["a ⇔ b"]


@pytest.mark.parametrize(
    ("given", "form", "message"),
    [
        ("one text", None, "Put it in a list"),
        ({"a"}, None, "Pass a list of strings"),
        (np.array("a"), None, "Pass a list of strings"),
        (["a", 3], None, "Text 2 is 3"),
        (np.full((2, 3), "a"), "pair", "3 values"),
        ([("a", "b"), ("c",)], None, "Row 2"),
        (["a"], "pair", "two texts"),
    ],
)
def test_bad_inputs_are_named(given, form, message):
    with pytest.raises(DataError, match=message):
        as_inputs(given, form)


def test_an_oversized_text_is_refused():
    with pytest.raises(DataError, match=r"Text 2 .* limit"):
        as_inputs(["a", "b" * (LONGEST_TEXT + 1)])


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_long_list_is_converted_in_parts_that_lose_nothing(threads):
    texts = [None if n % 97 == 1 else f"text {n} " * (n % 40) for n in range(6000)]
    parts = map_blocks(lambda block: block.array.to_pylist(), texts, "text", threads)
    assert len(parts) >= max(threads, 2)
    assert [text for part in parts for text in part] == [text or "" for text in texts]
    with pytest.raises(DataError, match="Text 6001 is 3"):
        map_blocks(len, [*texts, 3], "text", threads)


def test_half_a_surrogate_pair_changes_its_own_text_alone():
    assert as_inputs(["a\ufffd\ufffd\ufffdb", "c\ud800d"]).array.to_pylist() == ["a\ufffd\ufffd\ufffdb", "c d"]
