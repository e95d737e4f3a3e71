"""Corruptors: each takes a random number generator and a value, and returns it with an error."""

from collections.abc import Callable

from linklab.generate.addresses import STATES, STREET_TYPES, WORD_SEPARATOR
from linklab.generate.names import NICKNAMES
from linklab.generate.sampling import SeededRandom

type Corruptor = Callable[[SeededRandom, str], str]

KEY_ROWS = ["1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"]
ADJACENT_KEYS = {
    key: row[max(index - 1, 0) : index] + row[index + 1 : index + 2]
    for row in KEY_ROWS
    for index, key in enumerate(row)
}
OCR_SUBSTITUTIONS = [
    ("m", "rn"), ("d", "cl"), ("w", "vv"), ("l", "1"), ("o", "0"), ("s", "5"), ("z", "2"),
    ("g", "9"), ("b", "6"), ("e", "c"), ("h", "b"), ("i", "l"), ("u", "v"), ("3", "8"),
    ("7", "1"), ("4", "A"),
]  # fmt: skip
PHONETIC_SUBSTITUTIONS = [
    ("ph", "f"), ("ck", "k"), ("c", "k"), ("y", "i"), ("ee", "ea"), ("ie", "ei"), ("s", "z"),
    ("ll", "l"), ("tt", "t"), ("nn", "n"), ("rr", "r"), ("son", "sen"), ("mac", "mc"),
    ("th", "t"), ("ou", "ow"), ("er", "ur"), ("an", "en"), ("x", "ks"), ("ai", "ay"),
]  # fmt: skip


def add_typo(rng: SeededRandom, value: str) -> str:
    """Delete a character, transpose two, or insert or substitute an adjacent key."""
    index = rng.randint(0, len(value) - 1)
    before, key, after = value[:index], value[index], value[index + 1 :]
    adjacent_key = rng.choice(ADJACENT_KEYS.get(key.lower(), key))
    ending = rng.choice(
        (after, after[:1] + key + after[1:], key + adjacent_key + after, adjacent_key + after)
    )
    return (before + ending).strip()


def add_ocr_error(rng: SeededRandom, value: str) -> str:
    """Substitute characters of similar shape: 'm' and 'rn'."""
    return substitute_pattern(rng, value, OCR_SUBSTITUTIONS)


def add_phonetic_error(rng: SeededRandom, value: str) -> str:
    """Substitute letters of similar sound: 'ph' and 'f'."""
    return substitute_pattern(rng, value, PHONETIC_SUBSTITUTIONS)


def substitute_pattern(rng: SeededRandom, value: str, pairs: list[tuple[str, str]]) -> str:
    """Replace one of a pair by the other, or make a typo if the value holds neither."""
    options = [pair for pair in pairs if pair[0] in value]
    options += [(new, old) for old, new in pairs if new in value]
    if not options:
        return add_typo(rng, value)
    old, new = rng.choice(options)
    return value.replace(old, new, 1)


def clear_value(rng: SeededRandom, value: str) -> str:
    """Return a missing value."""
    return ""


def keep_initial(rng: SeededRandom, name: str) -> str:
    """Keep only the first letter."""
    return name[:1]


def use_nickname(rng: SeededRandom, name: str) -> str:
    """Use the name's usual short form, or else its first few letters."""
    return NICKNAMES.get(name) or name[: rng.randint(3, 4)]


def swap_day_month(rng: SeededRandom, date: str) -> str:
    """Write 5/1/1981 as 1/5/1981."""
    parts = date.split("/")
    return "/".join(parts[1::-1] + parts[2:])


def flip_gender(rng: SeededRandom, gender: str) -> str:
    """Return the other gender."""
    return "f" if gender == "m" else "m"


def perturb_age(rng: SeededRandom, age: str) -> str:
    """Add an error of 1, 2 or 10 years."""
    return str(int(age) + rng.choice((-1, 1, -1, 1, -2, 2, 10)))


def replace_state(rng: SeededRandom, state: str) -> str:
    """Choose another state from the list."""
    return rng.choice([other.name for other in STATES.items if other.name != state])


def abbreviate_street_type(rng: SeededRandom, address: str) -> str:
    """Write 'Street' as 'St'."""
    start, separator, street_type = address.rpartition(WORD_SEPARATOR)
    return start + separator + STREET_TYPES.get(street_type, street_type)


def add_phone_typo(rng: SeededRandom, phone: str) -> str:
    """Add a typo after the prefix, which keeps the number fictitious."""
    start = len(f"02{WORD_SEPARATOR}0")
    return phone[:start] + add_typo(rng, phone[start:])


def add_email_typo(rng: SeededRandom, email: str) -> str:
    """Add a typo before the domain, which keeps the address fictitious."""
    user, domain = email.split("@")
    return f"{add_typo(rng, user) or user}@{domain}"


# The relative frequency of each corruptor, over all columns.
CORRUPTOR_WEIGHTS: dict[str, dict[Corruptor, int]] = {
    "first_name": {add_typo: 4, add_ocr_error: 2, add_phonetic_error: 3, use_nickname: 4,
                   keep_initial: 1, clear_value: 1},
    "middle_name": {add_typo: 2, add_ocr_error: 1, add_phonetic_error: 1, keep_initial: 4,
                    clear_value: 5},
    "last_name": {add_typo: 5, add_ocr_error: 3, add_phonetic_error: 4, clear_value: 1},
    "gender": {flip_gender: 1, clear_value: 2},
    "current_age": {perturb_age: 4, clear_value: 2},
    "birth_date": {add_typo: 3, add_ocr_error: 2, swap_day_month: 3, clear_value: 3},
    "street_address": {add_typo: 4, add_ocr_error: 2, add_phonetic_error: 1,
                       abbreviate_street_type: 5, clear_value: 2},
    "suburb": {add_typo: 3, add_ocr_error: 2, add_phonetic_error: 2, clear_value: 2},
    "postcode": {add_typo: 3, add_ocr_error: 2, clear_value: 2},
    "state": {replace_state: 1, clear_value: 2},
    "phone": {add_phone_typo: 5, clear_value: 8},
    "email": {add_email_typo: 4, clear_value: 9},
}  # fmt: skip
