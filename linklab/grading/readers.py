"""Normalize a student's result, whatever its style, to the one form that is compared.

A reader takes the result and its case. It raises ShapeError for a result of the wrong type.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any

from linklab.grading.serialization import format_value

COLLECTIONS = list, tuple, set, frozenset


@dataclass(frozen=True)
class Case:
    """One call and its expected result."""

    args: tuple
    expected: Any
    kwargs: dict[str, Any] = field(default_factory=dict)
    stubs: dict[str, Any] = field(default_factory=dict)  # other tasks' results for these args
    mistakes: Mapping[str, Any] = field(default_factory=dict)  # {known mistake: its result}


type Reader = Callable[[Any, Case], Any]


class ShapeError(Exception):
    """A result does not have the type or structure that the task returns."""


def read_number(result: Any, case: Case) -> float:
    """Read a similarity or a measure."""
    if not isinstance(result, int | float):
        raise ShapeError("the result must be a number.")
    return result


def read_numbers(result: Any, case: Case) -> list[Any]:
    """Read a list of numbers, or a table of them."""
    if not isinstance(result, list | tuple):
        raise ShapeError("the result must be a list or an array.")
    return [(read_numbers if isinstance(x, list | tuple) else read_number)(x, case) for x in result]


def read_blocks(result: Any, case: Case) -> list[Any]:
    """Read a block_dict. The case of its keys, and the order of blocks and of ids, are free."""
    if not isinstance(result, dict) or not all(isinstance(v, COLLECTIONS) for v in result.values()):
        raise ShapeError("blocks are a dict, {key: [rec_id, ...]}.")
    if not result:
        raise ShapeError("the blocker returns {}. Add each record to the block of its key.")
    return sorted(
        (format_value(k).lower(), sorted(map(format_value, v))) for k, v in result.items()
    )


def read_candidates(result: Any, case: Case) -> set[Any]:
    """Read two block_dicts as the pairs that they hold. Their keys are free."""
    if not isinstance(result, list | tuple) or len(result) != 2:
        raise ShapeError("the result must be two dicts, (blockA_dict, blockB_dict).")
    blocks_a, blocks_b = result
    for block_dict in result:
        if block_dict != {}:
            read_blocks(block_dict, case)
    return {
        pair
        for key in blocks_a.keys() & blocks_b.keys()
        for pair in product(map(str, blocks_a[key]), map(str, blocks_b[key]))
    }


def read_partition(result: Any, case: Case) -> list[set[str]]:
    """Read a classifier's sets of pairs, which must partition the pairs that it was given."""
    count = len(case.expected)
    if not (isinstance(result, list | tuple) and len(result) == count):
        third = ", potential_matches" * (count - 2)
        raise ShapeError(f"the result must be {count} sets: (matches, non_matches{third}).")
    if not all(isinstance(part, (*COLLECTIONS, dict)) for part in result):
        raise ShapeError("each part of the result must be a set of pairs.")
    parts, pairs = (
        [set(map(format_value, part)) for part in result],
        set(map(format_value, case.args[0])),
    )
    if not any(parts):
        raise ShapeError("the sets are empty, as a stub leaves them. Add each pair to one.")
    if any(part - pairs for part in parts):
        raise ShapeError("the sets must hold pairs of ids, the keys of the dict.")
    if pairs.difference(*parts):
        raise ShapeError("a pair is left out of every set. Each belongs in exactly one.")
    if any(first & second for first, second in combinations(parts, 2)):
        raise ShapeError("a pair is in two sets. Each belongs in exactly one.")
    return parts


def read_clusters(result: Any, case: Case) -> list[list[str]]:
    """Read clusters, in any order."""
    if not isinstance(result, COLLECTIONS) or not all(
        isinstance(each, COLLECTIONS) for each in result
    ):
        raise ShapeError("the result must be a list of sets of records.")
    return sorted(sorted(map(format_value, cluster)) for cluster in result)


def read_ranking(result: Any, case: Case) -> list[tuple]:
    """Read a list of pairs, whose order counts."""
    if not isinstance(result, list | tuple) or not all(isinstance(x, list | tuple) for x in result):
        raise ShapeError("the result must be a list of pairs, in order.")
    return list(map(tuple, result))
