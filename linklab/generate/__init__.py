"""Synthetic data with ground truth. One seed gives the same bytes on every machine."""

from pathlib import Path

from linklab.core.memory import pause_garbage_collection
from linklab.errors import UserError, make_choice_error
from linklab.generate.corruption import CORRUPTION_LEVELS
from linklab.generate.inventors import generate_inventor_tables
from linklab.generate.lists import ERROR_SCALES, SOURCES, generate_list_tables
from linklab.generate.people import generate_people_tables
from linklab.generate.sampling import SeededRandom
from linklab.generate.tables import GENERATED_DATA, create_directory, write_tables
from linklab.io.outputs import FileName, check_outputs

MAX_RECORDS = 5_000_000


@pause_garbage_collection()
def write_people(out_dir: FileName, records: int, dirt: str, seed: int) -> list[Path]:
    """Write two files of `records` people each, and their true matches. Return the paths."""
    names = [f"{dirt}-{part}-{records}.csv" for part in ("A", "B", "true-matches")]
    paths = _prepare_outputs(out_dir, names, records, dirt)
    # Each size and level has its own people, so a clean file does not reveal another's truth.
    rng = SeededRandom(f"people {records} {dirt} {seed}")
    return write_tables(paths, generate_people_tables(rng, records, CORRUPTION_LEVELS[dirt]))


@pause_garbage_collection()
def write_inventors(out_dir: FileName, records: int, dirt: str, seed: int) -> list[Path]:
    """Write one file of inventors to deduplicate, and each record's entity. Return the paths."""
    paths = _prepare_outputs(out_dir, ["inventors.csv", "inventors-truth.csv"], records, dirt)
    rng, level = SeededRandom(f"inventors {records} {dirt} {seed}"), CORRUPTION_LEVELS[dirt]
    return write_tables(paths, generate_inventor_tables(rng, records, level.variant_rate))


@pause_garbage_collection()
def write_lists(out_dir: FileName, records: int, dirt: str, seed: int) -> list[Path]:
    """Write six lists of `records` records in all, and each record's entity. Return the paths."""
    names = [*(f"list-{file}.csv" for file in SOURCES), "lists-truth.csv"]
    paths = _prepare_outputs(out_dir, names, records, dirt)
    rng = SeededRandom(f"lists {records} {dirt} {seed}")
    return write_tables(paths, generate_list_tables(rng, records, ERROR_SCALES[dirt]))


def _prepare_outputs(out_dir: FileName, names: list[str], records: int, dirt: str) -> list[Path]:
    if not 2 <= records <= MAX_RECORDS:
        raise UserError(f"records must be from 2 to {MAX_RECORDS:,}; got {records:,}.")
    if dirt not in CORRUPTION_LEVELS:
        raise make_choice_error("corruption level", dirt, CORRUPTION_LEVELS)
    paths = [create_directory(out_dir) / name for name in names]
    check_outputs((path, GENERATED_DATA) for path in paths)
    return paths
