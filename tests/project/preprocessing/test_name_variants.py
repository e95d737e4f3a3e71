"""People whose values two files write differently are linked, among generated records."""

import csv
from pathlib import Path

import pytest

from recordLinkage import link

DATASETS = Path(__file__).parents[3] / "datasets"
COLUMNS = ["rec_id", "first_name", "last_name", "birth_date", "postcode", "phone"]
# Given name, surname and phone in A, then in B.
PLANTED = [
    (("José", "Núñez", ""), ("Jose", "Nunez", "")),
    (("Jürgen", "Müller", ""), ("Juergen", "Mueller", "")),
    (("Ольга", "Иванова", ""), ("Olga", "Ivanova", "")),
    (("thi", "nguyen", ""), ("nguyen", "thi", "")),
    (("bill", "okonkwo", ""), ("william", "okonkwo", "")),
    (("z.", "o'hagarty", ""), ("zelda", "ohagarty", "")),
    (("quillon", "", "(02) 5550 1234"), ("quillon", "", "+61 2 5550-1234")),
]


@pytest.fixture(scope="module")
def links():
    files = []
    for side, label in enumerate("AB"):
        with open(DATASETS / f"little-dirty-{label}-1000.csv", encoding="utf-8") as file:
            rows = [{name: row[name] for name in COLUMNS} for row in csv.DictReader(file)]
        for n, forms in enumerate(PLANTED):
            given, surname, phone = forms[side]
            values = [f"p{n}", given, surname, f"{13 + n}/3/197{n}", f"260{n}", phone]
            rows.append(dict(zip(COLUMNS, values, strict=True)))
        files.append(rows)
    return link(file_a=files[0], file_b=files[1], auto=True, jobs=1).links


@pytest.mark.parametrize("number", range(len(PLANTED)))
def test_a_planted_pair_is_linked(links, number):
    assert (f"p{number}", f"p{number}") in links
