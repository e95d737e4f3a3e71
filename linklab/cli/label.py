"""The command `linklab label`."""

import sys
import threading
import webbrowser
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from linklab.cli.options import Parser, parse_per_file
from linklab.cli.solution import import_solution_module
from linklab.core.types import Pair
from linklab.io.outputs import OutputKind, check_outputs
from linklab.io.truth import read_truth
from linklab.review.session import LabellingSession
lazy from linklab.review.server import LabellingServer

# Any existing file passes here, because LabelFile then reads it and keeps every row.
LABELS = OutputKind("a labels file", b"")
OWN_OPTIONS = "budget", "oracle", "sample", "port", "no_browser"  # the others are settings


def parse_options(argv: list[str]) -> Namespace:
    """Return the checked options."""
    parser = Parser("linklab label", description="Label the pairs that teach --auto the most.")
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="one to deduplicate, or several to link")
    add("--labels", required=True, metavar="L.csv", help="the answers; an existing file is resumed")
    add("--budget", type=int, metavar="N", help="stop when L.csv holds N answers")
    add("--oracle", metavar="TRUTH.csv", help="answer from this truth file, with no page")
    add(
        "--sample",
        type=int,
        metavar="N",
        help="ask N random pairs, to estimate precision and recall",
    )
    add("--port", type=int, metavar="N", help="of the page; default: any free port")
    add("--no-browser", action="store_true", help="only print the address of the page")
    per_file: dict[str, Any] = {"type": parse_per_file, "metavar": "NAME[,...]"}
    add("--id-column", **per_file, help="default: rec_id or id, else the first")
    add("--encoding", **per_file, help="such as cp1252, or one for each file; default: UTF-8")
    add("--sheet", **per_file, help="of a workbook, or one for each; default: the first")
    add("--schema", metavar="S.json", help="types and columns that override what is inferred")
    add("--seed", type=int, default=0, metavar="N", help="of everything random")
    add("--jobs", type=int, metavar="N", help="cores to use; default: all")
    options = parser.parse_args(argv)
    for name in "budget", "sample":
        if (value := getattr(options, name)) is not None and value < 1:
            parser.error(f"--{name} must be 1 or more; got {value}")
    if options.budget and options.sample:
        parser.error("--budget and --sample exclude each other: label first, and then sample")
    if options.oracle and not (options.budget or options.sample):
        parser.error("--oracle needs --budget N or --sample N")
    if options.oracle and (options.port is not None or options.no_browser):
        parser.error("--port and --no-browser have no effect with --oracle, which opens no page")
    if Path(options.labels).suffix.lower() in (".gz", ".xlsx", ".xls", ".ods", ".parquet"):
        parser.error(f"--labels must name a plain CSV file; got {options.labels}")
    inputs = [*options.files, *filter(None, [options.oracle])]
    check_outputs([(options.labels, LABELS)], inputs)
    return options


def open_session(options: Namespace) -> LabellingSession:
    """Load and link the files, with any labels that exist."""
    driver = import_solution_module("recordLinkage")
    given = {name: value for name, value in vars(options).items() if value is not None}
    given = {name: value for name, value in given.items() if name not in OWN_OPTIONS}
    settings = driver.MySettings().changed(**given, auto=True)
    return LabellingSession(driver.STEPS, settings, options.budget, options.sample or 0)


def answer_from_truth(session: LabellingSession, file_name: str) -> None:
    """Let a truth file answer the pairs that the session asks. The session sees no other pair."""
    encoding = session.settings.shared_encoding
    truth = read_truth(file_name, session.rec_a, session.rec_b, encoding=encoding)
    for warning in truth.warnings:
        print(f"Warning: {warning}")

    def look_up(pair: Pair) -> bool | None:
        return pair in truth.matches if truth.is_labelled(pair) else None

    session.consult_oracle(look_up)


def main(argv: list[str]) -> None:
    """Ask until the budget is spent or the user stops, and say what was saved."""
    options = parse_options(argv)
    if options.oracle:
        session = open_session(options)
        answer_from_truth(session, options.oracle)
    else:
        with LabellingServer(options.port or 0) as server:
            session = open_session(options)
            # A request waits this long for the refitting thread at each of its system calls.
            sys.setswitchinterval(0.0005)
            with suppress(KeyboardInterrupt):
                print(
                    f"Label at {server.url}\nEach answer is saved at once. Ctrl-C stops.",
                    flush=True,
                )
                if not options.no_browser and sys.stdout.isatty():
                    threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
                server.serve_session(session)
    progress = session.get_progress()
    print(
        f"{options.labels} holds {progress.match_count:,} matches, {progress.non_match_count:,} "
        f"non-matches and {progress.unsure_count:,} unsure. "
        f"Link with: --auto --labels {options.labels}"
    )
