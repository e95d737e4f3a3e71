"""--save-model and --load-model, and a year of monthly updates."""

import csv
import json
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from random import Random

import pytest
from pipeline.samples import read_rows

from linklab.errors import UserError
from linklab.pipeline import updates
from recordLinkage import DATA, link

pytestmark = pytest.mark.usefixtures("directory")


@pytest.mark.parametrize(
    "settings",
    [
        {"classifier": "exact"},
        {"classifier": "min", "threshold": 0.4, "blocking": "sorted", "window": 2},
        {"weights": "log2", "clustering": "greedy"},
        {"classifier": "rules", "comparisons": "fast"},
        {"classifier": "probabilistic", "comparisons": "fast", "threshold": 0.9},
        {"classifier": "cost", "comparisons": "fast", "costs": [0, 1, 9, 0]},
        {"auto": True},
    ],
    ids=str,
)
def test_a_loaded_model_gives_the_same_links_with_no_fitting(settings, monkeypatch):
    fitted = link(**settings, save_model="m.json", output="fitted.csv")
    monkeypatch.setattr("linklab.models.fellegi_sunter.fit", None)
    loaded = link(load_model="m.json", output="loaded.csv")
    assert Path("loaded.csv").read_bytes() == Path("fitted.csv").read_bytes()
    assert loaded.links and loaded.potential_matches == fitted.potential_matches


def test_a_model_holds_no_value_of_any_record():
    result = link(auto=True, save_model="m.json")
    text = Path("m.json").read_text("utf-8")
    values = {value for record in result.recA_dict.values() for value in record if len(value) > 7}
    assert values and not [value for value in values if f'"{value}"' in text or "@" in text]


def test_a_tree_is_saved_and_a_flag_overrides_the_file():
    link(classifier="tree", comparisons="fast", save_model="m.json")
    assert link(load_model="m.json").measures["fmeasure"] > 0.9
    assert len(link(load_model="m.json", threshold=0).links) == 3008
    with pytest.raises(UserError, match="--classifier has no effect with --load-model"):
        link(load_model="m.json", classifier="exact")


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda text: text[:-40], "m.json"),
        (lambda text: "[]", "m.json"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "m.json: it has version 2"),
        (
            lambda text: text.replace("comparison.dice_comp", "os.system"),
            "no comparator 'os.system'",
        ),
        (lambda text: text.replace('"clustering": "none"', '"output": "x"'), "setting output"),
        (lambda text: text.replace('"suburb"', '"town"'), "town"),
    ],
)
def test_a_damaged_or_unsuitable_model_is_named(change, message):
    link(save_model="m.json")
    Path("m.json").write_text(change(Path("m.json").read_text("utf-8")), "utf-8")
    with pytest.raises(UserError, match=message):
        link(load_model="m.json")


def test_a_comparator_with_no_importable_name_is_rejected_first():
    with pytest.raises(UserError, match="cannot name the comparator"):
        link(comparisons=[(lambda a, b: 1 / 0, "state")], weights=[1], save_model="m.json")


def measure_f(clusters, truth):
    members = defaultdict(list)
    for rec_id, cluster_id in sorted(clusters.items()):
        members[cluster_id].append(rec_id)
    links = {pair for ids in members.values() for pair in combinations(ids, 2)}
    truth = {pair for pair in truth if {*pair} <= clusters.keys()}
    return 2 * len(links & truth) / (len(links) + len(truth))


@pytest.mark.parametrize("is_incremental", [False, True])
def test_twelve_monthly_batches_end_as_one_run_does(is_incremental, monkeypatch):
    if is_incremental:  # every month, with no full run between
        monkeypatch.setattr(updates, "MIN_RECORDS", 0)
        monkeypatch.setattr(updates, "MAX_CHANGED_PROPORTION", 1)
    random = Random(16)
    waiting = [*read_rows(DATA / f"very-dirty-{side}-1000.csv") for side in "AB"]
    lines = (DATA / "very-dirty-true-matches-1000.csv").read_text("utf-8").split()
    truth = {tuple(sorted(line.split(","))) for line in lines}
    random.shuffle(waiting)
    records = {row["rec_id"]: row for row in waiting[:1400]}

    def run_month(**settings):
        with open("people.csv", "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(waiting[0]))
            writer.writeheader()
            writer.writerows(records.values())
        result = link(file_a="people.csv", clusters="c.csv", **settings)
        assert bool(result.settings.update) == (is_incremental and "previous" in settings)
        return {row["rec_id"]: row["cluster_id"] for row in read_rows("c.csv")}

    def group(clusters):
        return {c: frozenset(r for r in clusters if clusters[r] == c) for c in {*clusters.values()}}

    clusters = run_month(auto=True, save_model="m.json")
    retired, untouched_count = set(), 0
    for month in range(12):
        records |= {row["rec_id"]: row for row in waiting[1400 + 50 * month :][:50]}
        for rec_id in random.sample(sorted(records), 5):
            del records[rec_id]
        for rec_id in random.sample(sorted(records), 5):
            records[rec_id] = records[rec_id] | {"phone": f"02 0100 {random.randrange(10**4):04}"}
        before, clusters = group(clusters), run_month(load_model="m.json", previous="c.csv")
        after = group(clusters)
        id_of_group = {members: cluster_id for cluster_id, members in after.items()}
        untouched = {c: id_of_group[m] for c, m in before.items() if m in id_of_group}
        assert all(old == new for old, new in untouched.items())
        assert retired.isdisjoint(after)
        retired |= before.keys() - after.keys()
        untouched_count += len(untouched)
    assert retired and untouched_count > 12 * 1000
    assert measure_f(clusters, truth) >= measure_f(run_month(auto=True), truth) - 0.005
    assert json.loads(Path("m.json").read_bytes())["version"] == 1
