"""Submissions and marks files of linklab 0.1.0 earn the marks that they earned then.

released/ holds that version's marks file, and of each flat module the imports and the tasks.
"""

from pkgutil import resolve_name

import pytest
from tutor.helpers import HERE, LOOPS, MODULES, get_earned, get_feedback, write_submission

from linklab.tutor import course, skeleton
from linklab.tutor.examiner import open_examiner
from linklab.tutor.migration import may_use_old_names, migrate_source, read_renames

RELEASED = {path.stem: path.read_text(encoding="utf-8") for path in HERE.glob("released/*.txt")}


@pytest.fixture(scope="module")
def examiner():
    with open_examiner(course.read_course_scheme(HERE / "released/marks.toml"), "0") as examiner:
        yield examiner


def find_lost_marks(examiner, directory, **appended):
    """Mark the released solution with source appended. Return the marks below full, and why."""
    modules = {name: source + appended.get(name, "") for name, source in RELEASED.items()}
    result = examiner.mark(write_submission(directory, None, **modules))
    lost = {t: m for t, m in get_earned(result).items() if m != examiner.scheme.tasks[t].marks}
    return lost, get_feedback(result)


def test_the_released_solution_gets_every_mark(examiner, tmp_path):
    assert examiner.scheme.total == 100
    assert find_lost_marks(examiner, tmp_path) == ({}, "")


def test_loops_under_the_released_imports_get_the_released_marks(examiner, tmp_path):
    source = LOOPS.replace(" if found else 0.0", "").replace("2 * jaccard", "jaccard")
    lost, _ = find_lost_marks(examiner, tmp_path, **dict.fromkeys(MODULES, source))
    assert lost == {"dice_comp": 0, "precision": 2.4}


def test_a_released_module_can_import_its_siblings(examiner, tmp_path):
    siblings = "import blocking, classification, clustering, comparison\n"
    use = "assert blocking.soundex and classification.thresholdClassify and comparison.Q\n"
    use += "assert clustering.transitiveClosure\n"
    assert find_lost_marks(examiner, tmp_path, evaluation=siblings + use) == ({}, "")


def test_only_the_handed_out_solution_may_delegate_to_the_rules(examiner, tmp_path):
    source = RELEASED["classification"].partition("def ruleClassify")[2]
    source = "def ruleClassify" + source.replace("deciding_rule", "indexes")
    assert find_lost_marks(examiner, tmp_path, classification=source)[0] == {"ruleClassify": 0}


def test_solved_labs_set_the_driver_as_before_although_there_are_new_tasks(examiner):
    driver = skeleton.build_flat_modules(examiner.scheme, [3, 4, 5])["recordLinkage.py"]
    assert b'classifier = "weighted"' in driver


def test_a_module_is_barred_by_its_released_name(examiner, tmp_path):
    source = "def recall(matrix):\n    from linklab import links\n    links.link_columns()\n"
    lost, feedback = find_lost_marks(examiner, tmp_path, evaluation=source)
    assert lost == {"recall": 0}
    assert "BarredError: linklab.io.links" in feedback


@pytest.mark.parametrize(
    "source",
    [
        "from linklab.arrays import (\n    at_least as f,\n    gone,\n); x = 'é'",
        "from linklab import arrays, gone\nx = 'é'; f = arrays.at_least",
        "import linklab.arrays as a\nf = a.at_least",
        "import linklab.arrays\nf = linklab.arrays.at_least",
        "def g():\n    from linklab.arrays import at_least\n    return at_least\nf = g()",
    ],
)
def test_each_form_of_import_is_migrated_and_lines_keep_their_numbers(source):
    assert may_use_old_names(source.encode())
    migrated = migrate_source(source + "\nassert f(0.7, 0.7) and not f(0.6, 0.7)\n")
    exec(migrated, {})
    assert migrated.count("\n") == source.count("\n") + 2


@pytest.mark.parametrize("path", course.list_flat_modules(), ids=lambda path: path.name)
def test_a_current_module_is_left_as_it_is(path):
    source = path.read_text(encoding="utf-8")
    assert migrate_source(source) == source


def test_every_name_in_the_table_of_renames_exists():
    assert all(resolve_name(name) for name in read_renames().values())
