"""Fictitious Australian homes, whose suburb, postcode, state and area code agree."""

from functools import cache
from typing import NamedTuple

from linklab.generate.names import get_surnames
from linklab.generate.sampling import Categorical, SeededRandom, make_zipf

WORD_SEPARATOR = "  "  # the course's files put two spaces between words


class State(NamedTuple):
    """A state or territory."""

    name: str
    area_code: str
    postcodes: range


class Suburb(NamedTuple):
    """A suburb. Several may share a postcode."""

    name: str
    postcode: str
    state: State


class Home(NamedTuple):
    """The columns that a household shares."""

    street_address: str
    suburb: str
    postcode: str
    state: str
    phone: str


STATES = Categorical(
    {
        State("NSW", "02", range(2000, 2600)): 31,
        State("VIC", "03", range(3000, 4000)): 26,
        State("QLD", "07", range(4000, 4900)): 20,
        State("WA", "08", range(6000, 6800)): 11,
        State("SA", "08", range(5000, 5800)): 7,
        State("TAS", "03", range(7000, 7500)): 2,
        State("ACT", "02", range(2600, 2619)): 2,
        State("NT", "08", range(800, 900)): 1,
    }
)
SUBURB_FORMS = ["{}", "{}", "{}", "{}ville", "{}vale", "{} Park", "{} Hill", "{} Creek", "{} Bay"]
SUBURB_FORMS += ["{} Heights", "Mount {}", "Port {}", "North {}", "{} East"]
STREET_TYPES = {
    "Street": "St", "Road": "Rd", "Avenue": "Ave", "Drive": "Dr", "Court": "Ct", "Place": "Pl",
    "Crescent": "Cres", "Close": "Cl", "Parade": "Pde", "Lane": "Ln", "Terrace": "Tce",
}  # fmt: skip
COMMON_STREET_TYPES = make_zipf(STREET_TYPES, offset=1)


def space_words(text: str) -> str:
    """Space the words as the course's files do."""
    return text.replace(" ", WORD_SEPARATOR)


@cache
def get_suburbs() -> Categorical[Suburb]:
    """Return the distribution of suburbs, which is the same for every seed."""
    rng = SeededRandom("suburbs")
    by_name = {}
    for surname in rng.permute(get_surnames().items[:5000]):
        name = space_words(rng.choice(SUBURB_FORMS).format(surname.title()))
        state = STATES.sample(rng)
        by_name[name] = Suburb(name, f"{rng.choice(state.postcodes):04}", state)
    return make_zipf(by_name.values(), offset=50)


def sample_phone(rng: SeededRandom, area_code: str) -> str:
    """Return a fictitious number: real local numbers never start with 0 or 1."""
    digits = f"{rng.randint(0, 19_999_999):08}"
    return f"{area_code}{WORD_SEPARATOR}{digits[:4]}{WORD_SEPARATOR}{digits[4:]}"


def sample_home(rng: SeededRandom) -> Home:
    """Return an address and its phone."""
    name, postcode, state = get_suburbs().sample(rng)
    number = rng.randint(1, rng.choice((20, 60, 400)))
    street = f"{number} {get_surnames().sample(rng).title()} {COMMON_STREET_TYPES.sample(rng)}"
    return Home(space_words(street), name, postcode, state.name, sample_phone(rng, state.area_code))
