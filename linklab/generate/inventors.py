"""One file of inventors, a record for each of their patents, to deduplicate."""

from collections import deque
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from linklab.generate import corruptors
from linklab.generate.corruptors import add_phonetic_error, add_typo, clear_value, keep_initial
from linklab.generate.employers import CITIES, COUNTRIES, LEGAL_FORMS, Employer, sample_employer
from linklab.generate.names import Name, sample_name
from linklab.generate.sampling import SeededRandom
from linklab.generate.tables import Rows, add_record_ids, pack_row

COLUMNS = ["rec_id", "last", "first", "middle", "city", "state", "country", "assignee"]
COLUMNS += ["patent_date", "cpc", "coinventors"]
FIRST_GRANT = date(1980, 1, 1)  # a Tuesday, the day on which US patents are granted
WEEKS = 41 * 52
MAX_PATENTS = 120


class Job(NamedTuple):
    """A period of a career: the inventor's employer, location, subclasses and co-inventors."""

    employer: Employer
    location: tuple[str, str]
    subclasses: list[str]
    team: list[str]


def generate_inventor_tables(rng: SeededRandom, record_count: int, rate: float) -> list[Rows]:
    """Return the rows of the inventors file, and of its truth. `rate` is the variant rate."""
    patents = (
        (inventor, pack_row(row))
        for inventor, rows in enumerate(generate_careers(rng, record_count, rate))
        for row in rows
    )
    permuted = rng.permute(islice(patents, record_count))
    # Renumber by first appearance, since namesakes were made one soon after another.
    numbers: dict[int, int] = {}
    entities = (f"e{numbers.setdefault(inventor, len(numbers) + 1)}" for inventor, _ in permuted)
    return [
        add_record_ids(COLUMNS, (row for _, row in permuted), record_count),
        add_record_ids(["rec_id", "entity_id"], entities, record_count),
    ]


def generate_careers(rng: SeededRandom, record_count: int, rate: float) -> Iterator[Rows]:
    """Yield each inventor's records, indefinitely."""
    employers = {
        country: [sample_employer(rng, country) for _ in range(5 + record_count // 250)]
        for country in COUNTRIES.items
    }
    recent: deque[tuple[Name, Employer]] = deque(maxlen=200)
    while True:
        country = COUNTRIES.sample(rng)
        name, employer = sample_name(rng, country), choose_employer(rng, employers[country])
        if recent and rng.draw_boolean(0.2):  # a namesake, sometimes at the same company
            namesake, employer = rng.choice(recent)
            name = namesake._replace(middle=sample_name(rng, employer.country).middle)
            if not rng.draw_boolean(0.15):
                employer = choose_employer(rng, employers[employer.country])
        recent.append((name, employer))
        job = sample_job(rng, employer)
        yield generate_career(rng, name, job, employers[employer.country], rate)


def choose_employer(rng: SeededRandom, employers: list[Employer]) -> Employer:
    """Return an employer. Those early in the list are the largest."""
    return employers[int(rng.random() * rng.random() * len(employers))]


def sample_job(rng: SeededRandom, employer: Employer) -> Job:
    """Return a job with this employer."""
    location = employer.location if rng.draw_boolean(0.7) else rng.choice(CITIES[employer.country])
    subclasses = [rng.choice(employer.subclasses) for _ in range(3)]
    return Job(employer, location, subclasses, [rng.choice(employer.staff) for _ in range(5)])


def generate_career(
    rng: SeededRandom, name: Name, job: Job, employers: list[Employer], rate: float
) -> Iterator[list[str]]:
    """Yield one inventor's records. Most have a few patents, and a few have very many."""
    patents = int(1.6 / (rng.random() + 1.6 / MAX_PATENTS))
    span = min(52 * (2 + patents), 30 * 52)
    start = rng.randint(0, WEEKS - span)
    previous = start
    for week in sorted(rng.randint(start, start + span) for _ in range(patents)):
        years, previous = (week - previous) / 52, week
        if rng.draw_boolean(years / 20):
            job = sample_job(rng, choose_employer(rng, employers))
        elif rng.draw_boolean(years / 20):
            job = job._replace(location=rng.choice(CITIES[job.employer.country]))
        yield [
            *corrupt_name(rng, name, rate),
            *job.location,
            job.employer.country,
            corrupt_assignee(rng, job.employer, rate),
            (FIRST_GRANT + timedelta(weeks=week)).isoformat(),
            sample_items(rng, job.subclasses, job.employer.subclasses, rng.randint(1, 4)),
            sample_items(rng, job.team, job.employer.staff, rng.randint(0, 4)),
        ]


def sample_items(rng: SeededRandom, usual: list[str], others: list[str], count: int) -> str:
    """Return up to `count` items, mostly from the usual ones, joined by '|'."""
    selected = [rng.choice(usual if rng.draw_boolean(0.7) else others) for _ in range(count)]
    return "|".join(dict.fromkeys(selected))


def corrupt_name(rng: SeededRandom, name: Name, rate: float) -> list[str]:
    """Return the last, first and middle name as one patent has them."""
    first, middle, last = name
    if rng.draw_boolean(rate / 2):
        options = keep_initial, *[corruptors.use_nickname] * 2, add_phonetic_error, add_typo
        first = rng.choice(options)(rng, first)
    if rng.draw_boolean(rate * 2):
        middle = rng.choice((keep_initial, keep_initial, clear_value))(rng, middle)
    if rng.draw_boolean(rate / 8):
        last = rng.choice((add_typo, corruptors.add_ocr_error, add_phonetic_error))(rng, last)
    return [last.title(), first.title(), middle.title()]


def corrupt_assignee(rng: SeededRandom, employer: Employer, rate: float) -> str:
    """Return the company's name as one patent has it."""
    forms = LEGAL_FORMS[employer.country]
    assignee = employer.name + (rng.choice(forms) if rng.draw_boolean(rate) else forms[0])
    if rng.draw_boolean(rate / 3):
        assignee = rng.choice((add_typo, clear_value))(rng, assignee)
    return assignee.upper() if rng.draw_boolean(rate / 2) else assignee
