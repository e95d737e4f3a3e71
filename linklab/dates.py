"""Dates in their many formats, and the course's one: 5/1/1981."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Bools, Ints
from linklab.core.columns import merge_dictionaries
from linklab.core.strings import PackedStrings, Ranges, pack_ranges, pack_strings
from linklab.errors import UserError

MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(MONTH_NAMES.split(), 1)
    for length in (3, 4, 9)
}
SAMPLE_SIZE = 300  # distinct values that decide whether a column holds dates
PROBE_SIZE = 30  # a column with no date among so many distinct values holds none
MAX_MIXED_PROPORTION = 0.25  # of dates in the other order; more are not typing errors
MIN_DECISIVE_PROPORTION = 0.02  # of dates that show the order; fewer may be typing errors
SERIAL_EPOCH = date(1899, 12, 30)  # day 0 in a spreadsheet

COURSE_FORMAT = re.compile(r"([1-9]\d?)/([1-9]\d?)/(\d{4})", re.ASCII)
UP_TO_12, OVER_12 = "(?:0?[1-9]|1[0-2])/", r"(?:1[3-9]|2\d|3[01])/"
DAY_FIRST, MONTH_FIRST = re.compile(OVER_12 + UP_TO_12), re.compile(UP_TO_12 + OVER_12)
TIME = re.compile(r"(?:t|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[+-][\d:]+)?$")
WORD = re.compile("[a-z]{3}")
# A prefilter for _split_date: numbers of the right lengths, or a time, or a month's name.
MAYBE_DATE = re.compile(
    r"\s*+(?:\d\d?+[-/. ]++\d\d?+[-/. ]++\d\d(?:\d\d)?|\d{4}[-/. ]++\d\d?+[-/. ]++\d\d?"
    r"|\d{7,8}(?:\.0)?)\s*$|[^:]*+:|[^a-z]*+.*?[a-z]{3}",
    re.IGNORECASE | re.DOTALL,
)
WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +")
NUMBERS = re.compile(r"(\d{1,4})([-/. ]) ?(\d\d?)\2 ?(\d{1,4})", re.ASCII)
COMPACT = re.compile(r"((?:1\d|2[01])\d\d)(\d\d)(\d\d)(?:\.0)?", re.ASCII)
COMPACT_YEAR_LAST = re.compile(r"(\d\d?)(\d\d)((?:1[89]|20)\d\d)(?:\.0)?", re.ASCII)
SERIAL = re.compile(r"([1-9]\d{0,3}|[1-7]\d{4})(?:[.,]\d+)?", re.ASCII)
YEAR_ALONE = re.compile(r"(?:1[6-9]|20)\d\d")
MISTYPED = re.compile(r"(?=.*\d)(?=.*[^\d/.-])(?:\S{8}|\S{1,4}([-/.])\S{1,3}\1\S{1,4})")
COMPACT_FORMATS = (COMPACT, 3, 1, "ymd"), (COMPACT_YEAR_LAST, 1, 3, "dmy")
DAY, MONTH, YEAR, GAP = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", "(?P<m>[a-z]+)", r"(?P<y>\d{4})", "[-/., ]"
ANY_YEAR = r"(?P<y>\d{4}|\d\d)"
NAMED = [
    re.compile(f"{DAY}(?: of)?{GAP}*{MONTH}{GAP}*{ANY_YEAR}", re.ASCII),
    re.compile(f"{MONTH}{GAP}*{DAY}{GAP}+{ANY_YEAR}", re.ASCII),
    re.compile(f"{YEAR}{GAP}*{MONTH}{GAP}*{DAY}", re.ASCII),
]
MONTH_AND_YEAR = [
    re.compile(rf"(?P<m>[a-z]+|\d\d?){GAP}+{YEAR}", re.ASCII),
    re.compile(rf"{YEAR}{GAP}+(?P<m>[a-z]+|\d\d?)(?:-00)?", re.ASCII),
]


class Parts(NamedTuple):
    """A date's parts. With order 'dmy', only its column can tell whether the day is first."""

    day: str
    month: str
    year: str
    order: str  # 'dmy', 'ymd' or 'named'
    separator: str

    def swap(self) -> Parts:
        """Return the parts read month first, if their order is open."""
        return Parts(self.month, self.day, *self[2:]) if self.order == "dmy" else self

    def is_real(self) -> bool:
        """Test whether the calendar has this day. A two-digit year is in any century."""
        try:
            date(int(self.year.rjust(3, "4")), int(self.month), int(self.day))
        except ValueError:
            return False
        return True


