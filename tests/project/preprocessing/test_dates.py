"""Reading dates, one at a time and by the column."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linklab import dates
from linklab.errors import UserError

LAYOUTS = [
    "%Y-%m-%d",
    "%Y-%m-%dT08:30:00Z",
    "%Y-%m-%d 23:59:59.5+10:00",
    "%Y/%m/%d",
    "%Y%m%d",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y 0:00",
    "%m/%d/%Y",
    "%m/%d/%Y 12:00:00 AM",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d%b%Y",
    "%B %d, %Y",
    "%A, %d %B %Y",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.dates(date(1000, 1, 1), date(2100, 1, 1))), st.sampled_from(LAYOUTS))
def test_every_layout_gives_the_course_format(days, layout):
    days = [*days, date(1990, 12, 25)]  # this one shows the order
    expected = [f"{day.day}/{day.month}/{day.year}" for day in days]
    values = [day.strftime(layout) for day in days]
    assert dates.is_date_column(values)
    assert dates.standardise([*values, "", "unknown"]) == [*expected, "", "unknown"]
    assert dates.standardise(expected) == expected
    if not layout.startswith("%m"):
        assert list(map(dates.parse, values)) == [(d.day, d.month, d.year) for d in days]


@pytest.mark.parametrize("value", ["5th of January 1981", "Jan. 5, 1981", "5. 1. 1981"])
def test_parse_dates_as_typed(value):
    assert dates.parse(value) == (5, 1, 1981)


@pytest.mark.parametrize(
    "value",
    [
        "",
        "31/2/1990",
        "29/2/1900",
        "7/x/1984",
        "1/16/1968",
        "5/1/81",
        "1981",
        "1/1/0000",
        "²/1/1981",
    ],
)
def test_parse_rejects_ambiguous_and_invalid_dates(value):
    assert dates.parse(value) is None


def test_order_is_decided_for_the_column():
    day_first = ["5/1/1981", "13/1/1970", "14/1/1970", "15/1/1970", "1/16/1968"]
    month_first = ["1/5/1981", "1/13/1970", "1/14/1970", "1/15/1970", "16/1/1968"]
    assert dates.standardise(day_first) == dates.standardise(month_first) == day_first
    assert dates.standardise(["01/02/2003"]) == ["1/2/2003"]
    with pytest.raises(UserError, match="3 dates have the day first.*2 the month first"):
        dates.standardise([*day_first, "1/17/1968"])


def test_corrupt_values_stay_text_in_the_column_order():
    course = ["5/1/1981", "31/2/1990", "7/x/1984", "23/5/1q44", "not-a-date"]
    assert dates.standardise(course) == course
    iso = ["1981-01-05", "1990-02-31", "1984-x-07", "1q44-05-23", "not-a-date"]
    assert dates.standardise(iso) == course
    assert dates.standardise(["19810105", "1q440523", "1234"]) == ["5/1/1981", "23/5/1q44", "1234"]


def test_what_is_a_date_column():
    assert dates.is_date_column(["5/1/1981", "", "", "7/x/1984", "23/5/1q44"])
    assert not dates.is_date_column([])
    for codes in (["0812", "2600"], ["212-877-3500"], ["1804974"], ["ab-1-cd"], ["1981"]):
        assert not dates.is_date_column(codes)
    assert not dates.is_date_column([str(number) for number in range(20200101, 20200331)])


def test_the_order_goes_by_records_not_by_distinct_dates():
    """In a large file every date occurs, and so does nearly every typo."""
    typos = [f"1/{day}/1990" for day in range(13, 29)]
    values = [f"{day}/1/1990" for day in range(13, 29)] * 20 + typos
    assert dates.standardise(values) == values
