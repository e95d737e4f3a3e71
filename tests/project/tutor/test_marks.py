"""Correct solutions get every mark, and each wrong one loses marks on its own task only."""

import re
import shutil
import tomllib
from dataclasses import replace
from importlib import import_module
from random import Random

import pytest
from tutor import loops
from tutor.helpers import HERE, LOOPS, ROOT, get_earned, get_feedback, write_submission
from tutor.wrong import BASIC_MISTAKES, EDGE_CASE_MISTAKES

from linklab.grading.serialization import deserialize_value, serialize_value
from linklab.tutor import course, skeleton
from linklab.tutor.examiner import open_examiner
from linklab.tutor.generators import CASE_GENERATORS

TASKS = tomllib.loads((ROOT / "tests/labs/marks.toml").read_text(encoding="utf-8"))["tasks"]
FULL_MARKS = {name: task["marks"] for name, task in TASKS.items()}
MISTAKES = EDGE_CASE_MISTAKES + BASIC_MISTAKES
TWO_SPACES = re.sub("(?m)^ +", lambda indent: indent[0][::2], LOOPS)
STYLES = {
    "loops": LOOPS,
    "arrays": (HERE / "arrays.py").read_text(encoding="utf-8"),
    "functional": (HERE / "functional.py").read_text(encoding="utf-8"),
    "two-spaces": TWO_SPACES.replace("Q = 2", "Q = 3  # an experiment"),
}


@pytest.mark.parametrize("style", STYLES)
def test_a_correct_solution_gets_every_mark(examiner, tmp_path, style):
    result = examiner.mark(write_submission(tmp_path, STYLES[style]))
    assert get_earned(result) == FULL_MARKS, get_feedback(result)


def test_the_worked_solution_gets_every_mark(examiner, tmp_path):
    for module in course.list_flat_modules():
        shutil.copy(module, tmp_path)
    result = examiner.mark(tmp_path)
    assert get_earned(result) == FULL_MARKS, get_feedback(result)


def test_the_skeleton_gets_nothing(examiner, tmp_path):
    files = skeleton.build_student_files(course.TESTS / "marks.toml", [])
    course.write_files(tmp_path, {name: files[name] for name in examiner.modules})
    marks = examiner.mark(tmp_path).marks
    assert [(mark.earned, mark.remark) for mark in marks] == [(0, "not yet written")] * len(TASKS)


def test_the_wrong_solutions_cover_every_task():
    assert {task for task, *_ in EDGE_CASE_MISTAKES} == TASKS.keys()


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake[0])
def test_a_wrong_solution_loses_marks_on_its_own_task_and_is_told_why(examiner, tmp_path, mistake):
    task, old, new, text = mistake
    assert LOOPS.count(old) == 1
    result = examiner.mark(write_submission(tmp_path, LOOPS.replace(old, new)))
    earned, feedback = get_earned(result), get_feedback(result)
    assert [each for each in TASKS if earned[each] != FULL_MARKS[each]] == [task], feedback
    if mistake in EDGE_CASE_MISTAKES:
        assert 0.7 * FULL_MARKS[task] <= earned[task] < FULL_MARKS[task], feedback
    else:
        assert earned[task] == 0, feedback
    assert any(text in line for line in re.findall("Likely mistake: .*", feedback)), feedback


def test_the_seed_decides_the_hidden_cases(examiner):
    scheme = examiner.scheme.select_tasks([4], core=True)
    with open_examiner(scheme, "a secret") as same, open_examiner(scheme, "another") as other:
        for task in scheme.tasks:
            assert same.hidden_checks[task] == examiner.hidden_checks[task]
            assert same.hidden_checks[task]["basics"] != other.hidden_checks[task]["basics"]


def test_every_task_has_case_generators_and_each_is_for_a_real_group(examiner):
    assert CASE_GENERATORS.keys() == course.find_task_files().keys()
    for task, groups in CASE_GENERATORS.items():
        assert {"basics"} <= groups.keys() <= examiner.public_checks[task].keys()


@pytest.mark.parametrize("task", CASE_GENERATORS)
def test_no_seed_generates_a_case_on_which_correct_solutions_differ(examiner, task):
    solution = getattr(import_module(course.find_task_files()[task][:-3]), task)
    for group, generate_case in CASE_GENERATORS[task].items():
        check = examiner.public_checks[task][group][0]
        for seed in range(100):
            args = generate_case(Random(seed))
            actual, expected = (
                deserialize_value(serialize_value(function(*args, **check.case.kwargs)))
                for function in (vars(loops)[task], solution)
            )
            case = replace(check.case, args=args, expected=expected)
            assert replace(check, case=case).is_equivalent(actual, expected), (group, args)
