"""The `schema` setting: what the user says of some fields, in place of what is inferred."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from linklab.core.schema import DATA_TYPES, SEMANTIC_TYPES
from linklab.errors import UserError, make_choice_error
from linklab.preprocessing.normalization import NORMALIZERS

TYPES = tuple(dict.fromkeys([*SEMANTIC_TYPES, *DATA_TYPES, "ignore", ""]))
EXAMPLE = '{"notes": "ignore", "born": {"type": "birth_date", "columns": ["dob", "naissance"]}}'


class Override(NamedTuple):
    """One field's settings. `columns` holds, for each source, the columns that are joined."""

    type: str | None = None
    data_type: str | None = None
    normalizer: str | None = None
    columns: list[list[str | int]] | None = None


def parse_overrides(schema: Any, source_count: int) -> dict[str, Override]:
    """Validate a dict, its JSON text, or the name of a JSON file."""
    if isinstance(schema, str | os.PathLike):
        name = os.fspath(schema)
        try:
            is_json = name.lstrip().startswith("{")
            schema = json.loads(name if is_json else Path(name).read_text("utf-8-sig"))
        except OSError as error:
            raise UserError(f"Cannot read the schema {name}: {error.strerror}.") from None
        except ValueError as error:
            raise UserError(f"The schema {name} is not UTF-8 JSON: {error}.") from None
    if schema is None:
        return {}
    if not isinstance(schema, Mapping):
        raise UserError(f"schema must be a dict such as {EXAMPLE}; got {schema!r}.")
    return {str(name): _parse_entry(name, entry, source_count) for name, entry in schema.items()}


def _parse_entry(name: str, entry: Any, source_count: int) -> Override:
    entry = dict(entry) if isinstance(entry, Mapping) else {"type": entry}
    choices: dict[str, Any] = {
        "type": TYPES,
        "data_type": (*DATA_TYPES, ""),
        "normalizer": tuple(NORMALIZERS),
    }
    for key, value in entry.items():
        if key not in Override._fields:
            raise UserError(f"schema, {name}: {make_choice_error('key', key, Override._fields)}")
        if key in choices and value not in choices[key]:
            raise UserError(
                f"schema, {name}: {make_choice_error(key, value, filter(None, choices[key]))}"
            )
    if "columns" in entry:
        columns = entry["columns"]
        if not isinstance(columns, list | tuple) or len(columns) != source_count:
            raise UserError(
                f"schema, {name}: columns must be a list of {source_count}, with a name, a list "
                f"of names or None for each file; got {columns!r}."
            )
        entry["columns"] = [
            [] if each is None else list(each) if isinstance(each, list | tuple) else [each]
            for each in columns
        ]
        if not any(entry["columns"]):
            raise UserError(f"schema, {name}: columns must name a column; got {columns!r}.")
    return Override(**entry)
