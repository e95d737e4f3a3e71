"""Hidden cases: the tutor's seed decides their inputs, and the solution their results."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from random import Random
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from linklab.errors import UserError
from linklab.grading.judge import Check
from linklab.grading.plugin import Checks
from linklab.grading.readers import Case
from linklab.grading.runner import Runner
from linklab.grading.scheme import BASICS
from linklab.tutor.generators import CASE_GENERATORS

CASES_PER_GROUP = 6
MAX_MUTATION_ATTEMPTS = 200
MIN_MUTATED_INTEGER = 10
ALPHABETS = ascii_lowercase, ascii_uppercase


class SolutionError(UserError):
    """The solution raised an error on a case."""


def generate_hidden_checks(public_checks: Checks, solution: Runner, seed: str) -> Checks:
    """Return further checks for each group that has a case generator, and for all basics."""
    hidden: Checks = {task: {} for task in public_checks}
    for task, groups in public_checks.items():
        for group, checks in groups.items():
            rng = Random(f"{seed} {task} {group}")
            if checks and (generate_args := CASE_GENERATORS.get(task, {}).get(group)):
                cases = (generate_args(rng) for _ in range(CASES_PER_GROUP))
                hidden[task][group] = [make_check(checks[0], args, solution) for args in cases]
            elif group == BASICS:
                print(
                    f"{task} has no case generator: its hidden cases mutate its basics.",
                    file=sys.stderr,
                )
                hidden[task][group] = mutate_checks(checks, solution, rng)
    return hidden


def make_check(public: Check, args: tuple, solution: Runner) -> Check:
    """Return a hidden check of `args`, with the keywords, stubs and hint of a public one."""
    subject, kwargs = public.subject, public.case.kwargs

    def solve(task: str, kwargs: dict) -> Any:
        outcome = solution.call_task(subject.file, task, args, kwargs, {}, subject.policy)
        if outcome.error:
            raise SolutionError(
                f"The solution fails on {task}: {outcome.error}. Check the limits and barred "
                "modules in the marks file, and the `helpers` of its @task in tests/labs."
            )
        return outcome.value

    stubs = {name: solve(name, {}) for name in public.case.stubs}
    case = Case(args, solve(subject.task, kwargs), kwargs, stubs)
    return replace(public, case=case, is_hidden=True)


def mutate_checks(public_checks: list[Check], solution: Runner, rng: Random) -> list[Check]:
    """For a task with no case generator, return mutations of its public cases.

    Those with a new result come first: code that returns the public results cannot pass them.
    """
    make_check(public_checks[0], public_checks[0].case.args, solution)  # the solution must work
    known_results = [check.case.expected for check in public_checks]
    repeated: list[Check] = []

    def iter_new_checks() -> Iterator[Check]:
        for public in rng.choices(public_checks, k=MAX_MUTATION_ATTEMPTS):
            try:
                check = make_check(public, mutate_arguments(public.case.args, rng), solution)
            except SolutionError:  # the mutation left the function's domain
                continue
            if any(check.is_equivalent(check.case.expected, known) for known in known_results):
                repeated.append(check)
            else:
                yield check

    # A task with few possible results, such as a predicate, is checked on many inputs instead.
    checks = list(islice(iter_new_checks(), CASES_PER_GROUP)) or repeated
    if {repr(check.case.args) for check in checks} <= {repr(c.case.args) for c in public_checks}:
        raise UserError(
            f"No hidden case could be derived for the task {public_checks[0].subject.task}. "
            "Add a generator for it to linklab/tutor/generators.py."
        )
    return checks


def mutate_arguments(args: tuple, rng: Random) -> tuple:
    """Return similar arguments, which are likely to be valid still.

    Zeros, empty strings and small integers, which are often indexes, are kept. Equal strings
    stay equal, and different ones different.
    """
    used_strings = set(re.findall(r"\w+", repr(args)))

    @cache
    def mutate_string(text: str) -> str:
        index = rng.randrange(len(text))
        alphabet = next((each for each in ALPHABETS if text[index] in each), "")
        if not alphabet or rng.random() < 0.5:
            return text
        mutated = text[:index] + "".join(rng.choices(alphabet, k=rng.randint(1, 2)))
        mutated += text[index + 1 :]
        if mutated in used_strings:
            return text
        used_strings.add(mutated)
        return mutated

    def mutate(value: Any) -> Any:
        match value:
            case str() if value:
                return mutate_string(value)
            case int() if value >= MIN_MUTATED_INTEGER:
                return rng.randint(1, 2 * value)
            case float() if value:  # each independently, so that no tie remains
                return rng.random() if 0 < value <= 1 else value * rng.uniform(0.5, 2)
            case np.ndarray():
                return np.array(mutate(value.tolist()))
            case dict():
                return dict(map(mutate, value.items()))
            case set() | frozenset():
                return type(value)(map(mutate, sorted(value, key=repr)))
            case list() if len(value) > 2 and {repr(item) for item in value} == {"0", "1"}:
                return rng.choices([0, 1], k=len(value))
            case list() | tuple() if type(value) in (list, tuple):
                return type(value)(map(mutate, value))
        return value

    return mutate(args)
