"""The generator's files: their format, their truth, their corruption and their bytes."""

import csv
import re
from collections import Counter, defaultdict
from datetime import date, datetime
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linklab.errors import UserError
from linklab.generate import corruptors, write_inventors, write_people
from linklab.generate.command import main
from linklab.generate.names import NICKNAMES
from linklab.generate.sampling import Categorical, SeededRandom

DATASETS = Path(__file__).parents[3] / "datasets"
CORRUPTION_LEVELS = ["clean", "little-dirty", "very-dirty"]
ATTRIBUTES = [
    "first_name",
    "middle_name",
    "last_name",
    "gender",
    "current_age",
    "birth_date",
    "street_address",
    "suburb",
    "postcode",
    "state",
    "phone",
    "email",
]


def read_records(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {row.pop("rec_id"): row for row in csv.DictReader(file)}


def read_people(level, records=10000, directory=DATASETS):
    a, b = (read_records(directory / f"{level}-{source}-{records}.csv") for source in "AB")
    lines = (directory / f"{level}-true-matches-{records}.csv").read_text("utf-8").splitlines()
    return a, b, [tuple(line.split(",")) for line in lines]


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def find_agreeing_pairs(records, *columns):
    groups = defaultdict(list)
    for rec_id, record in records.items():
        groups[tuple(record[column] for column in columns)].append(rec_id)
    return [pair for group in groups.values() for pair in combinations(group, 2)]


def test_the_bundled_files_are_rebuilt_from_their_seed(tmp_path):
    for level in CORRUPTION_LEVELS:
        for records in (1000, 10000):
            write_people(tmp_path, records, level, 0)
    write_inventors(tmp_path, 5000, "very-dirty", 0)
    rebuilt = read_directory(tmp_path)
    assert len(rebuilt) == 20
    assert [name for name in rebuilt if rebuilt[name] != (DATASETS / name).read_bytes()] == []


@settings(derandomize=True, deadline=None, max_examples=25)
@given(records=st.integers(2, 120), level=st.sampled_from(CORRUPTION_LEVELS), seed=st.integers())
def test_any_size_has_half_its_records_matched_one_to_one(tmp_path_factory, records, level, seed):
    directory = tmp_path_factory.mktemp("people")
    write_people(directory, records, level, seed)
    a, b, truth = read_people(level, records, directory)
    assert len(a) == len(b) == records
    assert len({x for x, _ in truth} & set(a)) == len({y for _, y in truth} & set(b)) == len(truth)
    assert len(truth) == records // 2
    assert all(list(row) == ATTRIBUTES and None not in row.values() for row in (a | b).values())
    records_file, truth_file = write_inventors(directory, records, level, seed)
    assert list(read_records(records_file)) == list(read_records(truth_file))
    assert len(read_records(records_file)) == records


def test_each_seed_gives_other_people(tmp_path):
    files = [write_people(tmp_path / str(seed), 20, "clean", seed)[0] for seed in (1, -1, 2)]
    assert len({path.read_bytes() for path in files}) == 3


def test_clean_records_are_identical_exactly_when_they_match():
    a, b, truth = read_people("clean")
    assert sorted(find_agreeing_pairs(a | b, *ATTRIBUTES)) == truth


def test_clean_records_are_consistent():
    a, b, _ = read_people("clean")
    locations = defaultdict(set)
    for row in (a | b).values():
        birth_date = datetime.strptime(row["birth_date"], "%d/%m/%Y")
        assert int(row["current_age"]) == 2020 - birth_date.year >= 16
        assert re.fullmatch(r"0[2378]  \d{4}  \d{4}", row["phone"])
        locations[row["suburb"]].add((row["postcode"], row["state"]))
    assert {len(values) for values in locations.values()} == {1}
    assert {(state, postcode[0]) for [(postcode, state)] in locations.values()} == {
        *[("NT", "0"), ("NSW", "2"), ("ACT", "2"), ("VIC", "3")],
        *[("QLD", "4"), ("SA", "5"), ("WA", "6"), ("TAS", "7")],
    }


def test_no_phone_or_email_is_real_even_when_mistyped():
    a, b, _ = read_people("very-dirty")
    for row in (a | b).values():
        assert re.fullmatch(r"|0\d  [01].*", row["phone"])
        assert re.fullmatch(r"|.+@(example\.(com|net|org)|mail\.example)", row["email"])


def test_surnames_have_a_long_tail():
    counts = Counter(row["last_name"] for row in read_people("clean")[0].values())
    assert 50 < max(counts.values()) < 300
    assert list(counts.values()).count(1) > 2000


def test_ids_and_row_order_are_independent_of_the_truth():
    _, _, truth = read_people("clean")
    rows = [(int(x[1:]), int(y[1:]) - 10000) for x, y in truth]
    quarters = Counter((x > 5000, y > 5000) for x, y in rows)
    assert len(quarters) == 4
    assert all(abs(count - 1250) < 125 for count in quarters.values())


@pytest.mark.parametrize(
    ("same", "different"),
    [
        (["last_name", "street_address", "phone"], "birth_date"),
        (["last_name", "street_address", "birth_date"], "first_name"),
        (["first_name", "last_name"], "suburb"),
        (["first_name", "last_name", "street_address"], "birth_date"),
    ],
    ids=["households", "twins", "namesakes", "named after a parent"],
)
def test_correlated_non_matches_occur_within_and_across_the_files(same, different):
    a, b, _ = read_people("clean")
    both = a | b
    pairs = [
        (x, y)
        for x, y in find_agreeing_pairs(both, *same)
        if both[x][different] != both[y][different]
    ]
    assert {(x in a, y in a) for x, y in pairs} == {(True, True), (True, False), (False, False)}


@pytest.mark.parametrize("records", [1000, 10000])
def test_every_attribute_is_corrupted_in_very_dirty_files(records):
    a, b, truth = read_people("very-dirty", records)
    for column in ATTRIBUTES:
        values = [(a[x][column], b[y][column]) for x, y in truth]
        assert any(x and y and x != y for x, y in values), column
        assert any(bool(x) != bool(y) for x, y in values), column


def test_very_dirty_files_hold_nicknames_swapped_dates_new_surnames_and_moves():
    a, b, truth = read_people("very-dirty")

    def find_changes(column):
        return [(a[x][column], b[y][column]) for x, y in truth if a[x][column] != b[y][column]]

    assert sum(NICKNAMES.get(x) == y for x, y in find_changes("first_name")) > 20
    dates = [(x.split("/"), y.split("/")) for x, y in find_changes("birth_date")]
    assert sum(len(x) == 3 and [x[1], x[0], x[2]] == y for x, y in dates) > 50
    for column in ("last_name", "suburb"):
        dissimilar = [
            1 for x, y in find_changes(column) if x and y and x[0] != y[0] and x[-1] != y[-1]
        ]
        assert len(dissimilar) > 100


def test_each_level_has_fewer_identical_matches_than_the_previous():
    clean, little, very = (
        sum(a[x] == b[y] for x, y in truth)
        for a, b, truth in (read_people(d, 1000) for d in CORRUPTION_LEVELS)
    )
    assert 500 == clean > little > 100 > very


@pytest.mark.parametrize(
    ("corruptor", "value", "expected"),
    [
        (corruptors.add_typo, "qp", {"p", "pq", "qwp", "wp", "q", "qp", "qpo", "qo"}),
        (corruptors.add_ocr_error, "amy", {"arny"}),
        (corruptors.add_phonetic_error, "joph", {"jof"}),
        (corruptors.use_nickname, "robert", {"bob"}),
        (corruptors.use_nickname, "zachary", {"zac", "zach"}),
        (corruptors.swap_day_month, "5/1/1981", {"1/5/1981"}),
    ],
)
def test_corruptors_against_hand_calculations(corruptor, value, expected):
    rng = SeededRandom("mistakes")
    assert {corruptor(rng, value) for _ in range(200)} == expected


def test_samples_and_permutations_are_unbiased():
    rng, distribution = SeededRandom("fair"), Categorical({"a": 3, "never": 0, "b": 1})
    draws = Counter(distribution.sample(rng) for _ in range(4000))
    assert draws == pytest.approx({"a": 3000, "b": 1000}, abs=100)
    orders = Counter("".join(rng.permute("abc")) for _ in range(6000))
    assert list(orders.values()) == pytest.approx([1000] * 6, abs=100)


def test_inventors_have_long_careers_namesakes_and_changes():
    records, truth = (
        read_records(DATASETS / "inventors.csv"),
        read_records(DATASETS / "inventors-truth.csv"),
    )
    careers = defaultdict(list)
    for rec_id, row in records.items():
        careers[truth[rec_id]["entity_id"]].append(row)
        assert date.fromisoformat(row["patent_date"]).year in range(1980, 2021)
    sizes = sorted(map(len, careers.values()))
    assert sizes[0] == 1 and sizes[len(sizes) // 2] <= 4 and sizes[-1] > 50
    for column in ("last", "first", "middle", "city", "assignee"):
        assert sum(len({row[column] for row in rows}) > 1 for rows in careers.values()) > 50
    assert any(
        truth[x] != truth[y] for x, y in find_agreeing_pairs(records, "first", "last", "assignee")
    )


def test_the_command_has_defaults_and_lists_its_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main([])
    main(["--kind", "inventors", "--records", "50"])
    printed = [Path(line.removeprefix("Wrote ")) for line in capsys.readouterr().out.splitlines()]
    assert sorted(printed) == sorted(Path("generated").iterdir())
    assert len(printed) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--records 5000001", "2 to 5,000,000"),
        ("--records 0", "2 to 5,000,000"),
        ("--records -5 --kind inventors", "2 to 5,000,000"),
        ("--records many", "--records"),
        ("--dirt filthy", "very-dirty"),
        ("--seed 1.5", "--seed"),
        ("--kind cats", "inventors"),
    ],
)
def test_bad_options_are_rejected_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        main([*options.split(), "--out", str(tmp_path / "new")])
    assert read_directory(tmp_path) == {}


