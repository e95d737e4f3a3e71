"""From sources to a RecordTable: match columns, normalize values, infer the schema."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, islice, product
from string import ascii_uppercase
from typing import Any

import numpy as np

from linklab.core.arrays import Ints
from linklab.core.columns import EncodedColumn, merge_dictionaries
from linklab.core.memory import pause_garbage_collection, release_freed_memory
from linklab.core.schema import SEMANTIC_TYPES, Field, Schema, find_column, normalize_column_name
from linklab.core.strings import PackedStrings, concatenate_strings, pack_strings
from linklab.core.table import RecordTable, Source, SourceData
from linklab.errors import UserError, make_choice_error
from linklab.execution.sizing import MIN_PARALLEL_BYTES, map_if_large
from linklab.preprocessing import inference
from linklab.preprocessing.amounts import parse_coordinates
from linklab.preprocessing.column_matching import ColumnMatcher, Group
from linklab.preprocessing.names import repair_swapped_names
from linklab.preprocessing.normalization import NORMALIZERS, infer_normalizer
from linklab.preprocessing.overrides import Override, parse_overrides
from linklab.preprocessing.seed_pairs import SourceSample
from linklab.preprocessing.source_column import SourceColumn, clear_missing_markers, join_columns

NORMALIZER_OF_TYPE = {"gender": "gender", "amount": "number"} | dict.fromkeys(
    ["name", "text", "code"], "text"
)
MIN_MAPPED_BYTES = 1 << 27  # from here a column is too large to reuse the memory that reading freed
MAX_IDENTIFIERS = 3  # fields that can confirm that two records have their names swapped


@dataclass
class Draft:
    """A field while it is inferred, with its column in each source that has it."""

    field: Field
    columns: Group
    override: Override = Override()

    def update(self, **changes: Any) -> None:
        """Replace some attributes of the field."""
        self.field = replace(self.field, **changes)

    @cached_property
    def sample(self) -> list[str]:
        """Some normalized values of each source, the same for any order of the sources."""
        return sorted(value for column in self.columns.values() for value in column.sample())


@pause_garbage_collection()
def build_table(sources: Sequence[SourceData], schema: Any = None) -> RecordTable:
    """Return the sources as one table. The result does not depend on the order of their rows."""
    overrides = parse_overrides(schema, len(sources))
    for first, second in combinations(sources, 2):
        _check_same_id(first, second)
    sizes = [sum(len(c.values.data) for c in source.columns.values()) for source in sources]
    if sum(sizes) >= MIN_MAPPED_BYTES:
        release_freed_memory()
    sources, inputs = zip(*map_if_large(_prepare_source, sources, sizes), strict=True)
    drafts, matcher = _match_fields(sources, inputs, overrides)
    unassigned = _assign_overrides(drafts, overrides)
    warnings = [warning for source in sources for warning in source.warnings]
    for draft in drafts:
        if draft.columns:
            warnings += _normalize_and_infer(draft, matcher, len(sources))
    drafts += _join_coordinates(drafts, len(sources))
    for name in _assign_overrides(drafts, unassigned):
        choices = [draft.field.name for draft in drafts]
        raise UserError(f"schema: {make_choice_error('field', name, choices)}")
    for draft in drafts:
        _apply_override(draft)
    _refine_types(drafts)
    _check_shared_fields(sources, drafts)

    bounds = np.cumsum([0, *(len(source.ids) for source in sources)]).tolist()
    rows = list(map(slice, bounds, bounds[1:]))
    table_sources = tuple(
        Source(
            source.name,
            label,
            rows[index],
            source.spelled_ids,
            {n: d.columns[index].spelled for n, d in enumerate(drafts) if index in d.columns},
        )
        for index, (source, label) in enumerate(
            zip(sources, make_labels(len(sources)), strict=True)
        )
    )
    fields = Schema(tuple(draft.field for draft in drafts), sources[0].id_column)
    columns = _merge_fields(drafts, rows)
    _repair_name_order(fields, columns)
    for column in columns:
        column.codes.flags.writeable = False
    if sum(sizes) >= MIN_PARALLEL_BYTES:
        release_freed_memory()  # strings come from another allocator, which cannot reuse it
    ids = concatenate_strings([source.ids for source in sources]).tolist()
    return RecordTable(fields, table_sources, ids, tuple(columns), tuple(warnings))


def make_labels(source_count: int) -> list[str]:
    """Return A, B, C... They have one length, so that "A:r17" ids sort by source."""
    length = next(n for n in range(1, 9) if 26**n >= source_count)
    return list(map("".join, islice(product(ascii_uppercase, repeat=length), source_count)))


def _prepare_source(source: SourceData) -> tuple[SourceData, dict[int, SourceColumn]]:
    """Return a source in order of id, and its columns in lower case with no missing markers."""
    source = source.sort_by_id()
    calls = [
        partial(SourceColumn, source.name, source.header[n], c) for n, c in source.columns.items()
    ]
    sizes = [len(column.values.data) for column in source.columns.values()]
    columns = map_if_large(operator.call, calls, sizes)
    clear_missing_markers(columns)
    return source, dict(zip(source.columns, columns, strict=True))


def _match_fields(
    sources: Sequence[SourceData],
    inputs: Sequence[dict[int, SourceColumn]],
    overrides: dict[str, Override],
) -> tuple[list[Draft], ColumnMatcher]:
    """Return a draft for each field. The first source's columns keep their numbers."""
    positions = {c: (index, n) for index, each in enumerate(inputs) for n, c in each.items()}
    drafts = [
        draft
        for name, override in overrides.items()
        if override.columns
        for draft in _take_columns(name, override, sources, inputs)
    ]
    samples = [
        SourceSample(list(c.values()), len(s.ids)) for c, s in zip(inputs, sources, strict=True)
    ]
    matcher = ColumnMatcher(samples)
    for group in matcher.match():
        column = min(group.values(), key=lambda column: column.is_derived)
        reason = matcher.replaced.get(column, "")
        drafts.append(Draft(Field(column.name, excluded_reason=reason), group))
    last = len(sources), 0
    drafts.sort(key=lambda draft: min(positions.get(c, last) for c in draft.columns.values()))
    for draft in drafts:
        origins = (
            draft.columns[n].origin if n in draft.columns else () for n in range(len(sources))
        )
        draft.update(source_columns=tuple(origins))
    id_names = tuple((source.header[source.id_column],) for source in sources)
    id_field = Field(id_names[0][0], source_columns=id_names, excluded_reason="the id")
    drafts.insert(sources[0].id_column, Draft(id_field, {}))
    _rename_shadowed(drafts)
    return drafts, matcher


