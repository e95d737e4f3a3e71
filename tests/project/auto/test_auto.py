"""--auto on generated people, whose truth is known."""

import random

import numpy as np
import pytest
from auto.records import ROOT, delete_character, read_people, run_auto, select_columns

import recordLinkage
from linklab.errors import UserError
from linklab.models.base import Model
from recordLinkage import link


@pytest.fixture(scope="module")
def people():
    return read_people("very-dirty")


@pytest.fixture(scope="module")
def result(people):
    return run_auto(*people[:2])


def test_very_dirty_files_give_few_errors_and_no_warning(people, result):
    assert len(result.links ^ people[2]) <= 8
    assert not result.notes


def test_blocking_keeps_the_matches_with_few_candidates(people, result):
    assert len(people[2] - result.sim_vec_dict.keys()) <= 3
    assert len(result.sim_vec_dict) < 5 * len(people[0])


@pytest.mark.parametrize("corruption_level", ["clean", "little-dirty"])
def test_files_with_nobody_in_common_give_no_links(corruption_level):
    rows_a, rows_b, truth = read_people(corruption_level)  # with households, twins and namesakes
    matched = {id_b for _, id_b in truth}
    assert not run_auto(rows_a, [row for row in rows_b if row["rec_id"] not in matched]).links
    assert not run_auto(rows_a).links


def test_a_single_match_is_found():
    rows_a, rows_b, truth = read_people("little-dirty")
    others = {id_b for _, id_b in sorted(truth)[1:]}
    rows_b = [row for row in rows_b if row["rec_id"] not in others]
    assert run_auto(rows_a, rows_b).links == {min(truth)}


@pytest.mark.parametrize("copy_count", [1, 80])
def test_a_record_with_several_true_partners_gets_them_all(copy_count):
    rows_a, rows_b, truth = read_people("little-dirty")
    id_a, id_b = min(truth)
    partner = next(row for row in rows_b if row["rec_id"] == id_b)
    copies = [partner | {"rec_id": f"x{n}", "email": f"{n}@example.org"} for n in range(copy_count)]
    partners = {b for a, b in run_auto(rows_a, rows_b + copies).links if a == id_a}
    assert partners == {id_b, *(row["rec_id"] for row in copies)}


def test_both_files_are_deduplicated_as_one(people):
    rows_a, rows_b, truth = people
    assert len(run_auto(rows_a + rows_b).links ^ {tuple(sorted(pair)) for pair in truth}) <= 12


def test_column_names_are_not_needed(people, result):
    rows_a, rows_b = (
        [{f"c{n}": value for n, value in enumerate(row.values())} for row in rows]
        for rows in people[:2]
    )
    assert len(run_auto(rows_a, rows_b).links ^ people[2]) <= len(result.links ^ people[2]) + 2


def test_whole_names_and_addresses_are_linked(people):
    def join_columns(row):
        name = f"{row['first_name']} {row['last_name']}"
        address = f"{row['street_address']} {row['suburb']} {row['postcode']}"
        return {"id": row["rec_id"], "name": name, "address": address, "phone": row["phone"]}

    links = run_auto(*(list(map(join_columns, rows)) for rows in people[:2])).links
    assert len(links - people[2]) < 0.05 * len(links)
    assert len(links & people[2]) > 0.7 * len(people[2])


def test_a_file_of_initials_is_linked(people):
    rows_a, rows_b, truth = people
    rows_b = [row | {"first_name": row["first_name"][:1]} for row in rows_b]
    assert len(run_auto(rows_a, rows_b).links ^ truth) <= 20


@pytest.mark.parametrize(
    ("column_count", "draw_value"),
    [(15, lambda rng: f"{rng.uniform(1, 9999):.2f}"), (40, lambda rng: str(rng.randint(1, 5)))],
)
def test_unrelated_columns_cost_at_most_two_errors(people, result, column_count, draw_value):
    rng = random.Random(0)
    rows_a, rows_b = (
        [row | {f"x{n}": draw_value(rng) for n in range(column_count)} for row in rows]
        for rows in people[:2]
    )
    assert len(run_auto(rows_a, rows_b).links ^ people[2]) <= len(result.links ^ people[2]) + 2


def test_the_order_of_the_files_changes_nothing(people, result):
    swapped = run_auto(people[1], people[0])
    assert {pair[::-1] for pair in swapped.links} == result.links
    assert {pair[::-1]: p for pair, p in swapped.scores.items()} == pytest.approx(
        result.scores.copy()
    )


def test_row_order_column_order_jobs_and_truth_change_nothing(people, result):
    rows_a, rows_b = (random.Random(1).sample(rows, len(rows)) for rows in people[:2])
    rows_b = [dict(reversed(row.items())) for row in rows_b]
    shuffled = run_auto(rows_a, rows_b, jobs=1, truth=people[2])
    assert shuffled.scores.copy() == result.scores.copy() and shuffled.links == result.links


def test_six_thousand_identical_records_are_one_cluster():
    row = read_people("clean")[0][7]
    result = run_auto([row | {"rec_id": f"z{n}"} for n in range(6000)])
    assert len(result.sim_vec_dict) < 30 * 6000
    assert result.clusters == [{f"z{n}" for n in range(6000)}]
    assert len(result.links) == 6000 * 5999 // 2 and not isinstance(result.links, set)


