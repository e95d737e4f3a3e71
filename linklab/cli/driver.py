"""Run the driver as a command: read the flags, print each step, and report mistakes plainly."""

import gc
import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

from linklab.cli import printing
from linklab.cli.options import build_driver_parser
from linklab.cli.terminal import report_user_errors
from linklab.core.memory import expect_to_exit_soon, leave_for_exit
from linklab.pipeline import Pipeline
from linklab.settings import Settings


def run_driver(
    settings: Settings, steps: Pipeline, argv: Sequence[str] | None = None, prog: str | None = None
) -> None:
    """Take the steps with the settings, as changed by the flags."""
    expect_to_exit_soon()
    with report_user_errors():
        flags = vars(build_driver_parser(prog).parse_intermixed_args(argv))
        if not flags.get("files", True):
            del flags["files"]
        if flags.pop("json", False):
            with redirect_stdout(sys.stderr):  # a student's own prints
                summary = _run_flags(settings, steps, flags, quiet=True)
            print(json.dumps(summary, indent=2))
        else:
            _run_flags(settings, steps, flags, quiet=False)
    gc.freeze()  # nothing is left to collect, so exit without searching


def _run_flags(settings: Settings, steps: Pipeline, flags: dict[str, Any], quiet: bool) -> Any:
    """Do what the flags ask. If `quiet`, print nothing and return the results as plain data."""
    if flags.keys() & {"sweep", "table", "profile", "explain"}:
        from linklab.explore.command import run_command

        return run_command(settings, steps, flags, quiet)
    result = steps.run(settings.changed(**flags), *([] if quiet else [printing.StepPrinter()]))
    leave_for_exit(result)
    return printing.summarize_result(result) if quiet else printing.print_overlap(result)
