"""What is known to match: files of pairs, of entity ids, and of a clerk's labels."""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sized
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from typing import Any

from linklab.core.columns import normalize_cells
from linklab.core.memory import pause_garbage_collection
from linklab.core.pairs import order_pairs
from linklab.core.schema import normalize_column_name
from linklab.core.table import split_id
from linklab.core.types import Pair, RecDict, Record
from linklab.errors import UserError
from linklab.io.frames import format_cell, read_frame
from linklab.io.layout import ID_NAMES
from linklab.io.outputs import FileName, unescape_formula
from linklab.io.tables import Table, read_table

MAX_TRUE_PAIRS = 20_000_000  # about 2 GB as a set
ENTITY_NAMES = ("entityid", "entity", "clusterid", "cluster")
FILE_NAMES = ("file", "filea", "fileb")
LABEL_NAMES = ("match", "ismatch", "label")
YES, NO = ("yes", "y", "1", "1.0", "true", "t", "m"), ("no", "n", "0", "0.0", "false", "f", "u")
ANSWERS = dict.fromkeys(YES, True) | dict.fromkeys(NO, False) | {"": None, "?": None}


@dataclass
class Truth:
    """The true matches, and each record's entity if the file gave those."""

    matches: set[Pair]
    entities: dict[Record, str] | None = None
    warnings: list[str] = field(default_factory=list)
    one_file: bool = False

    def is_labelled(self, pair: Pair) -> bool:
        """Test whether the truth labels a pair: not if both its records lack an entity."""
        if self.entities is None:
            return True
        first, second = pair if self.one_file else (("A", pair[0]), ("B", pair[1]))
        return first in self.entities or second in self.entities


@pause_garbage_collection()
def read_pairs(file_name: FileName, *, encoding: str | None = None) -> set[Pair]:
    """Return the pairs in a truth or links file, as they stand: no records are at hand."""
    return read_truth_alone(file_name, False, encoding=encoding).matches


@pause_garbage_collection()
def read_truth_alone(file_name: FileName, one_file: bool, *, encoding: str | None = None) -> Truth:
    """Read pairs or entity ids with no records to check them against."""
    table = read_table(file_name, header=None, encoding=encoding)
    labels = {
        label.upper()
        for name in FILE_NAMES
        if (column := _find_named_column(table, [name])) is not None
        for label in _read_column(table, column)
    }
    if is_combined := not labels <= {"A", "B"}:
        table = _qualify_ids(table, sorted(labels), ())
    if _find_named_column(table, ENTITY_NAMES) is not None:
        one_file = is_combined or "B" not in labels
        entities = _read_entities(table, one_file)
        return Truth(_expand_entities(entities, one_file, table.source), entities, [], one_file)
    pairs, one_file = _read_matches(table), one_file or is_combined
    return Truth(order_pairs(pairs) if one_file else pairs, one_file=one_file)


@pause_garbage_collection()
def read_truth(
    file_name: FileName | Iterable[Any],
    rec_a: RecDict,
    rec_b: RecDict,
    *,
    encoding: str | None = None,
) -> Truth:
    """Read pairs or entity ids, and check them against the records. In one file, rec_b is rec_a."""
    one_file = rec_a is rec_b
    table = _read_with_ids(file_name, rec_a, rec_b, encoding, "the truth")
    if _find_named_column(table, ENTITY_NAMES) is not None:
        return _build_entity_truth(table, rec_a, rec_b)
    pairs = _read_matches(table)
    warnings = _check_pairs(pairs, rec_a, rec_b, table.source)
    return Truth(order_pairs(pairs) if one_file else pairs, None, warnings, one_file)


@pause_garbage_collection()
def read_labels(
    file_name: FileName | Iterable[Any],
    rec_a: RecDict,
    rec_b: RecDict,
    *,
    encoding: str | None = None,
) -> tuple[set[Pair], set[Pair]]:
    """Return the known matches and known non-matches in a file of id_a, id_b and match."""
    table = _read_with_ids(file_name, rec_a, rec_b, encoding, "the labels")
    column = _find_named_column(table, LABEL_NAMES)
    if table.header is None and len(table.rows[0]) == 3:
        column = 2
    if column is None:
        raise UserError(f"{table.source} has no column 'match'. Use the header id_a,id_b,match.")
    answered: dict[Pair, tuple[bool, int]] = {}
    for number, (pair, answer) in enumerate(
        zip(_read_id_pairs(table), _read_answers(table, column), strict=True)
    ):
        if answer is None:
            continue
        if fault := _describe_fault(pair, rec_a, rec_b):
            raise UserError(f"{table.where(number)}: {fault}. Check the ids and their order.")
        pair = (min(pair), max(pair)) if rec_a is rec_b else pair
        earlier, row = answered.setdefault(pair, (answer, number))
        if earlier != answer:
            raise UserError(
                f"{table.source}: {table.unit}s {table.lines[row]} and {table.lines[number]} "
                f"disagree on whether {pair[0]} and {pair[1]} match. Keep one of them."
            )
    matches = {pair for pair, (answer, _) in answered.items() if answer}
    return matches, answered.keys() - matches


