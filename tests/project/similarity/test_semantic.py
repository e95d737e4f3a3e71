"""The comparators of the semantic types."""

from math import log

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comparison import compareBlocks
from linklab import fast

COMPARATORS = sorted({*fast.BY_SEMANTIC_TYPE.values(), fast.code, fast.date}, key=repr)


@pytest.mark.parametrize(
    ("function", "a", "b", "expected"),
    [
        (fast.name, "josé núñez", "jose nunez", 1),
        (fast.name, "müller", "mueller", 1),
        (fast.name, "o'neil", "oneil", 1),
        (fast.name, "иванов", "ivanov", 1),
        (fast.name, "jones", "smith-jones", 0.9),
        (fast.name, "j.", "john", 0.8),
        (fast.given_name, "bill", "william", 0.9),
        (fast.given_name, "bob", "william", 0),
        (fast.full_name, "nguyen, thi", "thi nguyen", 1),
        (fast.full_name, "smith, john paul", "mr john smith", 1),
        (fast.full_name, "bill smith", "smith, william", 0.9),
        (fast.organisation, "acme pty. ltd.", "the acme company", 1),
        (fast.organisation, "philips", "philips electronics n.v.", 0.9),
        (fast.organisation, "ibm", "international business machines corp.", 0.9),
        (fast.address, "2/12 high st.", "unit 2, 12 high street", 1),
        (fast.address, "high st", "12 high street, yass", 0.9),
        (fast.address, "12 high st", "14 high st", 13 / 14),
        (fast.phone, "(02) 5550 1234", "+61 2 5550-1234", 1),
        (fast.phone, "212/555-0100", "+1 (212) 555 0100 x12", 1),
        (fast.phone, "555-0100", "212 555 0100", 0.9),
        (fast.code, "sw1e 5la", "sw1e5la", 1),
        (fast.code, "-12", "12", 2 / 3),
        (fast.code, "02139", "02139-4307", 0.9),
        (fast.email, "mira <mira+x@example.org>", "mira@example.org", 1),
        (fast.email, "mira@example.org", "mira@example.com", 0.9),
        (fast.email, "ann@example.org", "bob@example.org", 0),
        (fast.date, "1981-01-05", "5 jan 1981", 1),
        (fast.date, "1981", "5/1/1981", 0.9),
        (fast.date, "1/1981", "5/1/1981", 0.9),
        (fast.date_distance, "31/12/2021", "2022-01-03", 1 - log(4) / log(3651)),
        (fast.amount, "$1,000.00", "1000", 1),
        (fast.amount, "99", "100", 1 - log(11) / log(1001)),
        (fast.amount, "-5", "5", 0),
        # A degree of a great circle is 111.19 km.
        (fast.coordinates, "0 179.5", "0, -179.5", 1 - log(1112.9) / log(10001)),
        (fast.coordinates, "60 10", "point(10 61)", 1 - log(1112.9) / log(10001)),
        (fast.items, "b; a", "a|b", 1),
        (fast.items, "a|b|c|d", "d", 0.5),
    ],
    ids=ascii,
)
def test_values_are_compared_as_what_they_are(function, a, b, expected):
    assert function(a, b) == function(b, a) == pytest.approx(expected, abs=1e-4)


VALUES = st.text("ab 1/.@|-é", max_size=8).map(str.strip) | st.sampled_from(
    ["5/1/1981", "1/5/1981", "1981", "bill", "william", "12.5", "-35.1 149.2", "1 high st"]
)


@pytest.mark.parametrize("function", COMPARATORS, ids=repr)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(values=st.lists(VALUES, min_size=1, max_size=6))
def test_similarities_are_symmetric_and_bounded(function, values):
    rec_dict = {f"r{n}": [value] for n, value in enumerate(values)}
    blocks = {"all": list(rec_dict)}
    vectors = compareBlocks(blocks, blocks, rec_dict, dict(rec_dict), [(function, 0, 0)], jobs=1)
    matrix = vectors.matrix.reshape(len(values), -1)
    assert matrix == pytest.approx(matrix.T) and matrix.min() >= 0 and matrix.max() <= 1
    assert not matrix[[not value for value in values]].any()