def _split_date(value: str) -> Parts | None:
    """Split a value that is formatted like a date, real or not."""
    if found := COURSE_FORMAT.fullmatch(value):
        return Parts(found[1], found[2], found[3], "dmy", "/")
    value = _strip_time(value)
    if found := NUMBERS.fullmatch(value):
        first, separator, second, last = found.groups()
        if len(first) == 4 and len(last) <= 2:
            return Parts(last, second, first, "ymd", separator)
        if len(first) <= 2 and (len(last) == 4 or (len(last) == 2 and separator != " ")):
            return Parts(first, second, last, "dmy", separator)
    elif value[:7].isdecimal():
        options = [
            Parts(found[day], found[2], found[year], order, "")
            for pattern, day, year, order in COMPACT_FORMATS
            if (found := pattern.fullmatch(value))
        ]
        return max(
            options, key=lambda parts: parts.is_real() or parts.swap().is_real(), default=None
        )
    elif WORD.search(value):
        for pattern in NAMED:
            if (found := pattern.fullmatch(WEEKDAY.sub("", value))) and found["m"] in MONTHS:
                return Parts(found["d"], MONTHS[found["m"]], found["y"], "named", " ")
    return None


def _strip_time(value: str) -> str:
    value = value.strip().lower()
    return TIME.sub("", value) if ":" in value else value


@lru_cache(maxsize=1 << 17)
def parse(value: str) -> tuple[int, int, int] | None:
    """Return (day, month, year), or None unless it is a real date with a four-digit year.

    >>> parse("5/1/1981"), parse("1981-01-05"), parse("5 Jan 1981"), parse("31/2/1990")
    ((5, 1, 1981), (5, 1, 1981), (5, 1, 1981), None)
    """
    parts = _split_date(value)
    if parts and len(parts.year) == 4 and parts.is_real():
        return int(parts.day), int(parts.month), int(parts.year)
    return None


