"""Given names and surnames: Faker's lists, ranked from common to rare."""

import re
from functools import cache
from importlib import import_module
from typing import NamedTuple

from linklab.generate.sampling import Categorical, SeededRandom, make_zipf

OTHER_LOCALES = ["en_GB", "en_IE", "en_IN", "it_IT", "es_ES", "de_DE", "nl_NL", "fr_FR", "en"]
GIVEN_NAME_LISTS = {"f": "first_names_female", "m": "first_names_male"}
SURNAME_ENDINGS = """son ley ford man ton well wood by field worth ham ett ini ez berg stein ski ov
    ard more land wick dale ridge"""


def load_faker_names(locale: str, list_name: str) -> list[str]:
    """Return the ASCII names in one of Faker's lists, commonest first if it has counts."""
    listed = getattr(import_module(f"faker.providers.person.{locale}").Provider, list_name)
    weights = listed if isinstance(listed, dict) else dict.fromkeys(listed, 1)
    ranked = sorted(weights, key=lambda name: (-weights[name], name))
    return [name.lower() for name in ranked if re.fullmatch(r"[A-Za-z][A-Za-z' -]+", name)]


def rank_names(list_name: str) -> list[str]:
    """Return the common English names in order, then those of other countries mixed together."""
    others = [name for locale in OTHER_LOCALES for name in load_faker_names(locale, list_name)]
    return (
        load_faker_names("en_US", list_name)
        + load_faker_names("en_NZ", list_name)
        + SeededRandom(list_name).permute(others)
    )


@cache
def get_given_names(gender: str) -> Categorical[str]:
    """Return the given names for 'f' or 'm'."""
    return make_zipf(rank_names(GIVEN_NAME_LISTS[gender]))


@cache
def get_surnames() -> Categorical[str]:
    """Return Faker's surnames, and a long tail made of their first syllables and common endings."""
    real = rank_names("last_names")
    syllables = (re.match(r"[^aeiou]+[aeiou]+[b-df-hj-np-tv-z]{1,2}", name) for name in real)
    stems = dict.fromkeys(match[0] for match in syllables if match)
    invented = [stem + ending for stem in stems for ending in SURNAME_ENDINGS.split()]
    return make_zipf(real + SeededRandom("surnames").permute(invented))


class Name(NamedTuple):
    """An inventor's name, in lower case."""

    first: str
    middle: str
    last: str


@cache
def get_name_distributions(country: str, gender: str) -> list[Categorical[str]]:
    """Return a country's given names and surnames. Few names mean many namesakes."""
    if country == "US":
        return [get_given_names(gender), get_surnames()]
    locale, first, last = {
        "JP": ("ja_JP", "first_romanized_names", "last_romanized_names"),
        "CN": ("zh_CN", "first_romanized_names", "last_romanized_names"),
        "DE": ("de_DE", GIVEN_NAME_LISTS[gender], "last_names"),
    }[country]
    rng = SeededRandom(country)
    return [make_zipf(rng.permute(load_faker_names(locale, name))) for name in (first, last)]


def sample_name(rng: SeededRandom, country: str) -> Name:
    """Return a name from this country."""
    given, family = get_name_distributions(country, rng.choice("fm"))
    middle = given.sample(rng) if country == "US" and rng.draw_boolean(0.7) else ""
    return Name(given.sample(rng), middle, family.sample(rng))


NICKNAMES = {
    "alexander": "alex", "amanda": "mandy", "andrew": "andy", "angela": "angie",
    "anthony": "tony", "barbara": "barb", "benjamin": "ben", "catherine": "cathy",
    "charles": "charlie", "christina": "tina", "christine": "chris", "christopher": "chris",
    "cynthia": "cindy", "daniel": "danny", "david": "dave", "deborah": "debbie",
    "donald": "don", "douglas": "doug", "edward": "ted", "elizabeth": "liz",
    "eric": "rick", "gregory": "greg", "jacob": "jake", "james": "jim",
    "jeffrey": "jeff", "jennifer": "jenny", "jessica": "jess", "john": "jack",
    "jonathan": "jon", "joseph": "joe", "joshua": "josh", "katherine": "kate",
    "kenneth": "ken", "kimberly": "kim", "margaret": "peggy", "mary": "molly",
    "matthew": "matt", "melissa": "mel", "michael": "mike", "michelle": "shelly",
    "nicholas": "nick", "nicole": "nikki", "pamela": "pam", "patricia": "trish",
    "patrick": "paddy", "peter": "pete", "rebecca": "becky", "richard": "rick",
    "robert": "bob", "ronald": "ron", "samantha": "sam", "samuel": "sam",
    "sandra": "sandy", "sarah": "sally", "stephanie": "steph", "stephen": "steve",
    "steven": "steve", "susan": "sue", "thomas": "tom", "timothy": "tim",
    "victoria": "vicky", "william": "bill",
}  # fmt: skip
