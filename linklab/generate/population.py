"""A synthetic population, with households, twins, namesakes and changes of name and address."""

from collections import deque
from collections.abc import Iterator
from datetime import date

from linklab.generate.addresses import Home, sample_home, sample_phone
from linklab.generate.corruption import CorruptionLevel, Record
from linklab.generate.corruptors import flip_gender
from linklab.generate.names import get_given_names, get_surnames
from linklab.generate.sampling import Categorical, SeededRandom

REFERENCE_YEAR = 2020  # ages are as at its last day
CHILD_COUNTS = Categorical({0: 55, 1: 33, 2: 10, 3: 2})
EMAIL_FORMS = ["{0}.{1}", "{0}.{1}", "{1}.{0}", "{0:.1}{1}", "{0}{2}", "{1}{2}", "{0}_{1}{2}"]
EMAIL_DOMAINS = ["example.com", "example.com", "example.net", "example.org", "mail.example"]


def generate_population(rng: SeededRandom) -> Iterator[Record]:
    """Yield people indefinitely, one household after another."""
    recent: deque[Record] = deque(maxlen=1000)
    while True:
        gender = rng.choice("fm")
        first, last = get_given_names(gender).sample(rng), get_surnames().sample(rng)
        if recent and rng.draw_boolean(0.05):  # a namesake of an unrelated person
            other = rng.choice(recent)
            gender, first, last = other["gender"], other["first_name"], other["last_name"]
        birth_date = sample_birth_date(rng, 18, 90)
        head = sample_person(rng, gender, first, last, birth_date, sample_home(rng))
        recent.append(head)
        yield head
        if rng.draw_boolean(0.05):  # the files are a sample, so most families are absent
            yield from generate_family(rng, head)


def generate_family(rng: SeededRandom, head: Record) -> Iterator[Record]:
    """Yield those who live with the head of a household: perhaps a partner and children."""
    age, surname = int(head["current_age"]), head["last_name"]
    home = Home(*(head[column] for column in Home._fields))
    used_names = [head["first_name"]]

    def sample_relative(gender: str, last: str, birth_date: date) -> Record:
        while (first := get_given_names(gender).sample(rng)) in used_names:
            pass
        used_names.append(first)
        phone = home.phone if rng.draw_boolean(0.5) else sample_phone(rng, home.phone[:2])
        return sample_person(rng, gender, first, last, birth_date, home._replace(phone=phone))

    if rng.draw_boolean(0.45):
        gender = rng.choice("fm") if rng.draw_boolean(0.1) else flip_gender(rng, head["gender"])
        last = surname if rng.draw_boolean(0.7) else get_surnames().sample(rng)
        yield sample_relative(gender, last, sample_birth_date(rng, max(18, age - 5), age + 5))
    if age < 36:  # too young for a child of 16, the youngest age in the files
        return
    for child in range(CHILD_COUNTS.sample(rng)):
        birth_date = sample_birth_date(rng, max(16, age - 40), age - 20)
        if child == 0 and rng.draw_boolean(0.1):  # named after the parent
            yield sample_person(rng, head["gender"], head["first_name"], surname, birth_date, home)
            continue
        yield sample_relative(rng.choice("fm"), surname, birth_date)
        if rng.draw_boolean(0.2):  # a twin
            yield sample_relative(rng.choice("fm"), surname, birth_date)


def sample_birth_date(rng: SeededRandom, min_age: int, max_age: int) -> date:
    """Return the birth date of someone whose age is in this range."""
    first, last = date(REFERENCE_YEAR - max_age, 1, 1), date(REFERENCE_YEAR - min_age, 12, 31)
    return date.fromordinal(rng.randint(first.toordinal(), last.toordinal()))


def sample_person(
    rng: SeededRandom, gender: str, first: str, last: str, birth_date: date, home: Home
) -> Record:
    """Return a person's details, in the order of the columns."""
    return {
        "first_name": first,
        "middle_name": get_given_names(gender).sample(rng) if rng.draw_boolean(0.85) else "",
        "last_name": last,
        "gender": gender,
        "current_age": str(REFERENCE_YEAR - birth_date.year),
        "birth_date": f"{birth_date.day}/{birth_date.month}/{birth_date.year}",
        **home._asdict(),
        "email": sample_email(rng, first, last),
    }


def sample_email(rng: SeededRandom, first: str, last: str) -> str:
    """Return an address at a domain reserved for examples, usually made from the name."""
    if rng.draw_boolean(0.15):
        first, last = get_surnames().sample(rng), get_surnames().sample(rng)
    user = rng.choice(EMAIL_FORMS).format(first, last, rng.randint(1, 99))
    return user.replace(" ", "").replace("'", "") + "@" + rng.choice(EMAIL_DOMAINS)


def apply_life_events(rng: SeededRandom, person: Record, level: CorruptionLevel) -> Record:
    """Return the person after any change of address or surname."""
    if rng.draw_boolean(level.move_rate):
        home = sample_home(rng)
        if rng.draw_boolean(0.5):  # within the suburb, keeping the phone
            person = person | {"street_address": home.street_address}
        else:
            person = person | home._asdict()
    if rng.draw_boolean(level.rename_rate):
        last = get_surnames().sample(rng)
        if rng.draw_boolean(0.25):
            last = f"{person['last_name']}-{last}"
        person = person | {"last_name": last}
        if rng.draw_boolean(0.5):
            person["email"] = sample_email(rng, person["first_name"], last)
    return person