def is_date_column(values: Iterable[str]) -> bool:
    """Test whether most of a column's values are dates, or dates with typing errors."""
    counts = Counter(filter(None, values))
    sample = sorted(counts)[:: len(counts) // SAMPLE_SIZE + 1]
    if not any(map(_split_date, sample[:: len(sample) // PROBE_SIZE + 1])):
        return False
    real = compact = mistyped = 0
    for value in sample:
        if (parts := _split_date(value)) and (parts.is_real() or parts.swap().is_real()):
            real += counts[value]
            compact += counts[value] * (not parts.separator)
        elif MISTYPED.fullmatch(_strip_time(value)):
            mistyped += counts[value]
    total = sum(map(counts.__getitem__, sample))
    min_proportion = (
        0.8 if 2 * compact > real else 0.5
    )  # many an eight-digit id is a date by chance
    return 5 * real > total and real + mistyped > min_proportion * total


def standardise(values: list[str]) -> list[str]:
    """Rewrite one file's column as d/m/yyyy. What is not a date stays as text.

    >>> standardise(["1/5/1981", "12/25/1990", "1975-03-02", "unknown"])
    ['5/1/1981', '25/12/1990', '2/3/1975', 'unknown']
    """
    counts = Counter(values)
    changes, _ = find_format_changes(pack_strings(counts), np.array(list(counts.values()), int))
    return list(map(changes.get, values, values)) if changes else values.copy()


def convert_serial(value: str) -> str:
    """Return a spreadsheet's day count as d/m/yyyy, and any other value unchanged.

    >>> convert_serial("29591")
    '5/1/1981'
    """
    if not (found := SERIAL.fullmatch(value)):
        return value
    day = SERIAL_EPOCH + timedelta(int(found[1]))
    return f"{day.day}/{day.month}/{day.year}"


def convert_partial(value: str) -> str:
    """Return a date that has no day as m/yyyy, and any other value unchanged.

    >>> convert_partial("1981-01"), convert_partial("jan 1981")
    ('1/1981', '1/1981')
    """
    for pattern in MONTH_AND_YEAR:
        if found := pattern.fullmatch(value):
            month = MONTHS.get(found["m"], found["m"].lstrip("0"))
            return f"{month}/{found['y']}".lstrip("/")
    return value


def find_format_changes(
    values: PackedStrings, counts: Ints, default_month_first: bool = False
) -> tuple[dict[str, str], bool | None]:
    """Return {value: d/m/yyyy} for the distinct values that change, and whether month came first.

    If the values do not show the order, that is None, and `default_month_first` applies.
    """
    # Most often nearly all are canonical, and there is no need to split those.
    is_dmy, is_day_first, is_month_first = _match_without_years(values)
    canonical = np.flatnonzero(is_dmy)
    other_indices = np.flatnonzero(~is_dmy & (values.lengths > 0))
    others, dates = values.select(other_indices).tolist(), {}
    candidates = zip(other_indices.tolist(), others, strict=True)
    for index, value in compress(candidates, map(MAYBE_DATE.match, others)):
        if parts := _split_date(value):
            dates[value] = parts
            if parts.order == "dmy":
                is_dmy[index], prefix = True, f"{parts.day}/{parts.month}/"
                is_day_first[index] = bool(DAY_FIRST.match(prefix))
                is_month_first[index] = bool(MONTH_FIRST.match(prefix))
    decision = _is_month_first(values, counts, is_dmy, is_day_first, is_month_first)
    month_first = default_month_first if decision is None else decision
    layouts = Counter(parts[3:] for parts in dates.values())
    layouts["dmy", "/"] += len(canonical)
    order, separator = max(sorted(layouts), key=layouts.__getitem__)
    # Where nearly all dates are the course's, a stray zero is a typing error like any other.
    is_canonical_column = not month_first and len(dates) * 100 < len(canonical)
    changes = {v: swap_day_and_month(v) for v in values.select(canonical)} if month_first else {}
    for value in dates if is_canonical_column else others:
        if parts := dates.get(value) or _split_corrupt(value, order, separator):
            parts = parts.swap() if month_first else parts
            has_modal_format = parts[3:] == (order, separator)
            if (has_modal_format and not is_canonical_column) or (
                not has_modal_format and parts.is_real()
            ):
                changes[value] = f"{_strip_zero(parts.day)}/{_strip_zero(parts.month)}/{parts.year}"
    return {old: new for old, new in changes.items() if old != new}, decision


def swap_day_and_month(value: str) -> str:
    """Turn m/d/yyyy into d/m/yyyy."""
    month, day, year = value.split("/")
    return f"{day}/{month}/{year}"


def _match_without_years(values: PackedStrings) -> list[Bools]:
    """Mark the values in COURSE_FORMAT, and among those the DAY_FIRST and the MONTH_FIRST.

    The years do not matter, so each pattern is tried once on each distinct day and month.
    """
    buffer, starts, ends = values.get_ranges()
    rows = np.flatnonzero((ends - starts > 4) & (buffer.take(ends - 5, mode="clip") == ord("/")))
    for shift in range(1, 5):
        rows = rows[buffer.take(ends[rows] - shift) - np.uint8(ord("0")) < 10]
    prefixes, (codes,) = merge_dictionaries(
        [pack_ranges(Ranges(buffer, starts[rows], ends[rows] - 4))]
    )
    dates = [prefix + "2000" for prefix in prefixes]
    masks = np.zeros((3, len(values)), bool)
    tests = COURSE_FORMAT.fullmatch, DAY_FIRST.match, MONTH_FIRST.match
    for mask, test in zip(masks, tests, strict=True):
        mask[rows] = np.fromiter(map(bool, map(test, dates)), bool).take(codes)
    return list(masks & masks[0])


def _is_month_first(
    values: PackedStrings, counts: Ints, is_dmy: Bools, is_day_first: Bools, is_month_first: Bools
) -> bool | None:
    """Decide a column's order from the dates that can be read only one way."""
    masks = is_dmy, is_day_first, is_month_first
    dmy_count, day_first, month_first = (int(counts @ mask) for mask in masks)
    if day_first + month_first <= MIN_DECISIVE_PROPORTION * dmy_count:
        return None if dmy_count else False
    if min(day_first, month_first) > max(1, MAX_MIXED_PROPORTION * (day_first + month_first)):
        days, months = values[is_day_first], values[is_month_first]
        raise UserError(
            f"{day_first:,} dates have the day first, such as {min(days)}, and {month_first:,} the "
            f"month first, such as {min(months)}. Write the whole column in one order."
        )
    return month_first > day_first


def _split_corrupt(value: str, order: str, separator: str) -> Parts | None:
    """Split a value with a typing error in it, such as 1q44-05-23, in the column's format."""
    value = _strip_time(value)
    cut = 4 if order == "ymd" else 2
    compact = [value[:cut], value[cut : cut + 2], value[cut + 2 :]]
    pieces = value.split(separator) if separator else compact
    mostly_digits = 2 * sum(map(str.isdigit, value)) >= len(value) - 2 * len(separator)
    if order == "named" or len(pieces) != 3 or not mostly_digits:
        return None
    if not separator and (len(value) != 8 or not value.isalnum()):
        return None
    day, month, year = pieces if order == "dmy" else pieces[::-1]
    return Parts(day, month, year, order, separator)


def _strip_zero(number: str) -> str:
    return number[1] if len(number) == 2 and number[0] == "0" else number