def test_a_misspelt_level_and_a_file_as_the_directory_are_rejected(tmp_path):
    with pytest.raises(UserError, match="Did you mean 'very-dirty'"):
        write_people(tmp_path, 10, "very_dirty", 1)
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="Cannot create the directory"):
        write_people(tmp_path / "file", 10, "clean", 1)


def test_a_different_file_is_never_replaced_and_nothing_else_is_written(tmp_path):
    paths = write_people(tmp_path, 10, "clean", 1)
    assert write_people(tmp_path, 10, "clean", 1) == paths
    paths[0].unlink()
    paths[1].unlink()
    before = read_directory(tmp_path)
    with pytest.raises(UserError, match="true-matches-10.csv already exists"):
        write_people(tmp_path, 10, "clean", 2)
    assert read_directory(tmp_path) == before


@pytest.mark.parametrize("content", ["name,phone\nann,555\n", "rec_id,last\nR1,lee\n"])
def test_a_users_file_of_the_same_name_is_kept(tmp_path, content):
    (tmp_path / "inventors.csv").write_text(content, "utf-8")
    with pytest.raises(UserError, match="inventors.csv (already )?exists"):
        write_inventors(tmp_path, 10, "clean", 1)
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == [content]


def test_an_empty_file_is_replaced_and_a_directory_is_rejected(tmp_path):
    (tmp_path / "inventors.csv").touch()
    assert len(read_records(write_inventors(tmp_path, 10, "clean", 1)[0])) == 10
    (tmp_path / "clean-B-10.csv").mkdir()
    with pytest.raises(UserError, match="is a directory"):
        write_people(tmp_path, 10, "clean", 1)
