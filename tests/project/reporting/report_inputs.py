"""Small inputs whose reports can be worked out by hand."""

import comparison
from linklab.generate import write_people
from recordLinkage import STEPS, MySettings

NAME = "<b>o'neil</b>"
SCRIPT = '</script><img src="x.png" onerror="document.title=1">$\\x$ & 李'


def make_records(*rows):
    return [dict(zip(["id", "first", "last"], row, strict=True)) for row in rows]


# Scores: a1-b1 1, a4-b1 0.8125 (false), a3-b3 0.25. Blocking loses a2-b2.
BASE = {
    "file_a": make_records(
        ("a1", "mira", NAME), ("a2", "oren", SCRIPT), ("a3", "nina", "ng"), ("<i>a4", "mina", NAME)
    ),
    "file_b": make_records(("b1", "mira", NAME), ("b2", "oren", "smyth"), ("b3", "tom", "ng")),
    "truth": [("a1", "b1"), ("a2", "b2"), ("a3", "b3")],
    "blocking": "simple:last",
    "comparisons": [(comparison.edit_dist_sim_comp, "first"), (comparison.exact_comp, "last")],
    "weights": [3, 1],
}


def link_base(**changes):
    return STEPS.run(MySettings().with_defaults(**BASE).changed(**changes))


def generate_people(directory, record_count=150):
    write_people(directory, record_count, "very-dirty", 3)
    parts = ("A", "B", "true-matches")
    files = (directory / f"very-dirty-{part}-{record_count}.csv" for part in parts)
    return dict(zip(("file_a", "file_b", "truth"), files, strict=True))
