"""Give one field's values one format in every source, so that equal values are equal."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from linklab import dates
from linklab.core.arrays import count_unique
from linklab.core.strings import PackedStrings, concatenate_strings
from linklab.errors import UserError
from linklab.preprocessing import amounts
from linklab.preprocessing.source_column import SourceColumn
from linklab.preprocessing.text import mark_decimal, transliterate

DIGIT = re.compile(r"\d")
SHORT_YEAR = re.compile(r"\d\d?/\d\d?/\d\d")
DEFAULT_MEDIAN_YEAR = 1980  # so that two-digit years are 1930 to 2029, as in Excel
GENDER_WORDS = {
    **dict.fromkeys(["m", "male", "man", "boy", "homme", "masculin", "mannlich"], "m"),
    **dict.fromkeys(["masculino", "hombre", "maschio"], "m"),
    **dict.fromkeys(["f", "female", "woman", "girl", "femme", "feminin", "weiblich"], "f"),
    **dict.fromkeys(["femenino", "feminino", "mujer", "femmina"], "f"),
    **dict.fromkeys(["x", "other", "non-binary", "nonbinary", "intersex"], "x"),
}
GENDER_CODES = {"1": "m", "2": "f", "3": "x", "9": "", "0": ""}  # ISO 5218, and SLK-581's 3


def infer_normalizer(columns: Sequence[SourceColumn], is_named_date: bool = False) -> str:
    """Return date, number or text."""
    samples = [column.sample() for column in columns]
    formats = set(map(_infer_format, samples))
    if "date" in formats or (is_named_date and any(map(has_serial_dates, samples))):
        return "date"
    return "number" if "number" in formats else "text"


def _infer_format(sample: list[str]) -> str:
    probe = sample[:: len(sample) // 100 + 1]
    if 2 * sum(len(value) < 40 and bool(DIGIT.search(value)) for value in probe) <= len(probe):
        return "text"
    if dates.is_date_column(sample):
        return "date"
    subsample = sample[:: len(sample) // 20 + 1]
    number_count = sum(amounts.parse_number(value) is not None for value in subsample)
    return "number" if 2 * number_count > len(subsample) else "text"


def has_serial_dates(sample: Sequence[str]) -> bool:
    """Test whether a fifth of the values could be a spreadsheet's day counts since 1927."""
    serials = filter(None, map(dates.SERIAL.fullmatch, sample))
    return 5 * sum(len(found[1]) == 5 for found in serials) > len(sample)


def normalize_accents(columns: Sequence[SourceColumn]) -> list[str]:
    """Transliterate the values of all the sources together."""
    if not all(column.values.is_ascii for column in columns):
        values, start = transliterate(concatenate_strings([c.values for c in columns])), 0
        for column in columns:
            column.values = values.select(slice(start, start := start + len(column.values)))
    return []


def normalize_genders(columns: Sequence[SourceColumn]) -> list[str]:
    """Rewrite words, and the codes 1, 2 and 3, as m, f and x."""
    normalize_accents(columns)
    for column in columns:
        counts = column.count()
        is_coded = counts["2"] > counts["0"] and 2 * (counts["1"] + counts["2"]) > counts.total()
        column.rewrite(GENDER_WORDS | GENDER_CODES if is_coded else GENDER_WORDS)
    return []


def normalize_dates(columns: Sequence[SourceColumn], month_first: bool | None = None) -> list[str]:
    """Rewrite dates as d/m/yyyy. `month_first` is the order of a column that shows none."""
    warnings, alternatives = [], {}
    for column in columns:
        values, counts = column.count_packed()
        changes = _find_special_date_changes(column, values)
        years = filter(dates.YEAR_ALONE.fullmatch, values[values.lengths == 4])
        ordinary = np.delete(np.arange(len(values)), values.find_members({*changes, *years}))
        find_changes = partial(dates.find_format_changes, values.select(ordinary), counts[ordinary])
        try:
            found, is_month_first = find_changes(bool(month_first))
        except UserError as error:
            raise UserError(f"{column.location}: {error}") from None
        if counts[ordinary].sum() < 0.8 * counts.sum():  # the rest may be errors, in any order
            found, is_month_first = (
                {old: new for old, new in found.items() if dates.parse(new)},
                False,
            )
        if is_month_first is None and month_first is None:
            alternatives[column] = column.values, changes | find_changes(True)[0]
        elif is_month_first:
            warnings.append(f"{column.location}: dates are read month first.")
        column.rewrite(changes | found)
        sample = column.sample()
        with_year = sum(bool(dates.YEAR_ALONE.fullmatch(v.rpartition("/")[2])) for v in sample)
        if 2 * with_year < len(sample) and not dates.is_date_column(sample):
            warnings.append(
                f"{column.location}: values such as {sample[0]!r} are not dates, but the "
                "other file's are. Write them as 5/1/1981 or 1981-01-05."
            )
    # An ambiguous column takes the order that agrees more with the other sources.
    for column in sorted(alternatives, key=lambda column: sorted(column.values)):
        others = sum((c.count() for c in columns if c is not column), Counter[str]())
        day_first_values, day_first_overlap = column.values, _count_overlap(column, others)
        column.values, changes = alternatives[column]
        column.rewrite(changes)
        if _count_overlap(column, others) > day_first_overlap:
            warnings.append(
                f"{column.location}: dates are read month first, as the other file supports."
            )
        else:
            column.values = day_first_values
    return warnings + _expand_short_years(columns)


