"""Step 1: load the records, and the true matches if they are known.

rec_dict        {rec_id: [value, ...]}, one string for every column of the file
true_match_set  {(id in A, id in B), ...}
"""

from collections.abc import Iterable, Sequence
from typing import Any

from linklab import lab
from linklab.lab import FileName, Pair, Records, RecordTable


def load_data_set(
    file_name: FileName | Any,
    rec_id_col: int | str | None,
    use_attr_list: Iterable[int | str] | None,
    header_line: bool,
    *,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Records:
    """Load a CSV, CSV.GZ, spreadsheet or Parquet file, a DataFrame or dicts as a rec_dict.

    Ids and values are stripped and lower-cased, and columns outside use_attr_list are ''.
    Columns go by number or name. With None, the id is the column `rec_id` or `id`, else the
    first, and every other column is loaded.

    >>> people = [{"id": "R1", "Name": " Mira ", "Age": 37.0, "Town": "Yass"}]
    >>> load_data_set(people, "id", ["name", "age"], True)
    {'r1': ['', 'mira', '37', '']}
    """
    source = lab.read_source(file_name, rec_id_col, bool(header_line), encoding, sheet)
    return lab.build_rec_dict(source, use_attr_list)


def load_table(
    files: Sequence[FileName | Any],
    id_column: int | str | Sequence[int | str | None] | None = None,
    *,
    encoding: str | Sequence[str | None] | None = None,
    sheet: str | int | Sequence[str | int | None] | None = None,
    schema: Any = None,
) -> RecordTable:
    """Load any number of files as one table, with their columns matched and values normalized.

    id_column, encoding and sheet are each one value, or a list with one for each file.
    schema overrides what is inferred, as in {"notes": "ignore", "firm": "organisation"}.

    >>> file_a, file_b = [{"id": "a1", "born": "5/1/1981"}], [{"Born": "1981-01-05", "id": "b1"}]
    >>> load_table([file_a, file_b]).get_rec_dicts()
    ({'a1': ['', '5/1/1981']}, {'b1': ['', '5/1/1981']})
    """
    return lab.build_table(lab.read_sources(files, id_column, encoding, sheet), schema)


def load_truth_data(file_name: FileName, *, encoding: str | None = None) -> set[Pair]:
    """Load a file with two ids a line, with or without a header, as a set of lower-case pairs."""
    return lab.read_pairs(file_name, encoding=encoding)
