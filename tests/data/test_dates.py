from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from shallows import ShallowsError
from shallows.data.dates import holds_dates, read_times

MOMENTS = [datetime(2023, 8, 25, 0, 5) + timedelta(days=17 * step, minutes=97 * step) for step in range(14)]


def read(cells):
    return read_times(pa.chunked_array([pa.array(cells)]), np.arange(len(cells)) + 2, "data.csv: 'day'")


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S UTC", "%Y年%m月%d日 %H:%M"),
        *("%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M Uhr", "%m/%d/%y", "%d-%b-%y", "%d/%b/%y %I:%M %p"),
        *("%A, %B %dth, %Y at %I:%M%p", "%a, %d %b %Y %H:%M:%S +0000 (UTC)", "%a %b %d %H:%M:%S +0000 %Y"),
        *("%d %B %Y %H:%M CEST", "%Y-%m-%d %H:%M:%S,000"),
    ],
)
def test_dates_are_read_as_people_write_them(form):
    cells = [moment.strftime(form) for moment in MOMENTS]
    expected = np.array(MOMENTS, "datetime64[s]" if "%M" in form else "datetime64[D]").astype("datetime64[s]")
    assert read(cells).tolist() == expected.astype(int).tolist()
    assert holds_dates(pa.chunked_array([cells]))


@pytest.mark.parametrize(
    "cells",
    [
        MOMENTS,
        [moment.date() for moment in MOMENTS],
        pa.array(MOMENTS, pa.timestamp("ns", "Europe/Berlin")),
        [9, 10, 1_700_000_000],
        ["9", "10", "45123.5", "20240131"],
        ["11.2023", "1.2024", "2.2024"],
        ["Sept 2023", "2023-10", "2023-10-02", "13/10/2023", "1 Nov 2023"],
        ["03.04.2024", "02.05.2024"],
        ["2024-01-02T01:00+05:30", "2024-01-01T20:00Z", "2024-01-01 4:00 PM -0500"],
        [None, "2024-01-01", "2024-01-02"],
    ],
)
def test_other_times_keep_their_order(cells):
    assert (np.diff(read(cells)) > 0).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "03/04/2024"], r"ambiguous: '03/04/2024' \(at 3\) may be day first or month first"),
        (["24/01/15", "24/03/02"], "may be day first or year first"),
        (["13/04/2024", "04/14/2024"], "mixes orders"),
        (["2024-01-01", "2024-02-30"], r"'2024-02-30' \(at 3\), which is not a date"),
        (["24122024", "01012025"], "not a date"),
        (["10:30", "11:45"], "not a date"),
        (["billing", "login"], "no date in 2 of 2 rows"),
        ([[1], [2]], "not dates"),
    ],
)
def test_doubtful_dates_are_refused(cells, message):
    with pytest.raises(ShallowsError, match=message):
        read(cells)


@pytest.mark.parametrize("cells", [["1001", "1002"], ["2024-01-01"] * 2, ["see you on 3 May 2024", "ok"], [None, ""]])
def test_other_columns_do_not_pass_for_dates(cells):
    assert not holds_dates(pa.chunked_array([cells]))