def read_label_pairs(
    file_name: FileName, rec_a: RecDict, rec_b: RecDict, *, encoding: str | None = None
) -> list[Pair]:
    """Check a labels file, and return the pair of each row, answered or not."""
    read_labels(file_name, rec_a, rec_b, encoding=encoding)
    pairs = _read_id_pairs(_read_with_ids(file_name, rec_a, rec_b, encoding, "the labels"))
    return [(min(pair), max(pair)) for pair in pairs] if rec_a is rec_b else pairs


def find_label_columns(header: list[str]) -> dict[str, int]:
    """Return the numbers of id_a, id_b, match and any optional columns of a labels file."""
    table = Table("the labels", header, [], [])
    names = {"match": LABEL_NAMES, "file_a": ["filea"], "file_b": ["fileb"]}
    names["sample_weight"] = ["sampleweight"]
    columns = dict(zip(("id_a", "id_b"), _find_pair_columns(table), strict=True))
    found = {name: _find_named_column(table, keys) for name, keys in names.items()}
    return columns | {name: number for name, number in found.items() if number is not None}


def _describe_fault(pair: Pair, rec_a: RecDict, rec_b: RecDict) -> str | None:
    for rec_id, records, name in zip(
        pair, (rec_a, rec_b), _get_source_names(rec_a, rec_b), strict=True
    ):
        if rec_id not in records:
            return f"{name} has no id {rec_id!r}"
    return "a record is paired with itself" if rec_a is rec_b and pair[0] == pair[1] else None


def _get_source_names(rec_a: RecDict, rec_b: RecDict) -> tuple[str, str]:
    return getattr(rec_a, "source", "file A"), getattr(rec_b, "source", "file B")


def _read_with_ids(
    file_name: Any, rec_a: RecDict, rec_b: RecDict, encoding: str | None, name: str
) -> Table:
    """Read a table of ids, in the form that the rec_dicts use."""
    is_combined = getattr(rec_a, "is_combined", False)
    if not isinstance(file_name, str | os.PathLike):
        table = _convert_to_table(file_name, name, rec_a, rec_b)
    else:
        known = set(rec_a.table.ids) if is_combined else rec_a  # type: ignore[attr-defined]
        table = _decide_header(read_table(file_name, header=None, encoding=encoding), known, rec_b)
    if is_combined:
        return _qualify_ids(table, [each.label for each in rec_a.sources], rec_a)  # type: ignore[attr-defined]
    return table


def _qualify_ids(table: Table, labels: list[str], rec_ids: Iterable[str]) -> Table:
    """Return a table whose ids have the form "A:r17", as with three or more files.

    An id's file comes from its file column, else from its prefix, else from `rec_ids`.
    """
    files_of: dict[str, list[str]] = defaultdict(list)
    for label, local_id in map(split_id, rec_ids):
        files_of[local_id].append(label)
    file_columns = [_find_named_column(table, [name]) for name in FILE_NAMES]
    if _find_named_column(table, ENTITY_NAMES) is not None:
        columns = [(_find_entity_id_column(table), file_columns[0])]
    else:
        columns = list(zip(_find_pair_columns(table), file_columns[1:], strict=True))
    rows = [row.copy() for row in table.rows]
    for id_column, file_column in columns:
        given = None if file_column is None else _read_column(table, file_column)
        for number, rec_id in enumerate(_read_column(table, id_column)):
            files = [given[number].upper()] if given else files_of.get(rec_id, [])
            if not files and (prefix := split_id(rec_id)[0].upper()) in labels:
                files, rec_id = [prefix], split_id(rec_id)[1]
            if len(files) > 1:
                raise UserError(
                    f"{table.where(number)}: files {' and '.join(files)} have the id {rec_id!r}. "
                    "Use the header file,rec_id,entity_id or file_a,id_a,file_b,id_b."
                )
            if files and files[0] not in labels:
                raise UserError(
                    f"{table.where(number)}: the file is {files[0]!r}, "
                    f"not one of {', '.join(labels)}."
                )
            rows[number][id_column] = f"{files[0]}:{rec_id}" if files and rec_id else rec_id
    return replace(table, rows=rows, is_qualified=True)


