"""Keep a clerk's work when a review file is written again."""

import os

from linklab.io.outputs import FileName, NamedColumns, unescape_formula
from linklab.io.tables import read_table


def keep_answers(file_name: FileName, columns: NamedColumns) -> NamedColumns:
    """Return the new review rows, merged with what a clerk has typed into the existing file.

    A row with an answer, or with text in a column that the clerk added, stays as it is, even if
    its pair is no longer a potential match.
    """
    if not os.path.isfile(file_name) or not os.path.getsize(file_name):
        return columns
    old_table, names = read_table(file_name), [name for name, _ in columns]
    old_names = old_table.header or []
    key_names = names[: names.index("score")]
    value_names = {name for name in old_names if name.endswith(("_a", "_b"))} - {*key_names}
    paired_names = {n for n in value_names if {n[:-1] + "a", n[:-1] + "b"} <= value_names}
    typed_names = [name for name in old_names if name not in {*key_names, "score", *paired_names}]
    old_rows = [dict(zip(old_names, map(unescape_formula, row))) for row in old_table.rows]  # noqa: B905
    kept_rows = [row for row in old_rows if any(row[name].strip() for name in typed_names)]
    if not kept_rows:
        return columns

    def get_key(row: dict[str, str]) -> list[str]:
        return [row.get(name, "").strip().lower() for name in key_names]

    kept_keys = {tuple(get_key(row)) for row in kept_rows}
    new_rows = (
        dict(zip(names, row, strict=True)) for row in zip(*dict(columns).values(), strict=True)
    )
    rows = [*kept_rows, *(row for row in new_rows if tuple(get_key(row)) not in kept_keys)]
    rows.sort(key=get_key)
    return [
        (name, [row.get(name, "") for row in rows]) for name in dict.fromkeys(names + old_names)
    ]
