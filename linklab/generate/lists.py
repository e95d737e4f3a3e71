"""Six overlapping lists of one population, like the death records in the PREDS talk.

A record has only a name, a date, a gender and a region. People are recorded in incidents, which
share a date and a region, and often a family name, so many non-matches agree on most fields.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from linklab.generate import corruptors
from linklab.generate.names import Name, get_given_names, get_surnames
from linklab.generate.sampling import Categorical, SeededRandom, make_zipf
from linklab.generate.tables import Rows, add_record_ids, format_record_id, pack_row

COLUMNS = ["rec_id", "name", "date", "gender", "region"]
FIRST_DATE, DAY_COUNT = date(2011, 1, 1), 5 * 365
REGIONS = [  # fictitious; neighbours in this list are adjacent
    "Aldmere", "Brackwater", "Corvane", "Dunhollow", "Eskar", "Farrowmoor", "Glenveil",
    "Harthen", "Istrel", "Jorvale", "Kestrin", "Lowmarch", "Myrren", "Northolm",
]  # fmt: skip
REGION_INDICES = make_zipf(range(len(REGIONS)), offset=3)
INCIDENT_SIZES = Categorical({1: 800, 2: 100, 3: 50, 5: 30, 10: 15, 40: 5})
VISIBILITIES = Categorical({0.3: 1, 0.7: 2, 1.0: 3})  # scales every list's coverage of a person
ERROR_SCALES = {"clean": 0, "little-dirty": 1, "very-dirty": 2.5}  # multiplies every rate
NAME_CORRUPTORS = Categorical(
    {corruptors.add_phonetic_error: 5, corruptors.add_typo: 4, corruptors.use_nickname: 1}
)


class Person(NamedTuple):
    """The true values of one person."""

    name: Name
    day: int  # days from FIRST_DATE
    gender: str
    region_index: int


class Source(NamedTuple):
    """The organisation that keeps a list. Its rates are those of the level little-dirty."""

    coverage: float  # the probability of recording a fully visible person within its scope
    name_error_rate: float
    no_middle_name_rate: float
    date_error_rate: float
    region_error_rate: float
    missing_rate: float  # of each of date, gender and region
    duplicate_rate: float
    days: range = range(DAY_COUNT)
    region_indices: range = range(len(REGIONS))


SOURCES = {
    "A": Source(0.80, 0.04, 0.02, 0.03, 0.02, 0.01, 0.0),
    "B": Source(0.70, 0.08, 0.10, 0.08, 0.03, 0.02, 0.01),
    "C": Source(0.45, 0.15, 0.30, 0.05, 0.05, 0.04, 0.02),
    "D": Source(0.60, 0.06, 0.05, 0.15, 0.02, 0.02, 0.0, days=range(2 * 365)),
    "E": Source(0.65, 0.10, 0.15, 0.04, 0.01, 0.03, 0.01, region_indices=range(2, 6)),
    "F": Source(0.15, 0.20, 0.25, 0.20, 0.10, 0.10, 0.03),
}


def generate_list_tables(rng: SeededRandom, record_count: int, error_scale: float) -> list[Rows]:
    """Return the rows of each list, then those of the truth. `record_count` is their total."""
    records: dict[str, list[tuple[int, str]]] = {file: [] for file in SOURCES}
    for file, entity, row in rng.permute(islice(generate_records(rng, error_scale), record_count)):
        records[file].append((entity, row))

    def generate_truth() -> Rows:
        yield ["file", "rec_id", "entity_id"]
        numbers: dict[int, int] = {}  # by first appearance, or an incident's would be consecutive
        for file, rows in records.items():
            for index, (entity, _) in enumerate(rows):
                number = numbers.setdefault(entity, len(numbers) + 1)
                yield [file, format_record_id(index, record_count), f"e{number}"]

    lists = [[row for _, row in rows] for rows in records.values()]
    return [*(add_record_ids(COLUMNS, rows, record_count) for rows in lists), generate_truth()]


def generate_records(rng: SeededRandom, error_scale: float) -> Iterator[tuple[str, int, str]]:
    """Yield (file, entity, packed row) indefinitely."""
    for entity, person in enumerate(generate_people(rng)):
        visibility = VISIBILITIES.sample(rng)
        for file, source in SOURCES.items():
            is_in_scope = person.day in source.days and person.region_index in source.region_indices
            if is_in_scope and rng.draw_boolean(source.coverage * visibility):
                for _ in range(1 + rng.draw_boolean(source.duplicate_rate * error_scale)):
                    yield file, entity, pack_row(record_person(rng, person, source, error_scale))


def generate_people(rng: SeededRandom) -> Iterator[Person]:
    """Yield people indefinitely, one incident after another."""
    while True:
        day, region_index = rng.randint(0, DAY_COUNT - 1), REGION_INDICES.sample(rng)
        names: list[Name] = []
        for _ in range(INCIDENT_SIZES.sample(rng)):
            gender = "m" if rng.draw_boolean(0.8) else "f"
            first, father = get_given_names(gender).sample(rng), get_given_names("m").sample(rng)
            name = Name(first, father, get_surnames().sample(rng))
            if names and rng.draw_boolean(0.3):  # a sibling, with the same father and family name
                name = names[-1]._replace(first=first)
            if name not in names:
                names.append(name)
                yield Person(name, day, gender, region_index)


def record_person(
    rng: SeededRandom, person: Person, source: Source, error_scale: float
) -> list[str]:
    """Return a person's values as one source records them."""
    words, day, region_index = list(person.name), person.day, person.region_index
    if rng.draw_boolean(source.no_middle_name_rate * error_scale):
        del words[1]
    if rng.draw_boolean(source.name_error_rate * error_scale):
        index = rng.randint(0, len(words) - 1)
        words[index] = NAME_CORRUPTORS.sample(rng)(rng, words[index])
    if rng.draw_boolean(source.date_error_rate * error_scale):
        day += rng.choice((-1, 1, 1, 1, 2, 3, 7, 30))  # reports are usually late
    if rng.draw_boolean(source.region_error_rate * error_scale):
        region_index = (region_index + rng.choice((-1, 1))) % len(REGIONS)
    values = (FIRST_DATE + timedelta(day)).isoformat(), person.gender, REGIONS[region_index]
    missing_rate = source.missing_rate * error_scale
    return [" ".join(words).title(), *("" if rng.draw_boolean(missing_rate) else v for v in values)]
