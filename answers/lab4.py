"""Lab 4: comparison."""

from collections import Counter
from functools import partial
from math import isclose
from random import Random
from string import ascii_lowercase
from timeit import repeat

import comparison
from answers.common import TemplateValues, check_claim, format_table, get_true_matches, link_bundled
from answers.figures import Chart, Panel
from linklab.core.types import Comparator

COMPARATORS: dict[str, Comparator] = {
    "Jaccard": comparison.jaccard_comp,
    "Dice": comparison.dice_comp,
    "Jaro-Winkler": comparison.jaro_winkler_comp,
    "Bag": comparison.bag_dist_sim_comp,
    "Edit": comparison.edit_dist_sim_comp,
}
ATTRIBUTES = "first_name", "last_name", "street_address", "birth_date", "phone"
LENGTHS = 5, 10, 20, 40, 80, 160
HARD_CASES = [
    ("A nickname", "margaret", "peggy"),
    ("A new surname", "nguyen", "walsh"),
    ("A missing value", "mira", ""),
    ("Two people, one letter apart", "daniel", "daniela"),
]


def format_jaro_steps(val1: str, val2: str) -> str:
    """Return the working for one pair, as an item of a list."""
    window = max(len(val1), len(val2)) // 2 - 1
    partner: dict[int, int] = {}
    for index, char in enumerate(val1):
        near = [n for n, other in enumerate(val2) if other == char and abs(n - index) <= window]
        if free := [n for n in near if n not in partner.values()]:
            partner[index] = free[0]
    common1 = "".join(val1[index] for index in partner)
    common2 = "".join(val2[index] for index in sorted(partner.values()))
    c, t = len(partner), sum(map(str.__ne__, common1, common2)) / 2
    jaro, winkler = comparison.jaro_comp(val1, val2), comparison.jaro_winkler_comp(val1, val2)
    check_claim(
        isclose(jaro, (c / len(val1) + c / len(val2) + (c - t) / c) / 3), "the steps give Jaro"
    )
    prefix = max(length for length in range(5) if val1[:length] == val2[:length])
    return (
        f"- **{val1}, {val2}.** Within {window} positions, the matched characters are `{common1}` "
        f"and `{common2}`, so c = {c} and t = {t:g}.\n"
        f"  Jaro = ({c}/{len(val1)} + {c}/{len(val2)} + {c - t:g}/{c}) / 3 = **{jaro:.5f}**. "
        f"Winkler = {jaro:.5f} + 0.1 × {prefix} × {1 - jaro:.5f} = **{winkler:.5f}**."
    )


def count_bigrams(val: str) -> Counter[str]:
    """Count each bigram."""
    return Counter(val[start : start + 2] for start in range(len(val) - 1))


def measure_sensitivity(attribute: str) -> dict[str, float]:
    """Return each comparator's true positive rate on corrupted values, at 1% false positives."""
    run = link_bundled("very-dirty")
    column = run.recA_dict.column(attribute)
    both = [
        (run.recA_dict[a][column], run.recB_dict[b][column])
        for a, b in sorted(get_true_matches(run))
    ]
    both = [(a, b) for a, b in both if a and b]
    corrupted = [(a, b) for a, b in both if a != b]
    unrelated = [(a, both[n - shift][1]) for n, (a, _) in enumerate(both) for shift in (1, 2)]
    proportions = {}
    for name, function in COMPARATORS.items():
        cutoff = sorted(function(*pair) for pair in unrelated)[len(unrelated) * 99 // 100]
        proportions[name] = sum(function(*pair) > cutoff + 1e-9 for pair in corrupted) / len(
            corrupted
        )
    return proportions


def chart_speed() -> Chart:
    """Plot each comparator's time against the length of two random values."""
    rng = Random(0)
    values = {n: ["".join(rng.choices(ascii_lowercase, k=n)) for _ in "ab"] for n in LENGTHS}
    series = {
        name: [(n, 1e6 * min(repeat(partial(f, *values[n]), repeat=7, number=1))) for n in LENGTHS]
        for name, f in {"Jaro": comparison.jaro_comp, **COMPARATORS}.items()
    }
    panel = Panel("Characters in each value", "Microseconds", series, log_axes="xy")
    return Chart("lab4-speed", "The time of one comparison", [panel], is_timing=True)


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    pairs = [("jones", "johnson"), ("michelle", "michael"), ("shackleford", "shackelford")]
    bag, other = count_bigrams("barnard"), count_bigrams("barnaby")
    proportions = {attribute: measure_sensitivity(attribute) for attribute in ATTRIBUTES}
    hard_scores = {case: [f(*case[1:]) for f in COMPARATORS.values()] for case in HARD_CASES}

    check_claim(
        all(row["Jaccard"] == row["Dice"] for row in proportions.values()), "Jaccard ranks as Dice"
    )
    for row in (proportions["first_name"], proportions["last_name"]):
        check_claim(row["Jaro-Winkler"] == max(row.values()), "Jaro-Winkler is best on names")
    for row in (proportions["street_address"], proportions["phone"]):
        check_claim(max(row.values()) - min(row.values()) < 0.05, "the choice hardly matters there")
    dates = proportions["birth_date"]
    check_claim(
        max(dates["Edit"], dates["Bag"]) < dates["Dice"] - 0.1, "edit and bag fail on dates"
    )
    *same_person, different = hard_scores.values()
    check_claim(max(map(max, same_person)) < min(different), "the different people score highest")
    return {
        "jaro": "\n".join(format_jaro_steps(*pair) for pair in pairs),
        "bigrams": " ".join(map("".join, zip("barnard", "arnard", strict=False))),
        "chart": chart_speed(),
        "bag_size": bag.total(),
        "set_size": len(bag),
        "other": [" ".join(other), other.total()],
        "shared": [" ".join(bag & other), (bag & other).total()],
        "dice_set": comparison.dice_comp("barnard", "barnaby"),
        "dice_bag": 2 * (bag & other).total() / (bag.total() + other.total()),
        "suits": format_table(
            " | ".join(["Attribute", *COMPARATORS]),
            (
                [f"`{name}`", *(f"{s:.0%}" for s in row.values())]
                for name, row in proportions.items()
            ),
        ),
        "hard": format_table(
            " | ".join(["Case", "A", "B", *COMPARATORS]),
            ([*case, *hard_scores[case]] for case in hard_scores),
        ),
    }
