"""Infer a field's data type and semantic type from its values, with its names as hints."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
lazy from statistics import median

from linklab import dates
from linklab.core.columns import Column
from linklab.core.schema import Field
from linklab.preprocessing.amounts import CURRENCY, parse_coordinates, parse_number
from linklab.preprocessing.names import load_given_names
from linklab.preprocessing.normalization import GENDER_WORDS
from linklab.preprocessing.source_column import SAMPLE_SIZE, SourceColumn
from linklab.preprocessing.text import (
    LEGAL_FORMS,
    LIST_SEPARATOR,
    WORD,
    mark_decimal,
    transliterate,
)

MIN_TEXT_WORDS = 4
MAX_CATEGORIES = 50
MAX_PATTERN_VALUES = 250  # tested against each pattern
MIN_GIVEN_NAME_PROPORTION = 0.2  # of values in the list of given names
MIN_BIRTH_YEAR_RANGE = 25
ADDRESS = re.compile(r"(?:\w{1,6}\W+)?\d\S{0,6} +[^\W\d]{2}")  # a number, and then a word
FULL_NAME = re.compile(r"[^\s&]+( +[^\s&]+){1,2}$")  # unlike most names of shops or products
CODE = re.compile(r".*[\d@]")
EMAIL = re.compile(r"[^@]{0,80}@\S+$")
PHONE = re.compile(r"(?!\d{3}-\d\d-\d{4}$|\d+(\.\d+)?$)\+?(?:[ ()./-]*\d){8,15}$|0\d{8,10}$")
POSTCODE = re.compile(r"[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}$|[a-z]\d[a-z] \d[a-z]\d$|\d{5}-\d{4}$")
FRACTION = re.compile(r"-?\d+\.\d+$")
DEGREES = re.compile(r"-?\d{1,3}\.\d{3}")
POINT = re.compile(r".*\.\d\d.*[,; ].*\.\d\d")
ANSWER_NAME = re.compile(r"(true_?)?(entity|cluster)(_?id)?")
NAME_PATTERNS = {  # the first that matches a column's name is the hint
    "email": r"e ?mail",
    "organisation": r"organi[sz]ation|company|employer|business|assignee|institution",
    "surname": r"surname|(last|family|maiden|\bl) ?name|^last$|name last"
    r"|nachname|familienname|achternaam|^nom( de famille)?$|apellido|cognome|sobrenome",
    "given_name": r"(first|given|fore|\bf) ?name|^(first|given)$|name first"
    r"|vorname|voornaam|prenom",
    "middle_name": r"middle|\bm ?name|nick ?name|initial",
    "full_name": r"full ?name",
    "phone": r"phone|mobile|\btel\b|telefon",
    "postcode": r"post ?(al ?)?code|zip|\bplz\b|code postal",
    "address": r"add?ress|\baddr|street|house\b|strasse",
    "locality": r"suburb|\bcity|town|place\b|locality|count(y|ry)|\bstate\b|province",
    "birth_date": r"birth|born|\b[dy]ob\b|^b[dmy]$|geburtsdatum|naissance|nacimiento|nascita",
    "age": r"\bage\b",
    "gender": r"gender|\bsex[eo]?\b|geschlecht|sesso",
    "amount": r"amount|price|income|salary|\bcost\b|balance",
    "date": r"\bdate\b",
}
LATITUDE, LONGITUDE = (
    re.compile(r"(^|_)lat(itude)?(_|$)"),
    re.compile(r"(^|_)(lng|long?|long\w+tude)(_|$)"),
)


def infer_type_from_names(names: Iterable[str]) -> str:
    """Return the semantic type that a field's column names suggest, or ''."""
    names = transliterate(name.replace("_", " ") for name in names).tolist()
    patterns = NAME_PATTERNS.items()
    return next((t for t, words in patterns if any(re.search(words, n) for n in names)), "")


