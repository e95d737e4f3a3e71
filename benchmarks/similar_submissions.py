"""Measure false alarms and missed copies: python benchmarks/similar_submissions.py

The class is the model-written solutions of tests/project and linklab's own. Each in turn is
copied, with its variables and helpers renamed, its functions reordered and prints added. In the
large class, each of 300 students takes each task from one of those solutions at random, so
many share whole functions by chance.
"""

import sys
from importlib import import_module
from pathlib import Path
from random import Random

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests" / "project")]

from linklab.tutor import course  # noqa: E402
from linklab.tutor.semester.similarity import (  # noqa: E402
    Excerpt,
    extract_excerpts,
    find_similar_pairs,
    list_skeleton_excerpts,
    select_task_files,
)

classes = import_module("semester.classes")
SELECTIONS = [3], [4], [5], [6], [3, 4, 5, 6]
LARGE_CLASS_SIZE = 300


def measure_labs(labs: list[int]) -> str:
    """Return the table's row for the core tasks of `labs`."""
    scheme = course.read_course_scheme(course.TESTS / "marks.toml").select_tasks(labs, True)
    task_files = select_task_files(scheme)
    skeleton = list_skeleton_excerpts()

    def extract(source: str) -> list[Excerpt]:
        return extract_excerpts(dict.fromkeys(task_files.values(), source.encode()), task_files)

    submissions = {name: extract(source) for name, source in classes.STYLES.items()}
    solution = {path.name: path.read_bytes() for path in course.list_flat_modules()}
    submissions["solution"] = extract_excerpts(solution, task_files)
    pairs = find_similar_pairs(submissions, skeleton)
    false_alarms = [pair.keys for pair in pairs if pair.is_flagged]
    found_count = group_count = 0
    for name, source in classes.STYLES.items():
        copy = extract(classes.disguise_source(source, task_files))
        ranked = find_similar_pairs(submissions | {"copy": copy}, skeleton)
        found_count += any(pair.is_flagged and pair.keys == (name, "copy") for pair in ranked)
        group = dict.fromkeys(["copy", "second", "third", "fourth"], copy)
        ranked = find_similar_pairs(submissions | group, skeleton)
        group_count += any(pair.is_flagged and pair.keys == (name, "copy") for pair in ranked)
    versions = [
        [extract_excerpts({file: s.encode()}, {task: file}) for s in classes.STYLES.values()]
        for task, file in task_files.items()
    ]
    random = Random(0)
    large_class = {
        str(number): [excerpt for choices in versions for excerpt in random.choice(choices)]
        for number in range(LARGE_CLASS_SIZE)
    }
    large_count = sum(pair.is_flagged for pair in find_similar_pairs(large_class, skeleton))
    pair_count, copy_count = len(submissions) * (len(submissions) - 1) // 2, len(classes.STYLES)
    cells = [
        ", ".join(map(str, labs)),
        f"{len(false_alarms)} of {pair_count} {false_alarms or ''}".strip(),
        f"{large_count:,} of {LARGE_CLASS_SIZE * (LARGE_CLASS_SIZE - 1) // 2:,}",
        f"{found_count} of {copy_count}",
        f"{group_count} of {copy_count}",
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| Labs | False alarms | In the large class | Copies found | Groups of five found |")
    print("|---|---|---|---|---|")
    for selection in SELECTIONS:
        print(measure_labs(selection))