def _assign_overrides(drafts: list[Draft], overrides: dict[str, Override]) -> dict[str, Override]:
    """Give each override to the field that it names, and return those that name none."""
    schema, unknown = Schema(tuple(draft.field for draft in drafts), 0), {}
    draft_of = {normalize_column_name(draft.field.name): draft for draft in drafts}
    for name, override in overrides.items():
        if not (draft := draft_of.get(normalize_column_name(schema.resolve_name(name)))):
            unknown[name] = override
        elif not draft.columns:
            raise UserError(f"schema, {name}: this is the id. Choose another with --id-column.")
        else:
            draft.override = override
    return unknown


def _take_columns(
    name: str,
    override: Override,
    sources: Sequence[SourceData],
    inputs: Sequence[dict[int, SourceColumn]],
) -> list[Draft]:
    """Remove an override's columns from `inputs`. Return its field, and the columns it joins."""
    drafts = [Draft(Field(name), {}, override)]
    for index, (source, names) in enumerate(zip(sources, override.columns or (), strict=True)):
        columns = []
        for each in names:
            if (number := find_column(source.header, each, source.name)) not in inputs[index]:
                raise UserError(f"schema, {name}: {each!r} is the id or is in another field.")
            columns.append(inputs[index].pop(number))
        if len(columns) > 1:
            reason = f"part of {name}"
            drafts += [Draft(Field(c.name, excluded_reason=reason), {index: c}) for c in columns]
            columns = [join_columns(name, columns)]
        if columns:
            drafts[0].columns[index] = columns[0]
    return drafts


def _rename_shadowed(drafts: list[Draft]) -> None:
    """Where matching gave two fields one name, add a number to that of the less useful one."""
    seen: dict[str, Draft] = {}
    ranked = sorted(drafts, key=lambda d: (bool(d.field.excluded_reason), -len(d.columns)))
    for draft in ranked:
        other = seen.setdefault(normalize_column_name(draft.field.name), draft)
        if other is not draft:
            draft.update(
                name=f"{draft.field.name}_{next(n for n, d in enumerate(drafts) if d is draft)}"
            )


def _normalize_and_infer(draft: Draft, matcher: ColumnMatcher, source_count: int) -> list[str]:
    """Rewrite a field's values in one format, and infer its types. Return any warnings."""
    columns, override = list(draft.columns.values()), draft.override
    names = sorted({column.name for column in columns})
    hint = override.type or inference.infer_type_from_names(names)
    normalizer = override.normalizer or NORMALIZER_OF_TYPE.get(override.type or "")
    normalizer = normalizer or infer_normalizer(columns, hint.endswith("date"))
    warnings = NORMALIZERS[normalizer](columns)
    if not override.normalizer and normalizer != "date":
        matcher.recode_categories(draft.columns)
    values = draft.sample
    data_type = inference.infer_data_type(values) if values else ""
    semantic_type = inference.infer_semantic_type(names, values, data_type)
    if (override.type or semantic_type) == "gender" and not override.normalizer:
        NORMALIZERS[normalizer := "gender"](columns)
    reason = draft.field.excluded_reason or inference.find_exclusion(names, columns, source_count)
    draft.update(data_type=data_type, semantic_type=semantic_type)
    draft.update(normalizer=normalizer, excluded_reason=reason)
    return warnings


