"""The driver's flags. Each one overrides the setting of the same name."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, HelpFormatter
from functools import partial
from typing import Any, NoReturn

from linklab.errors import UserError
from linklab.settings import CHOICES


class Parser(ArgumentParser):
    """A parser that reports a bad option as a user's mistake."""

    def error(self, message: str) -> NoReturn:
        """Raise the error, where argparse would print its usage and exit."""
        raise UserError(f"{message}. See: {self.prog} --help")


def parse_numbers(text: str) -> list[float]:
    """Read a list such as 2,1,2."""
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"give numbers with commas between, not {text!r}") from None


def parse_weights(text: str) -> Any:
    """Read a list of numbers, or log2."""
    return text if text == "log2" else parse_numbers(text)


def parse_per_file(text: str) -> Any:
    """Read one value for all the files, or a list with one for each. Empty is the default."""
    return [value.strip() or None for value in text.split(",")] if "," in text else text


def build_driver_parser(prog: str | None = None) -> Parser:
    """Return the parser. It leaves out the flags that were not given."""
    parser = Parser(
        prog,
        usage="%(prog)s [FILE ...] [options]",
        description="Link files, or deduplicate one. With none, use the settings' files.",
        argument_default=SUPPRESS,
        formatter_class=partial(HelpFormatter, width=80),  # finding the width imports shutil
    )
    parser.add_argument("files", nargs="*", metavar="FILE", help="known as A, B, C... in order")

    add = parser.add_argument_group("input").add_argument
    add("--truth", metavar="T.csv", help="true matches, or each record's entity_id")
    add("--labels", metavar="L.csv", help="pairs known to match or not; they always hold")
    per_file: dict[str, Any] = {"type": parse_per_file, "metavar": "NAME[,...]"}
    add("--id-column", **per_file, help="default: rec_id or id, else the first")
    add("--encoding", **per_file, help="such as cp1252, or one for each file; default: UTF-8")
    add("--sheet", **per_file, help="of a workbook, or one for each; default: the first")
    add("--schema", metavar="S.json", help="types and columns that override what is inferred")
    add("--load-model", metavar="M.json", help="link by a saved model, with no fitting")
    add("--previous", metavar="C.csv", help="keep the cluster ids of an earlier run")

    add = parser.add_argument_group("constraints").add_argument
    add("--no-duplicates", metavar="A,B,...", help="or all: files with one record for each entity")
    add("--must-match", action="append", metavar="COLUMN[,...]", help="link if these are equal")
    add("--never-match", action="append", metavar="COLUMN", help="keep apart if this differs")

    add = parser.add_argument_group("method").add_argument
    names = {setting: ", ".join(choices) for setting, choices in CHOICES.items()}
    add("--auto", action="store_true", help="choose every method from the records")
    add("--blocking", metavar="METHOD[:COLUMN,...][+...]", help=names["blocking"])
    add("--window", type=int, metavar="N", help="keys in a sorted neighbourhood")
    add("--loose", type=float, metavar="X", help="minimum similarity in a canopy")
    add("--tight", type=float, metavar="X", help="minimum similarity to leave the canopy pool")
    add("--comparisons", metavar="LIST", help="exact, approx, fast, or a list of your own")
    add("--classifier", metavar="METHOD", help=names["classifier"])
    add("--threshold", type=float, metavar="X", help="minimum score of a match")
    add("--lower", type=float, metavar="X", help="minimum probability of a potential match")
    add("--weights", type=parse_weights, metavar="W,...", help="one for each comparison, or log2")
    add("--costs", type=parse_numbers, metavar="TN,FN,FP,TP", help="of each outcome")
    add("--by-entity", action="store_true", help="train and cross-validate by entity, not by pair")
    add("--clustering", metavar="METHOD", help=names["clustering"])
    add("--cut", type=float, metavar="X", help="maximum 1 - score at which clusters merge")
    add("--seed", type=int, metavar="N", help="of everything random")
    add("--jobs", type=int, metavar="N", help="cores to use; default: all")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    add = parser.add_argument_group("output").add_argument
    add("--output", metavar="links.csv", help="write the links")
    add("--clusters", metavar="clusters.csv", help="write each record's cluster")
    add("--review", metavar="review.csv", help="write the potential matches, side by side")
    add("--merged", metavar="merged.csv", help="write one row for each entity")
    strategies = "frequent, complete, latest:COLUMN or file:LABEL"
    add("--merge-by", action="append", metavar="[FIELD=]STRATEGY", help=strategies)
    add("--save-model", metavar="M.json", help="write the method and its parameters")
    add("--json", action="store_true", help="print one JSON object and nothing else")

    add = parser.add_argument_group("experiments").add_argument
    add("--report", metavar="report.html", help="write a page that explains the run")
    add("--figures", metavar="DIR", help="write that page's figures as PNG")
    add("--explain", nargs=2, action="append", metavar=("ID_A", "ID_B"), help="follow one pair")
    add("--profile", action="store_true", help="describe the attributes and possible blocking keys")
    add(
        "--sweep",
        nargs="+",
        action="append",
        metavar=("SETTING", "VALUE"),
        help="try each value, as in --sweep threshold 0.5:0.9:0.1 --sweep blocking simple slk",
    )
    add("--table", metavar="sweep.csv", help="write the sweep's table")
    parser.formatter_class = HelpFormatter  # for --help, which fits the terminal
    return parser
