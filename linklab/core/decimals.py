"""Convert whole arrays of integers to and from decimal strings."""

from collections.abc import Callable

import numpy as np

from linklab.core.arrays import Ints
from linklab.core.byte_ranges import allocate_buffer
from linklab.core.strings import PackedStrings, Ranges, pack_ranges

MAX_DIGITS = 18  # so many fit in 64 bits


def format_integers(numbers: Ints) -> PackedStrings:
    """Return the string of each number, none of which may be negative.

    >>> format_integers(np.array([0, 120, 7])).tolist()
    ['0', '120', '7']
    """
    maximum = int(numbers.max(initial=0))
    width, remaining = len(str(maximum)), numbers.astype(np.min_scalar_type(maximum))
    buffer = allocate_buffer(len(numbers) * width)
    digits = buffer[: len(numbers) * width].reshape(-1, width)
    sizes = np.ones(len(numbers), np.int8)
    for position in reversed(range(width)):
        quotients = remaining // 10
        digits[:, position] = remaining - 10 * quotients + ord("0")
        sizes += quotients > 0
        remaining = quotients
    ends = np.arange(width, digits.size + 1, width)
    return pack_ranges(Ranges(buffer, ends - sizes, ends))


def parse_integers(strings: PackedStrings, parse_other: Callable[[str], int]) -> Ints:
    """Return the number in each string. `parse_other` reads those that are not just digits.

    >>> parse_integers(PackedStrings("12\\x00none\\x00007\\x00"), lambda string: -1).tolist()
    [12, -1, 7]
    """
    data, sizes = strings.data, np.diff(strings.offsets) - 1
    is_other = (sizes == 0) | (sizes > MAX_DIGITS)
    if (is_not_digit := (data - np.uint8(ord("0")) > 9) & (data > 0)).any():
        is_other |= strings.mark_containing(is_not_digit)
    strings = strings.rewrite(np.flatnonzero(is_other), lambda string: str(parse_other(string)))
    return np.fromstring(strings.data.tobytes().replace(b"\0", b" "), np.int64, sep=" ")
