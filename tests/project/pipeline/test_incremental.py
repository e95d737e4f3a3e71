"""An update that scores only the pairs around the changes, against a run that scores them all."""

import csv
from pathlib import Path
from random import Random

import numpy as np
import pytest
from pipeline.samples import read_rows

import blocking
import comparison
from linklab.errors import UserError
from linklab.pipeline import updates
from recordLinkage import DATA, link

pytestmark = pytest.mark.usefixtures("directory")
UPDATE = {"load_model": "m.json", "previous": "c.csv", "clusters": "c.csv"}


@pytest.fixture(autouse=True)
def small_updates(monkeypatch):
    monkeypatch.setattr(updates, "MIN_RECORDS", 0)


def read_people():
    return [read_rows(DATA / f"very-dirty-{side}-1000.csv") for side in "AB"]


def write_files(sources):
    for number, rows in enumerate(sources):
        with open(f"{number}.csv", "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    return [f"{number}.csv" for number in range(len(sources))]


def split_people(source_count):
    a, b = read_people()
    return {1: [a + b], 2: [a, b], 3: [a, b[::2], b[1::2]]}[source_count]


def make_earlier(sources, seed):
    """Return the sources with a few records missing, a few extra and a few spoiled."""
    random, earlier = Random(seed), []
    for rows in sources:
        rows = random.sample(rows, len(rows) * 98 // 100)
        rows[:5] = [row | {"last_name": "zzz", "suburb": ""} for row in rows[:5]]
        earlier.append(rows + [row | {"rec_id": f"gone{n}"} for n, row in enumerate(rows[5:10])])
    return earlier


def count_compared(result):
    return len(next(call.value for call in result.calls if call.name == "compare_pairs"))


@pytest.mark.parametrize("source_count", [1, 2, 3])
@pytest.mark.parametrize(
    "method",
    [
        {"threshold": 0.5, "clustering": "average"},
        {"classifier": "rules", "blocking": "phonetic+slk"},
        {"threshold": 0.5, "clustering": "greedy", "comparisons": "approx", "blocking": "slk"},
    ],
    ids=lambda method: ",".join(method),
)
def test_with_keys_and_pairwise_scores_an_update_equals_a_full_run(method, source_count):
    sources = split_people(source_count)
    files = write_files(make_earlier(sources, source_count))
    link(files=files, save_model="m.json", clusters="c.csv", **{"comparisons": "fast"} | method)
    updated = link(files=write_files(sources), output="updated.csv", **UPDATE)
    full = link(files=files, load_model="m.json", output="full.csv")
    assert 0 < count_compared(updated) < len(full.sim_vec_dict) / 3
    assert Path("updated.csv").read_bytes() == Path("full.csv").read_bytes()
    assert updated.potential_matches == full.potential_matches
    assert updated.sim_vec_dict == full.sim_vec_dict


@pytest.mark.parametrize("source_count", [1, 2, 3])
def test_an_update_of_auto_links_as_a_full_run_does(source_count):
    sources = split_people(source_count)
    files = write_files(make_earlier(sources, 7))
    link(files=files, auto=True, save_model="m.json", clusters="c.csv")
    updated, full = link(files=write_files(sources), **UPDATE), link(files=files, auto=True)
    assert count_compared(updated) < len(full.sim_vec_dict) / 3
    assert len(set(updated.links) ^ set(full.links)) <= 0.01 * len(full.links) > 4  # F 0.005


def test_one_new_record_is_scored_with_the_prior_of_all():
    a, b = read_people()
    full = link(files=write_files([a, b]), auto=True)
    weakest = min(full.links, key=lambda pair: abs(full.scores[pair] - 0.95))
    earlier = [row for row in b if row["rec_id"].lower() != weakest[1]]
    link(files=write_files([a, earlier]), auto=True, save_model="m.json", clusters="c.csv")
    updated = link(files=write_files([a, b]), **UPDATE)
    assert count_compared(updated) < 20
    assert updated.scores[weakest] == pytest.approx(full.scores[weakest], abs=0.02)


@pytest.fixture
def files():
    files = write_files(read_people())
    link(files=files, auto=True, save_model="m.json", clusters="c.csv", output="first.csv")
    return files


def test_no_change_compares_nothing_in_any_order_of_rows(files):
    write_files([rows[::-1] for rows in read_people()])
    assert count_compared(link(files=files, output="again.csv", **UPDATE)) == 0
    assert Path("again.csv").read_bytes() == Path("first.csv").read_bytes()


def test_the_state_holds_only_numbers_and_a_digest(files):
    with np.load("c.state.npz") as archive:
        texts = [archive[name].item() for name in archive if archive[name].dtype.kind not in "iuf"]
    assert len(texts) == 1 and len(bytes.fromhex(texts[0])) == 32


@pytest.mark.parametrize(
    "damage, changes, reason",
    [
        (lambda path: path.unlink(), {}, "missing or damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), {}, "missing or damaged"),
        (lambda path: path.write_bytes(b""), {}, "missing or damaged"),
        (lambda path: None, {"threshold": 0.9}, "another method"),
        (lambda path: None, {"report": "r.html"}, "reports need them all"),
        (lambda path: write_files([read_people()[0][:700]]), {}, "300 records have changed"),
    ],
)
def test_a_state_that_does_not_apply_gives_a_full_run(files, damage, changes, reason):
    damage(Path("c.state.npz"))
    result = link(files=files, **UPDATE, **changes)
    assert any(reason in note for note in result.notes)
    assert count_compared(result) == len(result.sim_vec_dict) > 1000


def test_small_changes_add_up_to_a_full_run(files):
    a, b = read_people()
    results = [link(files=write_files([a[n:], b]), **UPDATE) for n in (80, 160, 240, 320)]
    assert [bool(result.settings.update) for result in results] == [True, True, False, True]


@pytest.mark.parametrize(
    "module, name, value",
    [(comparison, "Q", 3), (comparison, "__file__", "new.py"), (blocking, "__file__", "new.py")],
)
def test_an_edited_lab_module_gives_a_full_run(module, name, value, monkeypatch):
    files = write_files(read_people())
    link(files=files, save_model="m.json", clusters="c.csv")
    assert link(files=files, **UPDATE).settings.update
    Path("new.py").write_text("# another version\n", encoding="utf-8")
    monkeypatch.setattr(module, name, value)
    assert not link(files=files, **UPDATE).settings.update


def test_another_file_with_the_name_of_the_state_is_not_replaced():
    np.savez("c.state.npz", mine=[1, 2])
    with pytest.raises(UserError, match="c.state.npz exists and is not the state of a linkage"):
        link(save_model="m.json", clusters="c.csv")


@pytest.mark.parametrize(
    "changes", [{"weights": [1, 1, 1, 9, 1, 1]}, {"schema": {"suburb": "organisation"}}]
)
def test_weights_or_a_type_that_override_the_model_give_a_full_run(changes):
    files = write_files(read_people())
    link(files=files, comparisons="fast", save_model="m.json", clusters="c.csv")
    assert not link(files=files, **UPDATE, **changes).settings.update
    assert link(files=files, **UPDATE, **changes).settings.update
    assert not link(files=files, **UPDATE).settings.update


@pytest.mark.parametrize("name", ["postcode", " Post Code", "9"])
def test_a_change_to_a_column_that_is_only_blocked_on_is_found(name):
    a, b = read_people()
    files = write_files([a, [row | {"postcode": "0"} for row in b[:80]] + b[80:]])
    method = {"comparisons": "fast", "blocking": f"simple:{name},gender"}
    earlier = link(files=files, save_model="m.json", clusters="c.csv", **method)
    updated = link(files=write_files([a, b]), **UPDATE)
    assert updated.settings.update
    assert earlier.links < updated.links == link(files=files, **method).links


def test_cross_validated_scores_are_not_kept():
    link(classifier="tree", comparisons="fast", save_model="m.json", clusters="c.csv")
    assert link(**UPDATE).links == link(load_model="m.json").links
    assert link(**UPDATE).settings.update
