"""Numbers in their many formats, and the normalized one: 1234.5."""

import math
import re
from collections import Counter
from functools import lru_cache
lazy from decimal import Decimal

CURRENCY = re.compile(r"(?:[a-z]{1,2})?\$|[€£¥₹₩₽₺₪฿]|\b(?:aud|usd|eur|gbp|nzd|cad|chf)\b", re.I)
SPACES = " \u00a0\u202f'’"  # these only ever separate thousands
EXPONENT = re.compile(r"[+-]?\d(?:[.,]\d+e[+-]?|e[+-])\d\d?", re.I)  # 2e10 is a mistyped code
NOT_ALPHANUMERIC = re.compile("[^0-9a-z]")
DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,15})\.\d+", re.ASCII)
DEGREES = r"([+-]?\d{1,3}(?:\.\d+)?)"
POINT = re.compile(rf"(point ?)?[(\[]?{DEGREES}[,; ]+{DEGREES}[)\]]?", re.ASCII)
NUMBER = {
    mark: re.compile(
        rf"([+-]?)(\d*|[1-9]\d{{0,2}}([{other}{SPACES}])(?:\d{{3}}\3)*\d{{3}}"
        rf"|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}})(?:[{mark}](\d+))?",  # lakhs: 12,34,567
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def normalize_number(value: str, mark: str) -> str | None:
    """Return a number normalized, given its decimal mark; None if it is not a number.

    >>> normalize_number("$1,234.50", "."), normalize_number("1.234,50", ",")
    ('1234.5', '1234.5')
    >>> normalize_number("37.0", "."), normalize_number("3q", ".")
    ('37', None)
    """
    value = CURRENCY.sub("", value, count=1).strip().replace("\u2212", "-")
    if value.startswith("(") and value.endswith(")"):  # an accountant's minus
        value = "-" + value[1:-1].strip()
    if EXPONENT.fullmatch(value):
        value, mark = format(Decimal(value.replace(",", ".")), "f"), "."
    found = NUMBER[mark].fullmatch(value)
    if not found or not (found[2] or found[4]):
        return None
    whole, fraction = re.sub(r"\D", "", found[2]) or "0", (found[4] or "").rstrip("0")
    digits = f"{whole}.{fraction}" if fraction else whole
    return "-" + digits if found[1] == "-" and digits != "0" else digits


@lru_cache(maxsize=1 << 17)
def parse_number(value: str) -> float | None:
    """Return a value as a finite number, or None. Alone, 1,234 is thousands and 1.234 is not.

    >>> parse_number("$1,234.50"), parse_number("12,5"), parse_number("nan"), parse_number("3q")
    (1234.5, 12.5, None, None)
    """
    if DECIMAL.fullmatch(value):
        return float(value)
    text = normalize_number(value, ".") or normalize_number(value, ",")
    return float(text) if text and math.isfinite(float(text)) else None


def parse_coordinates(value: str) -> tuple[float, float] | None:
    """Return (latitude, longitude) in degrees, or None.

    >>> parse_coordinates("(-35.28, 149.13)"), parse_coordinates("point(149.13 -35.28)")
    ((-35.28, 149.13), (-35.28, 149.13))
    """
    if not (found := POINT.fullmatch(value)):
        return None
    latitude, longitude = map(float, found.group(3, 2) if found[1] else found.group(2, 3))
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 360 else None


def list_interpretations(counts: Counter[str], length_count: int) -> list[dict[str, str]]:
    """Return a column's interpretations, each as {value: normalized} for the values that change.

    There is one, unless nothing tells whether the 1,234 or 1.234 in it is above a thousand:
    then the one with a decimal point comes first. A column of codes has no changes.
    `counts` may omit values that are all digits; `length_count` counts all the distinct lengths.
    """
    formatted = [value for value in counts if value and not value.isdecimal()]
    if all(map(DECIMAL.fullmatch, formatted)) and any(v[-4:-3] != "." for v in formatted):
        padded = (value for value in formatted if value.endswith("0"))
        return [{value: normalize_number(value, ".") or value for value in padded}]
    candidates = list(filter(NOT_ALPHANUMERIC.search, formatted))
    point, comma = (
        {v: text for v in candidates if (text := normalize_number(v, mark))} for mark in ".,"
    )
    numbers = sum(map(counts.__getitem__, point | comma))
    if 2 * numbers <= sum(map(counts.__getitem__, formatted)) or _are_codes(
        list(point | comma), length_count
    ):
        return [{}]  # among values like 43s0, 43.0 is a typing error too
    options = [comma | point] * (len(point) >= len(comma)) + [point | comma] * (
        len(comma) >= len(point)
    )
    options = [{old: new for old, new in option.items() if old != new} for option in options]
    return options[:1] if options[0] == options[-1] else options


def _are_codes(formatted: list[str], length_count: int) -> bool:
    """Test for codes, phones or amounts in several currencies, which are left unchanged."""
    if len({sign for value in formatted for sign in CURRENCY.findall(value)}) > 1:
        return True
    if any(re.match(r"0\d|\+\d{7}", value) for value in formatted):
        return True
    grouped = all(re.fullmatch(r"\d{3}(?:[ .]\d{3}){2,}|\d{3} \d{3}", value) for value in formatted)
    return grouped and length_count == 1
