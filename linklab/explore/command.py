"""The driver's flags --sweep, --profile and --explain."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from linklab.cli import printing
from linklab.errors import UserError
from linklab.explore import grids
from linklab.explore.explanations import Explainer, find_pair
from linklab.explore.profiles import run_profile
from linklab.explore.reruns import Rerunner
from linklab.explore.sweeps import run_sweep
from linklab.io.outputs import OutputKind, check_outputs
from linklab.pipeline import Pipeline, StepCall
from linklab.settings import READ_BY, Settings

SWEEP_TABLE = OutputKind.from_header("a sweep's table", ".+,best,note")
CONSTRAINT_NAMES = {"labels", "must_match", "never_match", "no_duplicates"}

type Flags = dict[str, Any]


def run_command(settings: Settings, steps: Pipeline, flags: Flags, quiet: bool) -> Any:
    """Run the experiment that the flags select, and print it unless `quiet`. Return plain data."""
    if "table" in flags and "sweep" not in flags:
        raise UserError("--table saves a sweep's table. Add --sweep, or use --output for links.")
    for name, run_experiment in (("sweep", _run_sweep), ("profile", _run_profile)):
        if name in flags:
            _reject_flags(
                flags, f"--{name}", {"profile", "explain", "previous", *READ_BY["save"]} - {name}
            )
            return run_experiment(settings, Rerunner(steps), dict(flags), quiet)
    return _run_explain(settings, steps, dict(flags), quiet)


def _reject_flags(flags: Flags, command: str, ineffective_names: set[str]) -> None:
    if names := ineffective_names & flags.keys():
        flag = min(names).replace("_", "-")
        raise UserError(f"--{flag} has no effect with {command}. Leave it out, or run it apart.")


def _run_sweep(settings: Settings, rerunner: Rerunner, flags: Flags, quiet: bool) -> Any:
    grid = grids.normalize_grid(settings, grids.parse_sweep_flags(flags.pop("sweep")))
    file_name = flags.pop("table", None)
    for name in grid:
        _reject_flags(flags, f"--sweep {name}", {"truth", "labels"} if name == "data" else {name})
    settings = settings.changed(**flags)
    if file_name is not None:
        inputs = settings.inputs
        for data in grid.get("data", ()):
            with suppress(UserError):  # its rows report the error
                inputs += grids.apply_values(settings, {"data": data}).inputs
        check_outputs([(file_name, SWEEP_TABLE)], inputs)
    table = run_sweep(rerunner, settings, grid)
    if "links" in table.columns:  # otherwise every row was rejected, and says why
        unread = (flags.keys() | grid.keys()) - rerunner.settings_read - {"data", "jobs"}
        _reject_flags(
            {**grid, **flags}, "any row of this sweep", unread - (flags.keys() & {"seed"})
        )
    if file_name is not None:
        table.save(file_name)
    if not quiet:
        print(table)
    return {"sweep": table.rows, "notes": table.footnotes}


def _run_profile(settings: Settings, rerunner: Rerunner, flags: Flags, quiet: bool) -> Any:
    del flags["profile"]
    profile = run_profile(rerunner, settings.changed(**flags))
    unread = flags.keys() - rerunner.settings_read - {"seed", "jobs"}
    later_names = {name for stage in ("compare", "classify", "cluster") for name in READ_BY[stage]}
    _reject_flags(flags, "--profile", unread | later_names | CONSTRAINT_NAMES)
    if not quiet:
        print(profile)
    notes = profile.attributes.footnotes + profile.keys.footnotes
    return {"attributes": profile.attributes.rows, "keys": profile.keys.rows, "notes": notes}


def _run_explain(settings: Settings, steps: Pipeline, flags: Flags, quiet: bool) -> Any:
    id_pairs = flags.pop("explain")

    def check_ids(call: StepCall, run_call: Callable[[], Any]) -> Any:
        """Report a mistyped id as soon as the records are loaded."""
        if call.stage == "block" and {"recA_dict", "recB_dict"} <= call.arguments.keys():
            for ids in id_pairs:
                find_pair(call.arguments["recA_dict"], call.arguments["recB_dict"], *ids)
        return run_call()

    observers = [] if quiet else [printing.StepPrinter()]
    result = steps.run(settings.changed(**flags), check_ids, *observers)
    pairs = [find_pair(result.recA_dict, result.recB_dict, *ids) for ids in id_pairs]
    explanations = Explainer(result).explain_pairs(pairs)
    if not quiet:
        print(*(f"\n{explanation}" for explanation in explanations), sep="\n")
    summary = printing.summarize_result(result)
    return summary | {"explanations": [explanation.as_dict() for explanation in explanations]}
