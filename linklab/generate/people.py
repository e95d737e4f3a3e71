"""Distribute a population over two files, A and B, and list the true matches."""

from array import array

from linklab.generate.corruption import CorruptionLevel, corrupt_record
from linklab.generate.corruptors import CORRUPTOR_WEIGHTS
from linklab.generate.population import apply_life_events, generate_population
from linklab.generate.sampling import SeededRandom
from linklab.generate.tables import Rows, add_record_ids, format_record_id, pack_row

COLUMNS = ["rec_id", *CORRUPTOR_WEIGHTS]


def generate_people_tables(
    rng: SeededRandom, record_count: int, level: CorruptionLevel
) -> tuple[Rows, Rows, Rows]:
    """Return the rows of A, of B and of the true matches. Half of each file has a match."""
    match_count = record_count // 2
    # Each person's files are drawn separately, so families fall both within and across them.
    memberships = rng.permute(["AB"] * match_count + ["A", "B"] * (record_count - match_count))
    free_a, free_b = (rng.shuffle(array("i", range(record_count))) for _ in "AB")
    file_a, file_b = [""] * record_count, [""] * record_count
    partners = array("i", [0]) * record_count  # each row's match, numbered after A's rows; or 0
    for files, person in zip(memberships, generate_population(rng), strict=False):
        if "A" in files:
            row_a = free_a.pop()
            file_a[row_a] = pack_row(corrupt_record(rng, person, level).values())
        if "B" in files:
            row_b, person = free_b.pop(), apply_life_events(rng, person, level)
            file_b[row_b] = pack_row(corrupt_record(rng, person, level).values())
        if files == "AB":
            partners[row_a] = record_count + row_b
    total = 2 * record_count
    return (
        add_record_ids(COLUMNS, file_a, total),
        add_record_ids(COLUMNS, file_b, total, start=record_count),
        (
            [format_record_id(a, total), format_record_id(b, total)]
            for a, b in enumerate(partners)
            if b
        ),
    )
