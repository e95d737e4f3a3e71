"""The errors that commands show as one line, and the checks that raise them."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class UserError(ValueError):
    """A mistake in a file or setting. Commands show it as one line, with no traceback."""


class MachineError(UserError):
    """A fault of the machine, such as a killed worker or a full disk. It is never a student's."""


class NotWrittenError(NotImplementedError):
    """Raised by a lab function that the student has yet to write."""


def make_choice_error(category: str, name: object, choices: Iterable[str]) -> UserError:
    """Return the error for a name that is not among the choices, suggesting the nearest."""
    choices = list(choices)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return UserError(f"There is no {category} {name!r}. {hint}Choose from: {', '.join(choices)}.")


def check_fraction(value: float, name: str = "threshold") -> None:
    """Raise UserError if the parameter `name` is outside 0 to 1."""
    if not 0 <= value <= 1:
        raise UserError(f"{name} must be between 0 and 1, such as 0.7; got {value}.")