def infer_data_type(values: Sequence[str]) -> str:
    """Return name, date, code, category or text, for a sample of values that are not empty."""
    if dates.is_date_column(values):
        return "date"
    if len(set(values)) < min(MAX_CATEGORIES, len(values) / 5):
        return "category"
    values = values[:: len(values) // MAX_PATTERN_VALUES + 1]
    if _is_address(values):
        return "code"
    text = "".join(values)
    if _count_mean_words(values) >= MIN_TEXT_WORDS and sum(map(str.isalpha, text)) > len(text) / 2:
        return "text"
    return "code" if _match_proportion(values, CODE) > 0.5 else "name"


def infer_semantic_type(names: Sequence[str], values: Sequence[str], data_type: str) -> str:
    """Return what a field holds, or ''. A hint counts unless the values contradict it."""
    hint = infer_type_from_names(names)
    if not values:
        return hint
    values = values[:: len(values) // MAX_PATTERN_VALUES + 1]
    if data_type == "date":
        return "birth_date" if hint == "birth_date" else "date"
    if _match_proportion(values, EMAIL) > 0.5:
        return "email"
    if _match_proportion(values, POINT) > 0.5 and parse_coordinates(values[0]):
        return "coordinates"
    if data_type != "category" and _is_list(values):
        return "list"
    if _is_amount(values, hint == "amount"):
        return "amount"
    is_name = hint == "given_name" or (not hint and "name" in names)
    if is_name and _match_proportion(values, FULL_NAME) > 0.85 > 2 * _match_proportion(
        values, CODE
    ):
        return "full_name"
    if hint not in ("", "email", "amount", "date"):
        return hint
    return _infer_type_from_values(values, data_type)


def _infer_type_from_values(values: Sequence[str], data_type: str) -> str:
    if 2 * sum(value in GENDER_WORDS for value in values) > len(values) > values.count("x") * 2:
        return "gender"
    if _match_proportion(values, PHONE) > 0.5:
        return "phone"
    if _match_proportion(values, POSTCODE) > 0.5:
        return "postcode"
    if _is_address(values):
        return "address"
    if data_type == "code" or _match_proportion(values, CODE) > 0.5:
        return ""
    words = [WORD.findall(value.replace(".", "")) for value in values]
    if sum(len(each) > 1 and each[-1] in LEGAL_FORMS for each in words) > 0.25 * len(values):
        return "organisation"
    if data_type == "name" and measure_given_names(values) >= MIN_GIVEN_NAME_PROPORTION:
        if _match_proportion(values, FULL_NAME) > 0.85:
            return "full_name"
        if _count_mean_words(values) < 1.5:
            return "given_name"
    return ""


def measure_given_names(values: Sequence[str]) -> float:
    """Return the proportion of the values that have a known given name as a word."""
    is_unknown = load_given_names().difference(dates.MONTHS).isdisjoint
    return 1 - sum(map(is_unknown, map(WORD.findall, values))) / len(values)


def refine_personal_types(
    fields: Mapping[int, Field], samples: Mapping[int, list[str]], filled: Mapping[int, int]
) -> dict[int, str]:
    """Return the semantic types that show only beside the other fields of a person."""

    def select(semantic_type: str) -> list[int]:
        return [n for n, field in fields.items() if field.semantic_type == semantic_type]

    def is_hinted(number: int) -> bool:
        return bool(
            infer_type_from_names(n for names in fields[number].source_columns for n in names)
        )

    changes: dict[int, str] = {}
    unknown = [n for n in select("") if fields[n].data_type == "name"]
    single_words = [n for n in unknown if _count_mean_words(samples[n]) < 1.5]
    if select("surname") and not select("given_name"):
        changes |= {n: "given_name" for n in single_words if fields[n].name == "name"}
    if len(single_words) > 1 and not select("given_name") and not changes:
        # Dirty or foreign given names are seldom in the list, but more often than other names.
        known = {n: measure_given_names(samples[n]) for n in single_words}
        best = max(known, key=known.__getitem__)
        if known[best] > max(MIN_GIVEN_NAME_PROPORTION / 2, 2 * min(known.values())):
            changes[best] = "given_name"
    single_words = [n for n in single_words if n not in changes]
    given = sorted(
        [*select("given_name"), *changes], key=lambda n: (not is_hinted(n), -filled[n], n)
    )
    unhinted = [n for n in given[1:] if not is_hinted(n)]
    if given and not select("surname") and (candidates := single_words + unhinted):
        # Of the remaining names, surnames are the most varied and the least often compound.
        def rank(n: int) -> float:
            variety = len(set(samples[n])) / len(samples[n])
            return (
                variety / _count_mean_words(samples[n]) ** 2 - measure_given_names(samples[n]) / 2
            )

        changes[max(candidates, key=rank)] = "surname"
    changes = dict.fromkeys(unhinted, "middle_name") | changes
    if (given or select("full_name") or select("surname")) and not select("birth_date"):
        ranges = {n: _measure_birth_year_range(samples[n]) for n in select("date")}
        if max(ranges.values(), default=0) >= MIN_BIRTH_YEAR_RANGE:
            changes[max(ranges, key=ranges.__getitem__)] = "birth_date"
    return changes


def _measure_birth_year_range(values: Sequence[str]) -> int:
    """Return the years that most dates span; 0 if they avoid weekends, as business dates do."""
    days = sorted(date(*parts[::-1]) for parts in map(dates.parse, values) if parts)
    if not days or (len(days) > 50 and 10 * sum(day.weekday() > 4 for day in days) < len(days)):
        return 0
    return days[-1 - len(days) // 20].year - days[len(days) // 20].year


def find_coordinate_fields(
    fields: Mapping[int, Field], samples: Mapping[int, list[str]]
) -> list[tuple[int, int]]:
    """Return (latitude, longitude) pairs: named so, or adjacent columns of precise degrees."""
    extents, named = {}, {}
    for n, field in fields.items():
        names = [name for each in field.source_columns for name in each]
        for axis, pattern in enumerate([LATITUDE, LONGITUDE]):
            if any(map(pattern.search, names)):
                named[n] = axis
        if n in named or _match_proportion(samples[n], DEGREES) > 0.5:
            numbers = sorted(abs(x) for x in map(parse_number, samples[n]) if x is not None)
            if 2 * len(numbers) > len(samples[n]) and 1 < numbers[-1 - len(numbers) // 50] <= 180:
                extents[n] = numbers[-1 - len(numbers) // 50]
    latitudes, longitudes = ([n for n in extents if named.get(n) == axis] for axis in (0, 1))
    pairs = list(zip(latitudes, longitudes, strict=False))
    for n in extents:
        if n + 1 in extents and not {n, n + 1} & {each for pair in pairs for each in pair}:
            is_reversed = extents[n] > 90 or named.get(n) == 1 or named.get(n + 1) == 0
            pairs.append((n + 1, n) if is_reversed else (n, n + 1))
    return [pair for pair in pairs if extents[pair[0]] <= 90]


def find_exclusion(names: Sequence[str], columns: Sequence[SourceColumn], source_count: int) -> str:
    """Return why a field should not be compared, or ''."""
    min_sources = min(source_count, 2)
    if len(columns) < min_sources:
        return "in one file only"
    if sum(column.values.data.any() for column in columns) < min_sources:
        return "empty"
    if any(map(ANSWER_NAME.fullmatch, names)):
        return "a known answer"
    return "row numbers" if all(map(_is_row_numbers, columns)) else ""


def get_field(column: Column) -> Field:
    """Return a compared column's field. A plain dict has no schema, so there it is inferred."""
    if column.field:
        return column.field
    codes = column.codes_a[column.codes_a > 0]
    values = column.values[codes[:: len(codes) // SAMPLE_SIZE + 1]].tolist()
    data_type = infer_data_type(values) if values else ""
    return Field(column.name, data_type, infer_semantic_type([column.name], values, data_type))


def _is_address(values: Sequence[str]) -> bool:
    """Test whether most values are like 17 Cox Road."""
    is_numbered = _match_proportion(values, ADDRESS) > 0.5
    return is_numbered and _count_mean_words(values) < 2 * MIN_TEXT_WORDS


def _is_list(values: Sequence[str]) -> bool:
    """Test whether a fifth of the values are several short items."""
    lists = [LIST_SEPARATOR.split(value) for value in values if LIST_SEPARATOR.search(value)]
    if 5 * len(lists) <= len(values):
        return False
    return _count_mean_words([item for each in lists for item in each]) < MIN_TEXT_WORDS + 1


def _is_amount(values: Sequence[str], is_hinted: bool) -> bool:
    """Test for quantities. Codes, years and ratings are whole numbers of few lengths."""
    values = values[:: len(values) // 100 + 1]
    numbers = [abs(x) for x in map(parse_number, values) if x is not None]
    if len(numbers) <= 0.8 * len(values):
        return False
    if is_hinted or any(map(CURRENCY.search, values)) or _match_proportion(values, FRACTION) > 0.2:
        return True
    lengths = list(map(len, values))
    common_lengths = [n for n in set(lengths) if lengths.count(n) > 0.05 * len(values)]
    return len(common_lengths) > 2 and 1000 < median(numbers) < 1e6 and len(values) > 20


def _is_row_numbers(column: SourceColumn) -> bool:
    """Test for 0, 1, 2... or 1, 2, 3... in any order."""
    row_count, values = len(column.codes), column.values
    if len(values) != row_count + 1 or values.lengths.max() > 9:
        return False
    if not mark_decimal(values)[1:].all():
        return False
    numbers = set(map(int, values.tolist()[1:]))
    return len(numbers) == row_count > 9 and min(numbers) <= 1 and max(numbers) <= row_count


def _count_mean_words(values: Sequence[str]) -> float:
    return len(" ".join(values).split()) / len(values)


def _match_proportion(values: Sequence[str], pattern: re.Pattern[str]) -> float:
    return sum(map(bool, map(pattern.match, values))) / max(len(values), 1)