def _apply_override(draft: Draft) -> None:
    given_type, data_type, *_ = draft.override
    if given_type == "ignore":
        draft.update(excluded_reason="ignored by the schema setting")
    elif given_type is not None:
        is_semantic = given_type in SEMANTIC_TYPES
        draft.update(semantic_type=given_type if is_semantic else "")
        data_type = data_type or (None if is_semantic else given_type)
        if draft.field.excluded_reason not in ("in one file only", "empty"):
            draft.update(excluded_reason="")
    if data_type:
        draft.update(data_type=data_type)


def _join_coordinates(drafts: list[Draft], source_count: int) -> list[Draft]:
    """Return a field for each latitude and longitude, which are then not compared themselves."""
    fields = {
        n: draft.field
        for n, draft in enumerate(drafts)
        if draft.field.normalizer == "number"
        and not (draft.field.excluded_reason or draft.override.type)
    }
    joined = []
    for pair in inference.find_coordinate_fields(fields, {n: drafts[n].sample for n in fields}):
        latitude, longitude = (drafts[n] for n in pair)
        name = f"{latitude.field.name}_{longitude.field.name}"
        columns = {
            index: join_columns(name, [column, longitude.columns[index]])
            for index, column in latitude.columns.items()
            if index in longitude.columns
        }
        for column in columns.values():  # 0, 0 is what geocoders write for a failure
            column.values = pack_strings(
                v if any(parse_coordinates(v) or ()) else "" for v in column.values
            )
        origins = tuple(columns[n].origin if n in columns else () for n in range(source_count))
        joined.append(Draft(Field(name, "code", "coordinates", "number", origins), columns))
        for part in latitude, longitude:
            part.update(excluded_reason=f"part of {name}")
    return joined


def _refine_types(drafts: list[Draft]) -> None:
    usable = {n: draft for n, draft in enumerate(drafts) if not draft.field.excluded_reason}
    changes = inference.refine_personal_types(
        {n: draft.field for n, draft in usable.items()},
        {n: draft.sample for n, draft in usable.items()},
        {
            n: sum(int(np.count_nonzero(c.codes)) for c in d.columns.values())
            for n, d in usable.items()
        },
    )
    for number, semantic_type in changes.items():
        if drafts[number].override.type is None:
            drafts[number].update(semantic_type=semantic_type)


def _merge_fields(drafts: list[Draft], rows: list[slice]) -> list[EncodedColumn]:
    """Return the table's columns, and free the values of the drafts."""
    fields = [[(c.values, c.codes, rows[n]) for n, c in d.columns.items()] for d in drafts]
    for draft in drafts:
        for column in draft.columns.values():
            del column.values
    sizes = [sum(len(values.data) + len(codes) for values, codes, _ in f) for f in fields]
    return map_if_large(partial(_merge_columns, rows[-1].stop), fields, sizes)


def _merge_columns(row_count: int, parts: list[tuple[PackedStrings, Ints, slice]]) -> EncodedColumn:
    """Encode one field with one dictionary, given each source's values, codes and table rows."""
    values, new_codes = merge_dictionaries([part[0] for part in parts] or [pack_strings([])])
    codes = np.zeros(row_count, np.int32)
    for (_, old_codes, rows), new in zip(parts, new_codes, strict=False):
        codes[rows] = new.take(old_codes)
    return EncodedColumn(values, codes)


def _repair_name_order(schema: Schema, columns: list[EncodedColumn]) -> None:
    fields = schema.get_comparable()
    number_of = {field.semantic_type: n for n, field in reversed(fields.items())}
    given, surname = number_of.get("given_name"), number_of.get("surname")
    if (
        given is None
        or surname is None
        or "none" in (fields[n].normalizer for n in (given, surname))
    ):
        return
    others = [n for n, field in fields.items() if field.data_type in ("date", "code")]
    others.sort(key=lambda n: (n != number_of.get("birth_date"), -len(columns[n].values)))
    identifiers = [columns[n] for n in others[:MAX_IDENTIFIERS]]
    repaired = repair_swapped_names(columns[given], columns[surname], identifiers)
    columns[given], columns[surname] = repaired


def _check_same_id(first: SourceData, second: SourceData) -> None:
    """Reject sources that each take as their id what the other holds as a value."""
    keys_a, keys_b = (list(map(normalize_column_name, each.header)) for each in (first, second))
    id_a, id_b = keys_a[first.id_column], keys_b[second.id_column]
    if id_a != id_b and id_a in keys_b and id_b in keys_a:
        raise UserError(
            f"The id column is {first.header[first.id_column]!r} in {first.name}, but "
            f"{second.header[second.id_column]!r} in {second.name}. Choose one with --id-column."
        )


def _check_shared_fields(sources: Sequence[SourceData], drafts: list[Draft]) -> None:
    """Raise if a source has nothing that could be compared with another."""
    shared = {index for draft in drafts if len(draft.columns) > 1 for index in draft.columns}
    for index, source in enumerate(sources):
        if len(sources) > 1 and index not in shared and source.columns:
            other = sources[index == 0]
            raise UserError(
                f"{source.name} and {other.name} share no column, by name or by values: one has "
                f"{', '.join(source.header)}; the other {', '.join(other.header)}. "
                "Give them the same header, or pair their columns with --schema."
            )
