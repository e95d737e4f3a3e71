"""`linklab score`: measure a file of links against the truth, or a whole class's files."""

import json
from pathlib import Path
from typing import Any

from linklab.cli.options import Parser
from linklab.cli.solution import import_solution_module
from linklab.core.pairs import order_pairs
from linklab.core.types import Pair
from linklab.errors import UserError
from linklab.grading.judge import escape_unprintable
from linklab.io.outputs import OutputKind, check_outputs, write_csv
from linklab.io.truth import Truth, read_pairs, read_truth_alone
from linklab.tutor.archives import is_ignored, list_path
from linklab.tutor.assign import normalize_id

COUNTS = "links", "tp", "fp", "fn"
MEASURES = "precision", "recall", "fmeasure"
SCORES_FILE = OutputKind.from_header("a table of scores", "student,links,tp,fp,fn,.*note")
MAX_SWAPPED_PROPORTION = 0.05  # of the true links; by chance, where the files share ids


def score_links(file: Path, truth: Truth, encoding: str | None = None) -> dict[str, Any]:
    """Return the counts and measures of a file of links, and a warning as `note`."""
    links = read_pairs(file, encoding=encoding)
    links = order_pairs(links) if truth.one_file else links
    labelled = set(filter(truth.is_labelled, links))
    tp = len(labelled & truth.matches)
    matrix = [tp, len(labelled) - tp, len(truth.matches) - tp, 0]
    evaluation = import_solution_module("evaluation")
    result: dict[str, Any] = dict(zip(COUNTS, [len(links), *matrix], strict=False))
    result |= {name: round(getattr(evaluation, name)(matrix), 6) for name in MEASURES}
    return result | {"note": _find_warning(file, links, truth, tp)}


def _find_warning(file: Path, links: set[Pair], truth: Truth, tp: int) -> str:
    swapped = sum((b, a) in truth.matches for a, b in links - truth.matches)
    if swapped > MAX_SWAPPED_PROPORTION * tp:
        raise UserError(
            f"{file}: {swapped:,} of {len(links):,} links are true with their columns swapped. "
            "Put the id from file A first; or, if the ids are from one file, add --one-file."
        )
    if swapped:
        return f"Links counted as wrong, but true with their columns swapped: {swapped:,}."
    if links and not tp:
        return "No link is true. Check that the links and the truth come from the same files."
    if 2 * tp < len(links) and 2 * tp < len(truth.matches) and truth.entities is None:
        return "Most links are wrong and most matches are missed. Are these the right files?"
    return ""


def find_link_files(directory: Path) -> dict[str, list[Path]]:
    """Return each student's files: NAME.csv, or in a directory NAME links.csv or every CSV."""
    found: dict[str, list[Path]] = {}
    for path in sorted(directory.iterdir()):
        if path.is_dir() and not is_ignored(path.name):
            inside = [path / entry.path for entry in list_path(path)]
            files = [file for file in inside if file.suffix.lower() == ".csv"]
            files = [file for file in files if file.name.lower() == "links.csv"] or files
            found.setdefault(normalize_id(path.name).casefold(), []).extend(sorted(files))
        elif not is_ignored(path.name):
            name = Path(path.name.removesuffix(".gz")).stem
            found.setdefault(normalize_id(name).casefold(), []).append(path)
    return found


def score_class(
    directory: Path, truth_directory: Path, encoding: str | None
) -> dict[str, dict[str, Any]]:
    """Score each student who has a truth file. A bad file gets a note in place of its scores."""
    files, rows = find_link_files(directory), {}
    for truth_file in sorted(truth_directory.glob("*.csv")):
        student_files = files.pop(normalize_id(truth_file.stem).casefold(), [])
        truth = read_truth_alone(truth_file, False)
        try:
            if len(student_files) != 1:
                names = ", ".join(file.name for file in student_files)
                raise UserError(
                    f"Several files: {names}. Keep one." if student_files else "No file."
                )
            rows[truth_file.stem] = score_links(student_files[0], truth, encoding)
        except UserError as error:
            rows[truth_file.stem] = {"note": str(error)}
    if not rows:
        raise UserError(
            f"{truth_directory} holds no truth. Name the directory truth/ from linklab assign."
        )
    return rows | {name: {"note": "No truth file has this name."} for name in files}


def main(argv: list[str]) -> None:
    """Score one file, or a directory of them, and print the result."""
    parser = Parser("linklab score", description="Measure links against the truth.")
    add = parser.add_argument
    add("links", type=Path, metavar="LINKS.csv", help="or a directory with a file for each student")
    add("truth", type=Path, metavar="TRUTH.csv", help="or the directory truth/ from linklab assign")
    add("--one-file", action="store_true", help="the links deduplicate, so their order is free")
    add("--out", type=Path, metavar="FILE", help="also write the scores as CSV")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add("--encoding", metavar="NAME", help="of the files, such as cp1252; default: UTF-8")
    options = parser.parse_args(argv)
    check_outputs(
        [(options.out, SCORES_FILE)] if options.out else [], [options.links, options.truth]
    )

    is_class = options.links.is_dir() and options.truth.is_dir()
    if is_class and options.one_file:
        raise UserError("--one-file does not apply to a class: each student links two files.")
    if is_class:
        rows = score_class(options.links, options.truth, options.encoding)
    else:
        truth = read_truth_alone(options.truth, options.one_file, encoding=options.encoding)
        if options.one_file and not truth.one_file:
            raise UserError(f"--one-file does not apply: {options.truth} names two files.")
        rows = {options.links.stem: score_links(options.links, truth, options.encoding)}
    if options.out:
        header = [*COUNTS, *MEASURES, "note"]
        lines = ([escape_unprintable(name), *map(row.get, header)] for name, row in rows.items())
        write_csv(options.out, [["student", *header], *lines])

    if options.json:
        print(json.dumps(rows if is_class else rows[options.links.stem], indent=2))
        return
    for name, row in rows.items():
        parts = [f"{name:20}"] * is_class
        if "tp" in row:
            parts += ["TP {tp:,}  FP {fp:,}  FN {fn:,}".format(**row)]
            parts += [
                "precision {precision:.6f}  recall {recall:.6f}  F {fmeasure:.6f}".format(**row)
            ]
        print(escape_unprintable("  ".join([*parts, row["note"]]).rstrip()))
