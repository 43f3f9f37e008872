import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import topics

from shallows import ShallowsError
from shallows.base.errors import AmbiguityError
from shallows.data.dates import holds_dates, read_times

MOMENTS = [datetime(2023, 8, 25, 0, 5) + timedelta(days=17 * step, minutes=97 * step) for step in range(14)]


def read(cells, time_format=None):
    return read_times(pa.chunked_array([pa.array(cells)]), np.arange(len(cells)) + 2, "data.csv: 'day'", time_format)


def written(form):
    """One field at a time, since Windows formats only the characters of its code page."""
    parts = re.findall("%?.", form)
    return ["".join(moment.strftime(part) if "%" in part else part for part in parts) for moment in MOMENTS]


def seconds(form):
    moments = np.array(MOMENTS, "datetime64[s]" if "%M" in form else "datetime64[D]")
    return moments.astype("datetime64[s]").astype(int).tolist()


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S UTC", "%Y年%m月%d日 %H:%M"),
        *("%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M Uhr", "%m/%d/%y", "%d-%b-%Y", "%d/%b/%Y:%H:%M:%S +0000"),
        *("%A, %B %dth, %Y at %I:%M%p", "%a, %d %b %Y %H:%M:%S +0000 (UTC)", "%a %b %d %H:%M:%S +0000 %Y"),
        *("%d %B %Y %H:%M IST", "%Y-%m-%d %H:%M:%S,000", "%H:%M %b %d, %Y", "%b %d, %Y, %I:%M\u202f%p"),
        *("%H:%M %d/%m/%Y", "%Y%m%dT%H%M%SZ", "%Y. %m. %d.", "%d-%b-%y", "%d/%b/%y %I:%M %p"),
    ],
)
def test_dates_with_one_reading_are_read_as_people_write_them(form):
    assert read(written(form)).tolist() == seconds(form)
    assert holds_dates(pa.chunked_array([written(form)]))


@pytest.mark.parametrize(
    "cells",
    [
        MOMENTS,
        [moment.date() for moment in MOMENTS],
        pa.array(MOMENTS, pa.timestamp("ns", "Europe/Berlin")),
        pa.array([1, 2, 3], pa.timestamp("s", "Nowhere/Land")),
        [9, 10, 1_700_000_000],
        [2019, 2020, 2024],
        [45123.5, 45124, 45230],
        written("%Y%m%d"),
        written("%Y%m%d%H%M%S"),
        ["9", "10", "45123.5", "20240131"],
        ["Sept 2023", "2023-10", "2023-10-02", "13/10/2023", "1 Nov 2023"],
        ["03.04.2024", "02.05.2024"],
        ["01/01/2024", "03/04/2024"],
        ["2024-01-02T01:00+05:30", "2024-01-01T20:00Z", "2024-01-01 4:00 PM -0500"],
        ["Jan 1 2024 11:00 GMT+0200 (Eastern European Time)", "Jan 1 2024 9:00 EST", "Jan 1 2024 7:00 PST"],
        [None, "2024-01-01", "2024-01-02"],
    ],
)
def test_other_times_keep_their_order(cells):
    assert (np.diff(read(cells)) > 0).all()


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (written("%d%m%y"), "dmy"),
        (list(map(int, written("%d%m%y"))), "dmy"),
        (list(map(int, written("%m%d%Y"))), "mdy"),
        (written("%y.%m.%d"), "ymd"),
        (written("%d.%m.%y %H:%M"), "dmy"),
        (written("%y-%b-%d"), "ymd"),
        (["23-Jun-01", "24-Jan-01", "24-Feb-01"], "ymd"),
        (["03/01/2024", "02/02/2024"], "dmy"),
        ([f"2024.{month}" for month in range(1, 13)], "dmy"),
        (["11.2023", "1.2024", "2.2024"], "dmy"),
        ([1_700_000_000_000, 1_700_000_001, 1_700_000_002_000_000], "unix"),
        ([20240101093000, 20240102], "ymd"),
    ],
)
def test_times_with_two_orders_are_asked_about_and_an_answer_sorts_them(cells, meant):
    with pytest.raises(AmbiguityError) as asked:
        read(cells)
    assert {"time_format": meant} in [choice.keywords for choice in asked.value.choices]
    assert (np.diff(read(cells, meant)) > 0).all()


def test_a_pattern_reads_what_nothing_else_does():
    form = "week %W of %Y, day %w, %H.%M"
    with pytest.raises(ShallowsError, match="--time-format"):
        read(written(form))
    assert read(written(form), form).tolist() == seconds(form)


@pytest.mark.parametrize(
    ("cells", "time_format", "message"),
    [
        (["13/04/2024", "04/14/2024"], None, r"'04/14/2024' \(at 3\), which is not a date in the form"),
        (["2024-01-01", "2024-02-30"], None, r"'2024-02-30' \(at 3\), which is not a date"),
        (["10:30", "11:45"], None, "not a date"),
        (["Oct 5", "Nov 6"], None, "not a date"),
        (["billing", "login"], None, "no date in 2 of 2 rows"),
        ([[1], [2]], None, "not dates"),
        (["13/04/2024"], "mdy", "does not fit 'mdy'"),
        (["13/04/2024"], "%Q", "does not fit '%Q'"),
        (["13/04/2024"], "DD/MM/YYYY", "is unknown"),
    ],
)
def test_other_times_are_refused(cells, time_format, message):
    with pytest.raises(ShallowsError, match=message):
        read(cells, time_format)


@pytest.mark.parametrize("cells", [["1001", "1002"], ["2024-01-01"] * 2, ["see you on 3 May 2024", "ok"], [None, ""]])
def test_other_columns_do_not_pass_for_dates(cells):
    assert not holds_dates(pa.chunked_array([cells]))


def test_a_timestamp_in_an_unknown_zone_stops_no_command(cli):
    texts, labels = topics(60)
    created = pa.array(range(60), pa.timestamp("s", "Nowhere/Land"))
    pq.write_table(pa.table({"gist": texts, "kind": labels, "created": created}), "in.parquet")
    assert cli("train", "in.parquet", "--model", "bow", "--out", "m.safetensors").code == 0
    for out in "out.jsonl", "out.csv", "out.parquet":
        assert cli("predict", "m.safetensors", "in.parquet", "--out", out).code == 0
