"""The `linklab` command."""

import sys
from importlib import import_module
from pathlib import Path

from linklab import cli
from linklab.cli.solution import import_solution_module
from linklab.cli.terminal import report_user_errors
from linklab.errors import make_choice_error

# Each command's module has a main(argv).
COMMANDS = {
    "link": ("", "link two files, or deduplicate one"),
    "label": ("linklab.cli.label", "label the pairs that teach --auto the most"),
    "generate": ("linklab.generate.command", "write synthetic records and their truth"),
    "score": ("linklab.tutor.score", "measure a file of links against the truth"),
    "init": ("linklab.tutor.skeleton", "write a student's directory"),
    "grade": ("linklab.tutor.grade", "mark students' directories or zips"),
    "gradescope": ("linklab.tutor.gradescope", "build a Gradescope autograder"),
    "assign": ("linklab.tutor.assign", "write a personal data set for each student"),
}
if not (
    Path(__file__).parents[1] / "tutor"
).is_dir():  # a student's directory lacks the tutor's tools
    TUTORS = "linklab.tutor", "linklab.generate"
    COMMANDS = {name: row for name, row in COMMANDS.items() if not row[0].startswith(TUTORS)}


def main() -> None:
    """Run the command that the first argument names."""
    cli.prepare_process()
    name, *argv = sys.argv[1:] or ["--help"]
    with report_user_errors():
        if name in ("-h", "--help"):
            print("usage: linklab COMMAND [--help] ...\n")
            for each, (_, purpose) in COMMANDS.items():
                print(f"  {each:12}{purpose}")
        elif name == "link":
            solution = import_solution_module("recordLinkage")
            cli.run_driver(solution.MySettings(), solution.STEPS, argv, "linklab link")
        elif name in COMMANDS:
            import_module(COMMANDS[name][0]).main(argv)
        else:
            raise make_choice_error("command", name, COMMANDS)
