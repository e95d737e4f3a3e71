"""Count the errors of --auto when file B is saved in other ways.

python benchmarks/file_variations.py [A.csv B.csv TRUTH.csv] [--only NAME ...]

The files need the columns of those in datasets/, whose very-dirty 1,000 are the default.
"""

import csv
import random
import re
from argparse import ArgumentParser
from collections.abc import Callable
from datetime import date
from pathlib import Path

from timing import ROOT

from linklab import dates
from recordLinkage import link

type Row = dict[str, str]
type Rows = list[Row]

FRENCH = (
    "identifiant prénom deuxième nom sexe âge naissance rue commune cp région portable courriel"
)
STATES = {"NSW": "New South Wales", "VIC": "Victoria", "QLD": "Queensland", "TAS": "Tasmania"}
STATES |= {"SA": "South Australia", "WA": "Western Australia", "NT": "Northern Territory"}


def rename(rows: Rows, names: list[str]) -> Rows:
    """Give the columns other names."""
    return [dict(zip(names, row.values(), strict=True)) for row in rows]


def number_columns(rows: Rows, seed: int | None = None) -> Rows:
    """Name the columns col1, col2...; with a seed, shuffle all but the id first."""
    rec_id, *names = rows[0]
    if seed is not None:
        random.Random(seed).shuffle(names)
    return [{f"col{n}": row[name] for n, name in enumerate([rec_id, *names], 1)} for row in rows]


def join(rows: Rows, name: str, template: str) -> Rows:
    """Replace the columns that a template names with one."""
    parts = re.findall(r"{(\w+)}", template)
    return [
        {k: v for k, v in row.items() if k not in parts}
        | {name: template.format(**row).strip(" ,")}
        for row in rows
    ]


def rewrite(rows: Rows, name: str, function: Callable[[str], str]) -> Rows:
    """Change the values of a column."""
    return [row | {name: row[name] and function(row[name])} for row in rows]


def reformat_dates(rows: Rows, function: Callable[[date], object]) -> Rows:
    """Write the real dates in another way."""

    def convert(value: str) -> str:
        return str(function(date(*parts[::-1]))) if (parts := dates.parse(value)) else value

    return rewrite(rows, "birth_date", convert)


def add_noise(rows: Rows, seed: int, count: int, draw: Callable[[random.Random], object]) -> Rows:
    """Add columns that say nothing about identity."""
    rng = random.Random(seed)
    return [row | {f"extra_{n}": str(draw(rng)) for n in range(count)} for row in rows]


def swap_names(rows: Rows) -> Rows:
    """Swap given name and surname in every fifth row."""
    return [
        row if n % 5 else row | {"first_name": row["last_name"], "last_name": row["first_name"]}
        for n, row in enumerate(rows)
    ]


def make_variations(a: Rows, b: Rows) -> dict[str, tuple[Rows, Rows]]:
    """Return the two files under each variation."""
    full_name = join(b, "Full Name", "{first_name} {middle_name} {last_name}")
    variants = {
        "unchanged": b,
        "French column names": rename(b, FRENCH.split()),
        "numbered and shuffled columns": number_columns(b, 1),
        "Full Name": full_name,
        "Surname, Given": join(b, "Name", "{last_name}, {first_name}"),
        "Full Name and Address": join(full_name, "Address", "{street_address}, {suburb}"),
        "whole address": join(b, "street_address", "{street_address} {suburb} {state} {postcode}"),
        "N/A for missing": [{k: v or "N/A" for k, v in row.items()} for row in b],
        "NULL for missing": [{k: v or "NULL" for k, v in row.items()} for row in b],
        "ddmmyyyy": reformat_dates(b, lambda day: day.strftime("%d%m%Y")),
        "day counts": reformat_dates(b, lambda day: (day - dates.SERIAL_EPOCH).days),
        "year of birth": reformat_dates(b, lambda day: day.year),
        "sex as 1 and 2": rewrite(b, "gender", lambda v: {"m": "1", "f": "2"}.get(v, v)),
        "states in full": rewrite(b, "state", lambda v: STATES.get(v, v)),
        "international phones": rewrite(b, "phone", lambda v: "+61" + "".join(v.split())[1:]),
        "abbreviated streets": rewrite(b, "street_address", lambda v: v.replace("Street", "St.")),
        "accents": rewrite(b, "last_name", lambda v: v.replace("e", "é").replace("n", "ñ")),
        "initials": rewrite(b, "middle_name", lambda v: v[0] + "."),
        "swapped names": swap_names(b),
    }
    ratings, amounts = (lambda r: r.randint(1, 5)), (lambda r: round(r.lognormvariate(5, 1), 2))
    return {name: (a, rows) for name, rows in variants.items()} | {
        "both files numbered": (number_columns(a, 2), number_columns(b, 3)),
        "15 amounts": (add_noise(a, 1, 15, amounts), add_noise(b, 2, 15, amounts)),
        "40 ratings": (add_noise(a, 1, 40, ratings), add_noise(b, 2, 40, ratings)),
    }


def read_rows(path: Path) -> Rows:
    """Read a CSV file."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def main() -> None:
    """Print a row for each variation."""
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    bundled = [ROOT / f"datasets/very-dirty-{part}-1000.csv" for part in ("A", "B", "true-matches")]
    parser.add_argument("files", nargs="*", type=Path, default=bundled)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    options = parser.parse_args()
    file_a, file_b, truth_file = options.files
    print("| Variation | Errors | With B first | Same scores |\n|---|---|---|---|")
    for name, (a, b) in make_variations(read_rows(file_a), read_rows(file_b)).items():
        if options.only and name not in options.only:
            continue
        forward = link(file_a=a, file_b=b, truth=truth_file, auto=True)
        backward = link(file_a=b, file_b=a, auto=True)
        truth = forward.truth.matches if forward.truth else set()
        scores = {pair[::-1]: round(score, 6) for pair, score in backward.link_scores.items()}
        is_same = scores == {pair: round(s, 6) for pair, s in forward.link_scores.items()}
        errors = len(truth ^ set(forward.links)), len(truth ^ scores.keys())
        print(f"| {name} | {errors[0]} | {errors[1]} | {'yes' if is_same else 'no'} |", flush=True)


if __name__ == "__main__":
    main()