def test_an_entity_of_a_thousand_records_is_one_cluster():
    rows, rng = read_people("little-dirty")[0], random.Random(0)
    person = read_people("clean")[0][7]
    copies = [
        person
        | {"rec_id": f"z{n}"}
        | {
            name: delete_character(person[name], rng)
            for name in rng.sample(
                ["first_name", "last_name", "street_address", "suburb", "phone", "email"], 2
            )
        }
        for n in range(1000)
    ]
    result = run_auto(rows + copies)
    assert max(result.clusters, key=len) == {row["rec_id"] for row in copies}
    assert len(result.sim_vec_dict) < 50 * len(copies)


def test_a_record_joins_a_cluster_although_it_matches_only_one_member():
    rows = read_people("clean")[0]
    copies = [row | {"rec_id": f"{row['rec_id']}-{n}"} for row in rows[:300] for n in range(3)]
    person = rows.pop(500)

    def make_part(rec_id, *names):
        return (
            dict.fromkeys(person, "") | {name: person[name] for name in names} | {"rec_id": rec_id}
        )

    contact, identity = (
        ("phone", "email", "street_address"),
        ("first_name", "last_name", "birth_date"),
    )
    parts = [make_part(f"p{n}", *contact) for n in (2, 3, 5)]
    parts += [make_part("p1", *identity, *contact), make_part("p4", *identity)]
    assert {"p1", "p2", "p3", "p4", "p5"} in run_auto(rows + copies + parts).clusters


def test_too_few_fields_give_the_warning_of_doubt(people):
    rows_a, rows_b = (select_columns(rows, ["gender", "state", "suburb"]) for rows in people[:2])
    result = run_auto(rows_a, rows_b)
    assert len(result.links ^ people[2]) > 0.3 * (len(result.links) + len(people[2]))
    assert "doubtful" in result.notes[0] and "--labels" in result.notes[0]


def test_probabilities_are_calibrated(people):
    rows_a, rows_b = (
        select_columns(rows, ["first_name", "last_name", "birth_date"]) for rows in people[:2]
    )
    scores = {pair: p for pair, p in run_auto(rows_a, rows_b).scores.items() if p > 0.01}
    probabilities = np.array(list(scores.values()))
    gaps = probabilities - [pair in people[2] for pair in scores]
    assert abs(np.bincount((probabilities * 9.99).astype(int), gaps)).sum() < 0.1 * len(scores)


def test_the_model_holds_no_value_and_scores_other_files(people, result):
    text = result.decision.model.to_json()
    assert not any(row["last_name"] in text for row in people[0] if len(row["last_name"]) > 7)
    model = Model.from_json(text)
    assert np.array_equal(model.predict_proba(result.sim_vec_dict), result.scores.array)
    rows_a, rows_b, truth = read_people("little-dirty")
    pairs = run_auto(rows_a, rows_b).sim_vec_dict
    assert len(pairs.to_set(model.predict_proba(pairs) >= 0.5) ^ truth) <= 3


def test_the_last_feature_is_the_log_odds(result):
    names, features = result.decision.model.extract_features(result.sim_vec_dict)
    assert features.shape == (len(result.sim_vec_dict), len(names))
    assert np.allclose(
        1 / (1 + np.exp2(-features[:, -1].astype(float))), result.scores.array, atol=1e-5
    )


def test_columns_that_must_not_be_used_are_left_out():
    rows_a, rows_b, _ = read_people("clean")
    rows_a = [r | {"n": n, "entity_id": "e", "fax": "", "pet": "cat"} for n, r in enumerate(rows_a)]
    rows_b = [r | {"n": n, "entity_id": "e", "fax": ""} for n, r in enumerate(rows_b)]
    result = run_auto(rows_a, rows_b)
    assert [column.name for column in result.sim_vec_dict.columns] == list(rows_a[0])[1:13]
    comments = " ".join(line.strip(" #") for line in result.settings.chosen_lines)
    assert (
        "Left out: rec_id (the id), n (row numbers), entity_id (a known answer), fax (empty), "
        "pet (in one file only)." in comments
    )


def test_given_names_alone_are_rejected():
    with pytest.raises(UserError, match="first_name alone"):
        run_auto([{"rec_id": n, "first_name": "mira"} for n in range(5)])


def test_a_file_with_no_records_is_named(people, tmp_path):
    (tmp_path / "b.csv").write_text("rec_id,first_name,last_name\n", encoding="utf-8")
    with pytest.raises(UserError, match="b.csv has no records"):
        run_auto(people[0], tmp_path / "b.csv")


def test_the_printed_settings_give_the_same_links_when_pasted(people, result):
    source = (ROOT / "recordLinkage.py").read_text(encoding="utf-8")
    marker = "\n\ndef run_steps("
    pasted = source.replace(marker, "\n".join([*result.settings.chosen_lines, marker]))
    driver = {"__file__": recordLinkage.__file__, "__name__": "pasted"}
    exec(pasted, driver)
    again = driver["link"](file_a=people[0], file_b=people[1])
    assert not again.settings.chosen_lines and again.scores.copy() == result.scores.copy()
    assert again.links == result.links


def test_a_flag_overrides_a_choice(people):
    result = link(
        file_a=people[0], file_b=people[1], auto=True, threshold=0.999, clustering="greedy"
    )
    assert (result.decision.threshold, result.settings.clustering) == (0.999, "greedy")
