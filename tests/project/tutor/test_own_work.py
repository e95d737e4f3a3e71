"""Marks go only to a student's own work, and a failure can be reproduced."""

import re
from dataclasses import replace
from random import Random

import pytest
from tutor.helpers import LOOPS, ROOT, get_earned, get_feedback, write_submission

from linklab.errors import UserError
from linklab.grading.readers import Case
from linklab.grading.runner import Runner
from linklab.grading.serialization import deserialize_value, format_call, serialize_value
from linklab.tutor import hidden
from linklab.tutor.examiner import open_examiner

RULES = """
def ruleClassify(sim_vec_dict, rule_list, names=None):
    pairs = lab.as_vectors(sim_vec_dict)
    indexes = lab.rules.first_to_fire(rule_list, lab.rules.named_columns(pairs, names))
    return lab.rules.decided_by(pairs, rule_list, indexes)
"""
CLOSURE = """
def transitiveClosure(matches, *, one_file=None):
    return hierarchicalClustering(dict.fromkeys(matches, 1.0), "single", one_file=one_file)
"""
CAUGHT = """
own_similarity = edit_dist_sim_comp
def edit_dist_sim_comp(val1, val2):
    try:
        return lab.compare_as_text(val1, val2)
    except Exception:
        return own_similarity(val1, val2)
"""
CLOSURE_IN_MACHINERY = CLOSURE.replace(
    "    return", "    from linklab.graph import edges\n    edges.build_graph({}, True)\n    return"
)


def mark_task(examiner, directory, task):
    scheme = replace(examiner.scheme, tasks={task: examiner.scheme.tasks[task]})
    return replace(examiner, scheme=scheme).mark(directory)


@pytest.mark.parametrize(
    ("file", "source", "task", "name"),
    [
        ("clustering.py", CLOSURE, "transitiveClosure", "clustering.hierarchicalClustering"),
        ("clustering.py", CLOSURE_IN_MACHINERY, "transitiveClosure", "linklab.graph.edges"),
        ("classification.py", RULES, "ruleClassify", "linklab.rules.first_to_fire"),
        ("comparison.py", "edit_dist_sim_comp = lab.compare_as_text", "edit_dist_sim_comp", "lab"),
        ("comparison.py", CAUGHT, "edit_dist_sim_comp", "linklab.similarity"),
    ],
    ids=["provided", "machinery", "facade", "alias", "caught"],
)
def test_a_task_that_delegates_earns_nothing(examiner, tmp_path, file, source, task, name):
    solution = (ROOT / file).read_text(encoding="utf-8")
    (tmp_path / file).write_text(solution + source, encoding="utf-8")
    result = mark_task(examiner, tmp_path, task)
    assert get_earned(result) == {task: 0}
    assert re.search(f"BarredError: .*{name}.* may not do a task", get_feedback(result))


@pytest.mark.parametrize(
    ("task", "old", "new"),
    [
        ("phoneticBlocking", "key += code", "key += code.upper()"),
        ("slkBlocking", "return by_slk", "return {k.upper(): v for k, v in by_slk.items()}"),
    ],
)
def test_keys_in_upper_case_earn_the_same_marks(examiner, tmp_path, task, old, new):
    assert old in LOOPS
    result = mark_task(examiner, write_submission(tmp_path, LOOPS.replace(old, new)), task)
    assert get_earned(result) == {task: 9}


def test_a_task_with_no_case_generator_still_has_hidden_cases(examiner, tmp_path, monkeypatch):
    monkeypatch.setattr(hidden, "CASE_GENERATORS", {})
    scheme, hard_coded = examiner.scheme.select_tasks([4, 5, 6], core=True), ""
    for task in scheme.tasks:
        groups = examiner.public_checks[task]
        cases = [check.case for checks in groups.values() for check in checks]
        table = [(case.args, case.expected) for case in cases]
        hard_coded += f"def {task}(*args):\n    return next(y for x, y in {table} if x == args)\n"
    with open_examiner(scheme, "s") as examiner:
        result = examiner.mark(write_submission(tmp_path / "hard-coded", hard_coded))
        assert set(get_earned(result).values()) == {0}
        assert get_feedback(result).count("passes the cases that you can see") == len(scheme.tasks)
        result = examiner.mark(write_submission(tmp_path / "correct"))
        assert get_feedback(result) == ""


def test_a_task_whose_cases_cannot_be_mutated_is_an_error(examiner):
    check = replace(examiner.public_checks["precision"]["basics"][0], case=Case(([0] * 4,), 0))
    runner = Runner(ROOT, examiner.scheme)
    with pytest.raises(UserError, match="task precision. Add a generator"):
        try:
            hidden.mutate_checks([check], runner, Random(0))
        finally:
            runner.close()


def test_every_public_call_can_be_pasted_and_gives_its_expected_result(examiner):
    checks = [*checks for groups in examiner.public_checks.values() for checks in groups.values()]
    for check in checks:
        subject, case = check.subject, check.case
        *imports, call = format_call(subject.file[:-3], subject.task, case.args, case.kwargs)
        namespace = {}
        exec("\n".join(imports), namespace)
        actual = deserialize_value(serialize_value(eval(call, namespace)))
        assert check.is_equivalent(actual, case.expected), call


def test_a_failure_is_a_script_with_the_expected_and_actual_values(examiner, tmp_path):
    source = LOOPS.replace(" and not digits.endswith(digit)", "")
    result = mark_task(examiner, write_submission(tmp_path, source), "phoneticBlocking")
    assert result.marks[0].failures["equal digits"].splitlines()[:-1] == [
        "from blocking import phoneticBlocking",
        "phoneticBlocking({'a1': ['williams']}, [0])",
        "# expected  {'w452': ['a1']}",
        "# actual    {'w445': ['a1']}",
        "# printed   Run phonetic blocking: 1",
    ]
