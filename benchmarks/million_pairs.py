"""A million pairs with six comparators, as whole processes: linklab, DuckDB and a plain loop.

python benchmarks/million_pairs.py DATA [--repeats N]
"""

import json
from argparse import ArgumentParser
from pathlib import Path
from statistics import median

from timing import DRIVER, print_header, print_row, run_python, time_commands

import recordLinkage

# DuckDB's nearest measures. Its jaccard is on single characters, and it has no Dice or bag.
DUCKDB = """
import sys, duckdb
def both(measure, c):
    return f"CASE WHEN a.{c} IS NULL OR b.{c} IS NULL THEN 0 ELSE {measure}(a.{c}, b.{c}) END"
edit = "coalesce(1 - levenshtein(a.suburb, b.suburb) / greatest(len(a.suburb), len(b.suburb)), 0)"
print(duckdb.execute(f'''
    WITH a AS (SELECT lower(COLUMNS(*)) FROM read_csv(?, all_varchar = true)),
         b AS (SELECT lower(COLUMNS(*)) FROM read_csv(?, all_varchar = true))
    SELECT count(*) FROM a, b
    WHERE 2 * {both("jaccard", "first_name")} + {both("jaccard", "middle_name")}
        + 2 * {both("jaro_winkler_similarity", "last_name")}
        + 2 * {both("jaccard", "street_address")} + 2 * {edit}
        + coalesce(a.state = b.state, false)::int >= 7
''', sys.argv[1:]).fetchall())
"""

PLAIN_LOOP = """
import sys, comparison as c, loadDataset
A, B = (loadDataset.load_data_set(file, 0, [1, 2, 3, 7, 8, 10], True) for file in sys.argv[1:])
comparisons = [(c.jaccard_comp, 1), (c.dice_comp, 2), (c.jaro_winkler_comp, 3),
          (c.bag_dist_sim_comp, 7), (c.edit_dist_sim_comp, 8), (c.exact_comp, 10)]
sim_vec_dict = {}
for id_a, a in A.items():
    for id_b, b in B.items():
        sim_vec_dict[id_a, id_b] = [function(a[n], b[n]) for function, n in comparisons]
"""


def list_quick_commands(data: Path) -> dict[str, list[object]]:
    """Return the arguments of linklab's run, of DuckDB's, and of a run with little to do."""
    a, b, truth = (data / f"course/very-dirty-{n}-1000.csv" for n in ("A", "B", "true-matches"))
    arguments = [DRIVER, a, b, "--truth", truth, "--blocking", "none", "--json", "--comparisons"]
    return {
        "`--comparisons fast`": [*arguments, "fast"],
        "One DuckDB query": ["-c", DUCKDB, a, b],
        "The default run (3,008 pairs)": [DRIVER],
    }


def main() -> None:
    """Print the table, and the figures that are not of whole processes."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=9, help="of the quick ones")
    options = parser.parse_args()
    quick = list_quick_commands(options.data)
    *arguments, _ = quick["`--comparisons fast`"]
    _, a, b, *_ = arguments
    slow = {
        "`--comparisons approx`": [*arguments, "approx"],
        "A plain loop": ["-c", PLAIN_LOOP, a, b],
    }
    times = time_commands(quick, options.repeats) | time_commands(slow, 1)
    print_header("Process", "Seconds", "MB", "Times as long as `fast`")
    for name, time in times.items():
        ratio = time.seconds / times["`--comparisons fast`"].seconds
        print_row([name, f"{time.seconds:.2f}", f"{time.megabytes:.0f}", f"{ratio:.1f}"])

    steps = [json.loads(run_python([*arguments, "fast"]).output)["seconds"] for _ in range(3)]
    seconds = median(each["classify"] + each["evaluate"] for each in steps)
    pairs = recordLinkage.link(file_a=a, file_b=b, blocking="none", comparisons="fast").sim_vec_dict
    size = (pairs.matrix.nbytes + pairs.rows_a.nbytes + pairs.rows_b.nbytes) / len(pairs)
    print(f"\nClassifying and evaluating take {seconds:.3f} s. A pair takes {size:.0f} bytes.")


if __name__ == "__main__":
    main()
