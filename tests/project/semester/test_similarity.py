"""Copies are found however they are disguised, and independent solutions are not flagged."""

import pytest
from semester.classes import STYLES, disguise_source

from linklab.tutor.semester.similarity import extract_excerpts, find_similar_pairs

TASKS = ["jaccard_comp", "dice_comp", "jaro_winkler_comp", "bag_dist_sim_comp"]
TASKS += ["edit_dist_sim_comp"]


def extract(source, **other_files):
    files = {f"{name}.py": text.encode() for name, text in other_files.items()}
    files["comparison.py"] = source.encode()
    return extract_excerpts(files, dict.fromkeys(TASKS, "comparison.py"))


def find_flagged(submissions, skeleton=()):
    return [pair.keys for pair in find_similar_pairs(submissions, skeleton) if pair.is_flagged]


@pytest.fixture(scope="module")
def independent():
    return {name: extract(source) for name, source in STYLES.items()}


def test_no_pair_of_independent_solutions_is_flagged(independent):
    assert len(independent) >= 10
    assert find_flagged(independent) == []


@pytest.mark.parametrize("style", STYLES)
def test_a_renamed_and_reordered_copy_is_the_only_flagged_pair(independent, style):
    copy = extract(disguise_source(STYLES[style], TASKS))
    assert find_flagged(independent | {"copy": copy}) == [(style, "copy")]


def test_a_copy_that_is_moved_to_another_file_is_flagged(independent):
    copy = extract("from mine import *\n", mine=STYLES["indices"])
    assert find_flagged(independent | {"copy": copy}) == [("indices", "copy")]


def test_the_skeleton_is_discounted(independent):
    submissions = independent | {"copy": independent["indices"]}
    assert find_flagged(submissions, skeleton=independent["indices"]) == []


def test_what_most_of_the_class_wrote_is_discounted_but_a_group_of_eight_is_not(independent):
    majority = {f"copy{index}": independent["indices"] for index in range(12)}
    assert find_flagged(independent | majority) == []
    group = {f"copy{index}": independent["indices"] for index in range(7)}
    assert len(find_flagged(independent | group)) == 8 * 7 / 2


@pytest.mark.parametrize(
    "source",
    [
        "def dice_comp(:",
        "",
        "\0",
        "dice_comp = " + "1+" * 2000 + "1",
        "dice_comp = 0x" + "f" * 5000,
    ],
    ids=["syntax", "empty", "null", "deep", "huge"],
)
def test_a_source_that_cannot_be_compared_is_like_no_other(source):
    assert find_flagged({"a": extract(source), "b": extract(source), "c": []}) == []
