"""What each field of a RecordTable holds, and which column of each source it comes from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from linklab.core.columns import normalize_cells
from linklab.errors import UserError, make_choice_error

DATA_TYPES = ("name", "date", "code", "category", "text")
SEMANTIC_TYPES = (
    *("given_name", "middle_name", "surname", "full_name", "gender", "birth_date", "age"),
    *("email", "phone", "address", "locality", "postcode", "coordinates"),
    *("organisation", "date", "amount", "list"),
)
PLACE_TYPES = frozenset({"address", "locality", "postcode", "phone"})  # shared by a household
PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~]+")


@dataclass(frozen=True)
class Field:
    """One attribute of the records.

    data_type        name, date, code, category or text; "" if the field has no values
    semantic_type    such as surname or birth_date; "" if unknown
    normalizer       what gave its values one format
    source_columns   for each source, the names of its columns; () if the source lacks the field
    excluded_reason  why the field is not compared unless a setting names it; "" if it is
    """

    name: str
    data_type: str = ""
    semantic_type: str = ""
    normalizer: str = "text"
    source_columns: tuple[tuple[str, ...], ...] = ()
    excluded_reason: str = ""


@dataclass(frozen=True)
class Schema:
    """The fields of a table. A field's index is its column number in every record."""

    fields: tuple[Field, ...]
    id_column: int

    @property
    def names(self) -> list[str]:
        """The name of each field."""
        return [field.name for field in self.fields]

    def get_comparable(self) -> dict[int, Field]:
        """Return {column number: field} for the fields that are not excluded."""
        return {n: field for n, field in enumerate(self.fields) if not field.excluded_reason}

    def resolve_name(self, name: str) -> str:
        """Return the field for a name that any source gives its column; else the name itself."""
        key = normalize_column_name(name)
        if key not in map(normalize_column_name, self.names):
            for field in self.fields:
                if any(
                    len(c) == 1 and normalize_column_name(c[0]) == key for c in field.source_columns
                ):
                    return field.name
        return name

    def describe(self) -> list[str]:
        """Return aligned lines: each field's type, and its columns if their names differ."""
        width = max(map(len, self.names))
        lines = []
        for field in self.fields:
            status = field.semantic_type or field.data_type
            status = f"left out: {field.excluded_reason}" if field.excluded_reason else status
            columns = [" + ".join(names) or "(none)" for names in field.source_columns]
            columns = columns[:1] if len(set(columns)) == 1 else columns
            origin = "" if columns == [field.name] else " | ".join(columns)
            lines.append(f"{field.name:{width}}  {status:12}  {origin}".rstrip())
        return lines


def normalize_column_name(name: str) -> str:
    """Return the key that `Birth Date`, `birth_date` and `BirthDate` have in common."""
    return PUNCTUATION.sub("", normalize_cells([name])[0])


def find_column(header: Sequence[str], column: str | int, source: str) -> int:
    """Return the number of a column, given its number or its name in any format."""
    if isinstance(column, str):
        key = normalize_column_name(column)
        found = [n for n, name in enumerate(header) if normalize_column_name(name) == key]
        if len(found) > 1:
            raise UserError(f"{source} has {len(found)} columns named {column!r}. Rename one.")
        if found:
            return found[0]
        if not column.strip().isdecimal():
            raise UserError(f"{source}: {make_choice_error('column', column, header)}")
        column = int(column)
    if not isinstance(column, Integral) or not 0 <= column < len(header):
        raise UserError(f"{source} has no column {column!r}. Choose from 0 to {len(header) - 1}.")
    return int(column)
