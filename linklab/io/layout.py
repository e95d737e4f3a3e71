"""Find a table in the first lines of a file: its separator, its header and where it starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from linklab.core.strings import PackedStrings, pack_strings

Row = list[str]

ID_NAMES = ("recid", "id", "recordid")
SEPARATORS = "\t;,|"  # on a tie the first wins: the later ones are common inside values
WORDS = "id|uid|rec|record|key|score|match|entity|cluster|student|name|first|last|full|number|email"
COLUMN_NAME = re.compile(rf"(?i:(({WORDS})s?[\W_]*)+[ab12]?|(\D*[\W_])?id([\W_]\D*)?)|id[A-Z]\D*")


class Batch(NamedTuple):
    """The cells of consecutive rows, and the line on which each row starts."""

    cells: PackedStrings
    lines: Sequence[int]

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[str]], lines: Sequence[int]) -> Batch:
        """Pack rows of equal length. A NUL inside a cell becomes a space."""
        return cls(pack_strings(chain.from_iterable(rows)), lines)

    def get_rows(self) -> list[Row]:
        """Return the cells row by row."""
        cells = self.cells.tolist()
        width = len(cells) // max(len(self.lines), 1)
        return [cells[start : start + width] for start in range(0, len(cells), width or 1)]


class Layout(NamedTuple):
    """How a file holds its table."""

    separator: str
    header: Row | None
    start: int  # the lines above the first row
    fields: int  # in each row of the file
    width: int  # the fields that are columns; the others come from trailing separators


def parse_rows(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """Return a csv reader of the lines."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def is_blank(row: Row) -> bool:
    """Test whether a row holds nothing but spaces."""
    return not "".join(row).strip()


def mask_digits(cell: str) -> str:
    """Return a value with each run of digits as 0, so that R17 and r204 have one pattern."""
    return re.sub(r"\d+", "0", cell.strip().lower())


def get_shape(cell: str) -> tuple[bool, ...]:
    """Return whether a cell has a digit, a letter and an @."""
    return any(map(str.isdigit, cell)), any(map(str.isalpha, cell)), "@" in cell


def find_layout(lines: list[str], header: bool | None, separator: str | None) -> Layout:
    """Return the layout of a file that starts with these lines. With no rows, its width is 0."""
    text = "".join(lines)
    candidates = separator or [each for each in SEPARATORS if each in text] or ","
    scores = {each: _score_separator(lines, each) for each in candidates}
    separator = max(scores, key=scores.__getitem__)
    reader = parse_rows(lines, separator)
    found = [(row, reader.line_num) for row in reader if not is_blank(row)]
    rows, ends = [row for row, _ in found], [0, *(end for _, end in found)]
    *_, fields = scores[separator]
    if not rows:
        return Layout(separator, None, 0, 0, 0)
    if fields == 1:
        return _find_list_layout(rows, ends, header)
    titles = 0 if header is False else _count_titles(rows, fields)
    first, below = rows[titles], rows[titles + 1 :]
    if not (header or (header is None and _is_header(first, below))):
        return Layout(separator, None, ends[titles], fields, fields)

    names = [cell.strip() for cell in first]
    width = max(_count_used_fields(row) for row in [names, *below] if len(row) == len(names))
    # The header says how long a row is, unless the rows differ from it only by trailing separators.
    lengths = {len(row) for row in below if len(row) >= width >= _count_used_fields(row)}
    fields = len(names) if len(names) in lengths else min(lengths, default=len(names))
    return Layout(separator, names[:width], ends[titles + 1], fields, width)


def _find_list_layout(rows: list[Row], ends: list[int], header: bool | None) -> Layout:
    """Return the layout of a plain list. Its title is known only by a column name below it."""
    top = (
        0
        if header is False
        else max(n for n in range(len(rows[:5])) if not n or _starts_like_header(rows[n]))
    )
    if header or (header is None and _is_header(rows[top], rows[top + 1 :])):
        names = [cell.strip() for cell in rows[top]]
        return Layout(",", names, ends[top + 1], len(names), len(names))
    return Layout(",", None, 0, 1, 1)


def _score_separator(lines: list[str], separator: str) -> tuple[float, int, int]:
    """Return (proportion of rows with the modal length, -quotes left over, that length)."""
    rows = [row for row in parse_rows(lines, separator) if not is_blank(row)]
    widths = Counter(map(len, rows))
    unsplit = widths.pop(1, 0)
    if widths:
        width, count = widths.most_common(1)[0]
        if count >= unsplit or (count > 1 and width > 2):
            return count / len(rows), -"".join(map("".join, rows)).count('"'), width
    return 0, 0, 1


def _count_used_fields(row: Row) -> int:
    """Return a row's length without the empty fields at its end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def _starts_like_header(row: Row) -> bool:
    """Test whether a row starts with a word such as `id`, and holds no number."""
    return bool(COLUMN_NAME.fullmatch(row[0].strip())) and not re.search(r"\d", "".join(row))


def _starts_like_record(row: Row, below: list[Row]) -> bool:
    """Test whether a row starts with a numbered id, as some of those below it do."""
    start = mask_digits(row[0])
    return (
        "0" in start and " " not in start and any(start == mask_digits(other[0]) for other in below)
    )


def _count_titles(rows: list[Row], fields: int) -> int:
    """Count the rows at the top that fill at most half the table's width, or precede its header."""
    used = max(_count_used_fields(row) for row in rows if len(row) == fields)
    for number, row in enumerate(rows):
        filled, below = sum(bool(cell.strip()) for cell in row), rows[number + 1 : number + 3]
        if (
            2 * filled > used
            or (len(row) == fields and _count_used_fields(row) == used)
            or _starts_like_record(row, below)
        ):
            on_header = [*map(_starts_like_header, below)] == [True, False] and len(
                below[0]
            ) == fields
            return number + (
                on_header and not _starts_like_header(row) and not _starts_like_record(row, below)
            )
    return 0


def _is_header(first: Row, below: list[Row]) -> bool:
    """Test for column names: they are words such as `id`, or lack the digits that ids have."""
    ids = [row[0] for row in below]
    names = [cell.strip() for cell in first]
    unnamed = names[names[0] == "" :]  # pandas numbers unnamed columns, after its index's ""
    if len(unnamed) > 1 and unnamed == list(map(str, range(len(unnamed)))):
        return not names[0] or not all(each.strip().isdecimal() for each in ids)
    if _starts_like_record(first, below):
        return False
    if any(COLUMN_NAME.fullmatch(cell.strip()) for cell in first):
        return True
    numbered = bool(ids) and all(re.search(r"\d", each) for each in ids)
    return numbered and not re.search(r"\d", "".join(first))
