"""The corruption levels, and the corruption of a person's record."""

from typing import NamedTuple

from linklab.generate.corruptors import CORRUPTOR_WEIGHTS
from linklab.generate.sampling import Categorical, SeededRandom

type Record = dict[str, str]


class CorruptionLevel(NamedTuple):
    """The error rates of a generated data set."""

    error_counts: Categorical[int]  # the number of errors in a person's record
    move_rate: float  # the proportion of people whose address changes from file A to file B
    rename_rate: float  # the proportion whose surname changes
    variant_rate: float  # the rate of variants of an inventor's name or assignee


CORRUPTION_LEVELS = {
    "clean": CorruptionLevel(Categorical({0: 1}), 0, 0, 0),
    "little-dirty": CorruptionLevel(Categorical({0: 60, 1: 22, 2: 10, 4: 8}), 0.05, 0.02, 0.1),
    "very-dirty": CorruptionLevel(
        Categorical({0: 10, 1: 20, 2: 20, 3: 20, 5: 20, 7: 10}), 0.15, 0.06, 0.3
    ),
}
CORRUPTORS = Categorical(
    {(column, f): weight for column, row in CORRUPTOR_WEIGHTS.items() for f, weight in row.items()}
)


def corrupt_record(rng: SeededRandom, person: Record, level: CorruptionLevel) -> Record:
    """Return a copy of the record with data entry errors."""
    record = person.copy()
    for _ in range(level.error_counts.sample(rng)):
        column, corruptor = CORRUPTORS.sample(rng)
        if record[column]:
            record[column] = corruptor(rng, record[column])
    return record
