"""The whole processes that features.py times, from Python's start to its exit."""

from collections.abc import Callable, Iterator
from tempfile import mkdtemp

from features_data import BLOCKING, Case, Data
from timing import DRIVER, run_python
from toolkit_environment import SCRIPT, prepare_environment

from linklab.settings import CHOICES

LINKLAB = ("-m", "linklab")
COLUMNS = {  # of the blockers whose default key gives too many pairs, or that have none
    "simple": ":last_name,first_name",
    "phonetic": ":last_name,first_name",
    "canopy": ":last_name,first_name --loose 0.8",
    "keys": ":first_name,last_name,birth_date,street_address,suburb,phone",
    "nearest": ":street_address,suburb,last_name",
    "hybrid": ":first_name,last_name,birth_date,street_address,suburb,phone",
}


def make_process_call(*arguments: object) -> Callable[[], object]:
    """Return a call that runs Python with these arguments."""
    return lambda: run_python(arguments)


def list_input_arguments(data: Data) -> list[object]:
    """Return the arguments that name the people and their truth."""
    file_a, file_b, truth = data.people_files
    return [file_a, file_b, "--truth", truth, *(["--jobs", data.jobs] if data.jobs else [])]


def generate_method_cases(data: Data) -> Iterator[Case]:
    """Change one method at a time. `linklab link` differs only at startup: time it once."""
    base = [*list_input_arguments(data), "--blocking", BLOCKING, "--comparisons", "fast"]
    changes = [f"--blocking {name}{COLUMNS.get(name, '')}" for name in CHOICES["blocking"][1:]]
    changes += ["--comparisons exact", "--comparisons approx"]
    changes += [f"--classifier {name}" for name in CHOICES["classifier"] if name != "weighted"]
    for name in CHOICES["clustering"][1:]:
        changes.append(f"--clustering {name}")
    for change in changes:
        flags = [*base, *change.split()]
        installed = make_process_call(*LINKLAB, "link", *flags) if data.size <= 1000 else None
        yield Case(f"`{change}`", make_process_call(DRIVER, *flags), "", installed)


def generate_command_cases(data: Data) -> Iterator[Case]:
    """Run each command, and each of the driver's experiments."""
    base = [*list_input_arguments(data), "--blocking", BLOCKING, "--comparisons", "fast"]
    links, truth = data.directory / "links.csv", data.people_files[2]
    toolkit_links = data.directory / "toolkit.csv"
    yield Case(
        "`recordLinkage.py --output`",
        make_process_call(DRIVER, *base, "--output", links),
        "same pairs",
        lambda: run_python([SCRIPT, *data.people_files, toolkit_links], prepare_environment()),
    )
    yield Case(
        "`linklab link --output`", make_process_call(*LINKLAB, "link", *base, "--output", links)
    )
    yield Case("`--auto`, people", make_process_call(DRIVER, *list_input_arguments(data), "--auto"))
    inventors, entities = data.inventor_files
    yield Case(
        "`--auto`, inventors", make_process_call(DRIVER, inventors, "--truth", entities, "--auto")
    )
    yield Case(
        "`--report`", make_process_call(DRIVER, *base, "--report", data.directory / "report.html")
    )
    sweep = ["--sweep", "threshold", "0.5:0.9:0.1"]
    yield Case("`--sweep`, five thresholds", make_process_call(DRIVER, *base, *sweep))
    yield Case("`--profile`", make_process_call(DRIVER, *list_input_arguments(data), "--profile"))
    pair = truth.read_text(encoding="utf-8").split()[0].split(",")
    yield Case("`--explain`", make_process_call(DRIVER, *base, "--explain", *pair))
    generate = ["generate", "--records", data.size, "--out", data.directory / "generated"]
    for kind in ("people", "inventors", "lists"):
        yield Case(
            f"`linklab generate`, {kind}", make_process_call(*LINKLAB, *generate, "--kind", kind)
        )
    yield Case("`linklab score`", make_process_call(*LINKLAB, "score", truth, truth))
    yield Case(
        "`linklab init`",
        lambda: run_python([*LINKLAB, "init", mkdtemp(dir=data.directory)]),
        get_work_size=lambda: 1,
    )
