"""The `linklab generate` command."""

import csv
from collections import defaultdict
from pathlib import Path

from linklab.cli.options import Parser
from linklab.generate import MAX_RECORDS, write_inventors, write_lists, write_people
from linklab.generate.corruption import CORRUPTION_LEVELS

WRITERS = {"people": write_people, "inventors": write_inventors, "lists": write_lists}


def format_overlap(truth_file: Path) -> str:
    """Return a table of the number of entities that each two lists share."""
    entities = defaultdict(set)
    with truth_file.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            entities[row["file"]].add(row["entity_id"])
    lines = [" " + "".join(f"{label:>11}" for label in entities)]
    for label, members in entities.items():
        lines.append(label + "".join(f"{len(members & other):11,}" for other in entities.values()))
    total = len(set().union(*entities.values()))
    return "\n".join([f"Entities in both lists, of {total:,} in all:", *lines])


def main(argv: list[str]) -> None:
    """Write the data set that the options describe, and print the names of its files."""
    parser = Parser(
        prog="linklab generate",
        description="Write synthetic records and their truth. One seed gives the same bytes.",
    )
    add, default = parser.add_argument, "default: %(default)s"
    add("--kind", choices=WRITERS, default="people", help=f"two files, one or six; {default}")
    records_help = "per file (default: 1,000), or in all six lists (default: 200,000)"
    add("--records", type=int, metavar="N", help=f"{records_help}; up to {MAX_RECORDS:,}")
    add("--dirt", choices=CORRUPTION_LEVELS, default="little-dirty", help=default)
    add("--seed", type=int, default=1, metavar="S", help=f"any integer; {default}")
    add("--out", default="generated", metavar="DIR", help=f"the output directory; {default}")
    options = parser.parse_args(argv)
    if options.records is None:
        options.records = 200_000 if options.kind == "lists" else 1000
    paths = WRITERS[options.kind](options.out, options.records, options.dirt, options.seed)
    for path in paths:
        print("Wrote", path)
    if options.kind == "lists":
        print(format_overlap(paths[-1]))
