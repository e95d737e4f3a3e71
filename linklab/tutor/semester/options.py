"""The options of `linklab grade`. An output directory remembers those of its last run."""

import hashlib
from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from linklab.cli.options import Parser
from linklab.errors import UserError
from linklab.grading.scheme import Scheme
from linklab.tutor import course
from linklab.tutor.semester.adjustments import Adjustments, read_adjustments
from linklab.tutor.semester.roster import Roster, parse_roster
from linklab.tutor.semester.store import Store, read_bytes

DEFAULT_SEED = "0"
TASK_OPTIONS = {"labs", "core"}
FILE_OPTIONS = {"marks", "roster", "adjustments"}
REMEMBERED = sorted({"seed", "roster_column"} | TASK_OPTIONS | FILE_OPTIONS)


@dataclass(frozen=True)
class Rules:
    """What decides the marks, apart from the submissions."""

    scheme: Scheme
    seed: str
    adjustments: Adjustments

    def compute_digest(self) -> str:
        """Return a hash of what must be the same for every student of a gradebook."""
        rules = self.seed, self.scheme.tasks, self.scheme.basics_weight, self.scheme.assignment
        return hashlib.sha256(ascii(rules).encode()).hexdigest()


def parse_arguments(argv: list[str]) -> Namespace:
    """Parse the command line. An option that the directory can remember is None if absent."""
    parser = Parser(
        "linklab grade",
        description="Mark students' code. It runs with your permissions: this is not a sandbox. "
        "DIR remembers the seed, the tasks, the roster and the adjustments for later runs.",
    )
    add = parser.add_argument
    add(
        "downloads",
        nargs="*",
        metavar="DOWNLOAD",
        help="a Canvas or Moodle download, or a directory or zip for each student: class/*",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="for the gradebook and the pages")
    course.add_marking_options(parser)
    add("--roster", type=Path, metavar="EXPORT.csv", help="a Canvas or Moodle export to fill in")
    add("--roster-column", metavar="NAME", help="the export's assignment, if it has several")
    add("--adjustments", type=Path, metavar="FILE", help="written marks, overrides and lateness")
    add("--replace", action="store_true", help="let changed submissions replace earlier marks")
    add("--no-cache", action="store_true", help="mark unchanged submissions again too")
    add("--jobs", type=int, metavar="N", help="submissions to mark at once; default: one a core")
    parser.set_defaults(seed=None, marks=None)
    arguments = parser.parse_intermixed_args(argv)
    for name in "seed", "labs", "core", "marks", "replace", "no_cache", "jobs":
        if vars(arguments)[name] not in (None, False) and not arguments.downloads:
            parser.error(f"--{name.replace('_', '-')} has no effect without a DOWNLOAD to mark")
    return arguments


class RememberedOptions:
    """The command line's options, over those of the directory's last run."""

    def __init__(self, arguments: Namespace, store: Store) -> None:
        given = {name: vars(arguments)[name] for name in REMEMBERED}
        given = {name: value for name, value in given.items() if value not in (None, False)}
        # --labs and --core select the tasks together, so either one replaces both.
        replaced = {*given, *(TASK_OPTIONS if given.keys() & TASK_OPTIONS else ())}
        self.reused = {name: store.options[name] for name in store.options if name not in replaced}
        self.store, self.values = store, self.reused | given
        self.paths = {n: store.directory / self.reused[n] for n in FILE_OPTIONS if n in self.reused}
        self.copies: dict[str, bytes] = {}
        for name in given.keys() & FILE_OPTIONS:
            path = self.paths[name] = Path(given[name])
            self.values[name] = name + path.suffix
            self.copies[name + path.suffix] = read_bytes(path)

    def save(self) -> None:
        """Remember the options for the next run, with a copy of each file that they name."""
        self.store.save_options(self.values, self.copies)

    def load_roster(self) -> Roster | None:
        """Read the roster, if there is one."""
        if path := self.paths.get("roster"):
            return parse_roster(read_bytes(path), path, self.values.get("roster_column"))
        if "roster_column" in self.values:
            raise UserError("--roster-column has no effect without --roster.")
        return None

    def load_rules(self, kept_tasks: list[str], messages: list[str]) -> Rules:
        """Read the scheme and the adjustments.

        `kept_tasks` are the gradebook's tasks if it has rows that this run does not mark. They
        limit the bundled scheme, so a gradebook of an earlier version needs no options and gains
        no task, unless the options select other labs.
        """
        labs, core = self.values.get("labs"), self.values.get("core", False)
        marks_file = self.paths.get("marks", course.TESTS / "marks.toml")
        scheme = course.select_scheme(Namespace(marks=marks_file, labs=labs, core=core))
        if "marks" not in self.paths and kept_tasks and scheme.tasks.keys() > set(kept_tasks):
            tasks = {name: task for name, task in scheme.tasks.items() if name in kept_tasks}
            if not labs or set(labs) == {task.lab for task in tasks.values()}:
                scheme = replace(scheme, tasks=tasks)
                messages.append(f"Marked only the {len(tasks)} tasks that the gradebook has.")
        path = self.paths.get("adjustments")
        adjustments = read_adjustments(path, scheme) if path else Adjustments()
        return Rules(scheme, self.values.get("seed", DEFAULT_SEED), adjustments)
