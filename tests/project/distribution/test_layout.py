"""Imports run one way, and the default run loads nothing slow."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
MODULES = [
    *("loadDataset", "blocking", "comparison", "classification", "preds", "activeLearning"),
    *("clustering", "evaluation", "saveLinkResult"),
]
TOP_LEVEL = {*MODULES, "recordLinkage", "start", "answers", "benchmarks", "tests"}
MACHINERY = sorted((ROOT / "linklab").rglob("*.py"))
SLOW = {
    "scipy",
    "sklearn",
    "matplotlib",
    "joblib",
    "pandas",
    "faker",
    "distributed",
    "tqdm",
    "jinja2",
}


def list_imports(path):
    """Return every dotted name that a file imports, at its top or inside a function."""
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names


@pytest.mark.parametrize("name", MODULES)
def test_a_flat_module_imports_no_sibling_and_only_the_facade(name):
    names = list_imports(ROOT / f"{name}.py")
    assert not names & TOP_LEVEL
    assert {name.split(".")[1] for name in names if name.startswith("linklab.")} == {"lab"}


def test_there_are_at_most_ten_loose_modules():
    assert len(list(ROOT.glob("linklab/*.py"))) <= 10


def test_the_driver_has_at_most_200_lines():
    assert len((ROOT / "recordLinkage.py").read_bytes().splitlines()) <= 200


def test_importing_changes_no_environment_variable():
    script = (
        "import os; before = dict(os.environ); import recordLinkage; print(before == os.environ)"
    )
    environment = {k: v for k, v in os.environ.items() if k != "OPENBLAS_THREAD_TIMEOUT"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment)
    assert output.strip() == b"True"


def test_the_machinery_imports_no_flat_module():
    found = {path.name: names for path in MACHINERY if (names := list_imports(path) & TOP_LEVEL)}
    assert MACHINERY and not found


def test_only_the_command_and_the_tutor_tools_find_the_solution():
    finders = [path for path in MACHINERY if "linklab.cli.solution" in list_imports(path)]
    assert {path.relative_to(ROOT).parts[1] for path in finders} - {"tutor"} == {"cli"}


def test_the_driver_imports_every_flat_module():
    assert list_imports(ROOT / "recordLinkage.py") >= set(MODULES) - {"activeLearning"}


@pytest.mark.parametrize("flags", [[], ["--comparisons", "fast", "--blocking", "none"]])
def test_the_default_run_loads_nothing_slow(flags):
    # A busy machine could make the default job look long enough to repay workers.
    script = (
        "import runpy, sys, time; time.perf_counter = time.process_time; "
        "runpy.run_path('recordLinkage.py', run_name='__main__'); "
        "print(*sys.modules, file=sys.stderr)"
    )
    command = [sys.executable, "-c", script, *flags]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert "F-measure" in done.stdout and "numpy" in loaded
    assert not loaded & SLOW
