"""Small files to label, and sessions over them."""

import csv
from types import SimpleNamespace

import pytest

from linklab.cli.label import open_session, parse_options
from linklab.generate import write_people


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    """Two files of 200 very dirty people, and their true matches."""
    a, b, truth = map(str, write_people(tmp_path_factory.mktemp("people"), 200, "very-dirty", 0))
    with open(truth, encoding="utf-8", newline="") as file:
        matches = set(map(tuple, csv.reader(file.read().lower().splitlines())))
    return SimpleNamespace(files=[a, b], truth=truth, matches=matches)


@pytest.fixture
def labels_path(tmp_path):
    return tmp_path / "labels.csv"


@pytest.fixture
def start_session(people, labels_path):
    def start(*flags, files=people.files):
        return open_session(parse_options([*map(str, files), "--labels", str(labels_path), *flags]))

    return start


@pytest.fixture
def read_rows(labels_path):
    def read():
        with labels_path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))

    return read