def _decide_header(table: Table, rec_a: Container[str], rec_b: Container[str]) -> Table:
    """Decide by the records' ids whether the first row is a header."""
    first = list(map(unescape_formula, normalize_cells(table.header or table.rows[0])[:2]))
    known = [cell in rec_a or cell in rec_b for cell in first]
    if table.header and all(known):
        table.rows.insert(0, table.header)
        return Table(table.source, None, table.rows, [1, *table.lines])
    if not table.header and not any(known) and not any(map(str.isdigit, "".join(first))):
        return Table(table.source, table.rows[0], table.rows[1:], table.lines[1:])
    return table


def _convert_to_table(data: Any, name: str, rec_a: RecDict, rec_b: RecDict) -> Table:
    """Return a DataFrame, a list of dicts or some pairs as a table."""
    if not hasattr(data, "columns"):
        data = list(data)
        if not data or not isinstance(data[0], Mapping):
            return _convert_pairs(data, name)
    _, header, batch = read_frame(data)
    header = header or ["id_a", "id_b"]
    first = normalize_cells(header[:2])
    if first != ["0", "1"] and all(cell in rec_a or cell in rec_b for cell in first):
        raise UserError(
            f"{name} has the ids {' and '.join(header[:2])} as column names. "
            "Read its file with header=None, or give the file's name."
        )
    return Table(name, header, batch.get_rows(), batch.lines, "row")


def _convert_pairs(pairs: list[Any], name: str) -> Table:
    for pair in pairs:
        if isinstance(pair, str) or not isinstance(pair, Sized) or len(pair) != 2:
            raise UserError(
                f"{name}: {pair!r} is not a pair of ids. "
                "Give pairs, a list of dicts, a DataFrame or a file name."
            )
    rows = [list(map(format_cell, pair)) for pair in pairs]
    return Table(name, ["id_a", "id_b"], rows, range(len(rows)), "row")


def _find_named_column(table: Table, names: Iterable[str]) -> int | None:
    """Return the number of the column with the first of these names that the table has."""
    keys = list(map(normalize_column_name, table.header or ()))
    return next((keys.index(name) for name in names if name in keys), None)


def _read_column(table: Table, column: int) -> list[str]:
    values = normalize_cells([row[column] for row in table.rows])
    return list(map(unescape_formula, values)) if "'" in "".join(values) else values


def _read_ids(table: Table, column: int) -> list[str]:
    return (
        [row[column] for row in table.rows] if table.is_qualified else _read_column(table, column)
    )


def _find_pair_columns(table: Table) -> tuple[int, int]:
    """Return the columns id_a and id_b, or else the first two."""
    if len(table.header or table.rows[0]) < 2:
        raise UserError(f"{table.source} has one column. Give two ids a line, such as a1,b1.")
    column_a, column_b = _find_named_column(table, ["ida"]), _find_named_column(table, ["idb"])
    if column_a is None or column_b is None:
        header = table.header or []
        column_a = 1 if len(header) > 2 and not header[0] else 0  # after pandas' unnamed index
        column_b = column_a + 1
    return column_a, column_b


def _read_id_pairs(table: Table) -> list[Pair]:
    """Return each row's two ids."""
    ids_a, ids_b = (_read_ids(table, column) for column in _find_pair_columns(table))
    for ids in (ids_a, ids_b):
        if "" in ids:
            raise UserError(f"{table.where(ids.index(''))}: an id is empty. Give two ids a line.")
    pairs = list(zip(ids_a, ids_b, strict=True))
    if not table.is_qualified and (column := _find_named_column(table, ["filea"])) is not None:
        return [
            p[::-1] if f == "b" else p
            for p, f in zip(pairs, _read_column(table, column), strict=True)
        ]
    return pairs


def _read_answers(table: Table, column: int) -> list[bool | None]:
    values = _read_column(table, column)
    for number, value in enumerate(values):
        if value not in ANSWERS:
            raise UserError(
                f"{table.where(number)}: {value!r} is not an answer. Write yes, no or nothing."
            )
    return [ANSWERS[value] for value in values]


def _read_matches(table: Table) -> set[Pair]:
    """Return a table's pairs; if it has a `match` column, those that say yes."""
    pairs, column = _read_id_pairs(table), _find_named_column(table, LABEL_NAMES)
    if column is None or len(table.header or ()) < 3:
        return set(pairs)
    return {pair for pair, yes in zip(pairs, _read_answers(table, column), strict=True) if yes}