def _count_overlap(column: SourceColumn, others: Counter[str]) -> int:
    """Count the dates in common, ignoring centuries."""
    ours, theirs = (
        Counter((value.rpartition("/")[0], value[-2:]) for value in counts.elements())
        for counts in (column.count(), others)
    )
    return (ours & theirs).total()


def _find_special_date_changes(column: SourceColumn, values: PackedStrings) -> dict[str, str]:
    """Convert day counts, or dates with no day, if they are too many to be typing errors."""
    sample = column.sample()
    if has_serial_dates(sample):
        convert = dates.convert_serial
    elif 20 * sum(dates.convert_partial(value) != value for value in sample) > len(sample):
        convert = dates.convert_partial
    else:
        return {}
    return {value: new for value in values if (new := convert(value)) != value}


def _expand_short_years(columns: Sequence[SourceColumn]) -> list[str]:
    warnings, distinct = [], [column.values for column in columns]
    for column, values in zip(columns, distinct, strict=True):
        has_slash = values.get_code_points().take(values.bounds[1:] - 4, mode="clip") == ord("/")
        short = set(filter(SHORT_YEAR.fullmatch, values[has_slash]))
        distinct_count = np.count_nonzero(count_unique(values.compute_hashes())[0])
        if 5 * len(short) > distinct_count:  # a few are typing errors
            changes = _add_centuries(short, set[str]().union(*distinct))
            column.rewrite(changes)
            first, last = (pick(short, key=lambda v: (changes[v][-4:], v)) for pick in (min, max))
            warnings.append(
                f"{column.location}: years have two digits. {first} is read as {changes[first]} "
                f"and {last} as {changes[last]}. If that is wrong, write dates as 1981-01-05."
            )
    return warnings


def _add_centuries(short: set[str], known: set[str]) -> dict[str, str]:
    """Give each date the century of the same date in full, or else that nearest the median year."""
    years = {value: parsed[2] for value in known if (parsed := dates.parse(value))}
    ordered = sorted(years.values()) or [DEFAULT_MEDIAN_YEAR]
    outliers = len(ordered) // 10
    middle, seen = (ordered[outliers] + ordered[-1 - outliers]) // 2, set(ordered)
    changes = {}
    for value in short:
        nearest = middle - 50 + (int(value[-2:]) - middle + 50) % 100
        _, _, year = max(
            (f"{value[:-2]}{year}" in years, year == nearest, year)
            for year in (nearest - 100, nearest, nearest + 100)
            if year == nearest or year in seen
        )
        changes[value] = f"{value[:-2]}{year}"
    return changes


def normalize_numbers(columns: Sequence[SourceColumn]) -> list[str]:
    """Rewrite numbers as 1234.5, and restore the leading zeros of codes."""
    normalize_accents(columns)
    warnings = []
    counts = {column: column.count(~mark_decimal(column.values)) for column in columns}
    interpretations = {
        c: amounts.list_interpretations(counts[c], _count_lengths(c)) for c in columns
    }
    unchanged = {column: column.values for column in columns}
    for column, options in interpretations.items():
        others = [other for other in columns if other is not column]
        if len(options) > 1:  # 1,234 or 1.234: take the one that the other sources support
            decided = [other for other in others if len(interpretations[other]) == 1]
            known = {interpretations[c][0].get(v, v) for c in decided for v in unchanged[c] if v}
            options.sort(key=lambda each: -sum(each.get(v, v) in known for v in counts[column]))
            example = min(v for v in counts[column] if options[0].get(v) != options[1].get(v))
            warnings.append(
                f"{column.location}: {example} is read as {options[0].get(example, example)}, not "
                f"{options[1].get(example, example)}. If that is wrong, write plain numbers."
            )
            del options[1:]
        column.rewrite(options[0])
    _restore_leading_zeros(columns)
    return warnings


def _count_lengths(column: SourceColumn) -> int:
    """Count the distinct lengths of the non-empty values."""
    return int(np.count_nonzero(np.bincount(column.values.lengths)[1:]))


def _restore_leading_zeros(columns: Sequence[SourceColumn]) -> None:
    """Pad 812 to 0812 in a source that has no such code, if another source has 0812."""
    padded = []
    for values in (column.values for column in columns):
        starts_with_zero = values.data.take(values.offsets[:-1]) == ord("0")
        is_padded = starts_with_zero & (values.lengths > 1) & mark_decimal(values)
        padded.append(values.select(np.flatnonzero(is_padded)))
    if all(padded) or not (known := set[str]().union(*padded)):
        return
    widths = Counter(map(len, known))
    width = max(sorted(widths), key=widths.__getitem__)
    min_length = min(len(code.lstrip("0")) for code in known if len(code) == width)
    for column, own in zip(columns, padded, strict=True):
        lengths = column.values.lengths
        is_short = (min_length <= lengths) & (lengths < width) & mark_decimal(column.values)
        short = {value: value.zfill(width) for value in column.values[is_short]}
        if not own and not known.isdisjoint(short.values()):
            column.rewrite(short)


def restore_markers(columns: Sequence[SourceColumn]) -> list[str]:
    """Leave values as they were typed, in lower case: even N/A is a value."""
    for column in columns:
        column.reset()
    return []


# Each rewrites one field's columns, and returns warnings for the user.
NORMALIZERS: dict[str, Callable[[Sequence[SourceColumn]], list[str]]] = {
    "text": normalize_accents,
    "number": normalize_numbers,
    "date": normalize_dates,
    "date_day_first": partial(normalize_dates, month_first=False),
    "date_month_first": partial(normalize_dates, month_first=True),
    "gender": normalize_genders,
    "none": restore_markers,
}