def _check_pairs(pairs: set[Pair], rec_a: RecDict, rec_b: RecDict, source: str) -> list[str]:
    """Reject pairs that belong to other files or are swapped. Return warnings on lesser faults."""
    if not pairs:
        return [f"{source} holds no true matches."]
    name_a, name_b = _get_source_names(rec_a, rec_b)
    unknown = [(a, b) for a, b in pairs if a not in rec_a or b not in rec_b]
    swapped = sum(b in rec_a and a in rec_b for a, b in unknown)
    if swapped > len(pairs) - len(unknown) or (swapped and swapped == len(unknown) > 1):
        raise UserError(
            f"{source}: {swapped:,} of {len(pairs):,} pairs have their columns swapped. "
            f"Put the id from {name_a} first and the id from {name_b} second."
        )
    if not unknown:
        return []
    found = (
        f"{source}: {len(unknown):,} of {len(pairs):,} pairs name a record that is not there: "
        f"{_describe_fault(min(unknown), rec_a, rec_b)}"
    )
    if 2 * len(unknown) > len(pairs):
        raise UserError(
            f"{found}. Check that this truth belongs to these files; "
            "if it lists entities, use the header rec_id,entity_id."
        )
    swapped_text = f" ({swapped:,} with swapped columns)" if swapped else ""
    return [f"{found}{swapped_text}. They count as missed."]


def _find_entity_id_column(table: Table) -> int:
    if (column := _find_named_column(table, ID_NAMES)) is None:
        column = min(
            {0, 1, 2}
            - {_find_named_column(table, ENTITY_NAMES), _find_named_column(table, ["file"])}
        )
    if column >= len(table.header or ()):
        raise UserError(f"{table.source} has no record ids. Use the header rec_id,entity_id.")
    return column


def _read_entities(
    table: Table, one_file: bool, rec_a: Container[str] = (), rec_b: Container[str] = ()
) -> dict[Any, str]:
    """Return {record: entity id} for the rows that give an entity."""
    entity_column = _find_named_column(table, ENTITY_NAMES) or 0
    file_column = None if table.is_qualified else _find_named_column(table, ["file"])
    ids = _read_ids(table, _find_entity_id_column(table))
    records: list[Any] = ids
    if file_column is not None:
        sides = [side.upper() for side in _read_column(table, file_column)]
        for number, side in enumerate(sides):
            if side not in (("A",) if one_file else ("A", "B")):
                expected = "A, as there is one file" if one_file else "A or B"
                raise UserError(f"{table.where(number)}: the file is {side!r}, not {expected}.")
        records = ids if one_file else list(zip(sides, ids, strict=True))
    elif not one_file:
        if both := [rec_id for rec_id in ids if rec_id in rec_a and rec_id in rec_b]:
            raise UserError(
                f"{table.source}: both files have the id {min(both)!r}. "
                "Add a column 'file' that says A or B."
            )
        records = [("B" if rec_id in rec_b else "A", rec_id) for rec_id in ids]
    entities: dict[Any, str] = {}
    for number, entity in enumerate(_read_column(table, entity_column)):
        if not ids[number]:
            raise UserError(f"{table.where(number)}: the id is empty. Fill it in.")
        if entity and entities.setdefault(records[number], entity) != entity:
            raise UserError(
                f"{table.where(number)}: the id {ids[number]!r} already has the entity "
                f"{entities[records[number]]!r}. Give each record one entity."
            )
    return entities


def _build_entity_truth(table: Table, rec_a: RecDict, rec_b: RecDict) -> Truth:
    """Return the truth about those of a table's records that were loaded."""
    one_file = rec_a is rec_b
    listed = _read_entities(table, one_file, rec_a, rec_b)
    files = {"A": rec_a, "B": rec_b}
    entities = {
        record: entity
        for record, entity in listed.items()
        if (record in rec_a if one_file else record[1] in files[record[0]])
    }
    warnings = [] if listed else [f"{table.source} gives no record an entity."]
    if unknown := listed.keys() - entities.keys():
        found = (
            f"{table.source}: {len(unknown):,} of {len(listed):,} ids are not among the records, "
            f"such as {min(unknown)!r}."
        )
        if len(unknown) > len(entities):
            raise UserError(f"{found} Check that this truth belongs to these files.")
        warnings.append(f"{found} They are left out.")
    return Truth(_expand_entities(entities, one_file, table.source), entities, warnings, one_file)


def _expand_entities(entities: Mapping[Any, str], one_file: bool, source: str) -> set[Pair]:
    """Return every pair of records that share an entity; of two files, one record from each."""
    members: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for record, entity in entities.items():
        side, rec_id = ("A", record) if one_file else record
        members[entity][side == "B"].append(rec_id)
    counts = {
        entity: len(a) * (len(a) - 1) // 2 if one_file else len(a) * len(b)
        for entity, (a, b) in members.items()
    }
    if (total := sum(counts.values())) > MAX_TRUE_PAIRS:
        raise UserError(
            f"{source} implies {total:,} true pairs, and the limit is {MAX_TRUE_PAIRS:,}. The "
            f"largest entity is {max(counts, key=counts.__getitem__)!r}: if that means unknown, "
            "leave it empty."
        )
    pairs: set[Pair] = set()
    for a, b in members.values():
        pairs.update(combinations(sorted(a), 2) if one_file else product(a, b))
    return pairs
