"""Set up on first use, in the directory .venv beside this file, and then run.

python start.py [FLAGS]        the linkage in recordLinkage.py
python start.py test [FLAGS]   the tests
python start.py linklab ...    the linklab command
python start.py SCRIPT.py ...  a script of your own
"""

import os
import re
import subprocess
import sys
from pathlib import Path

# This file keeps to old syntax, so that an older Python reaches this message.
MIN_VERSION = (3, 15)
if sys.version_info < MIN_VERSION:
    sys.exit(f"linklab needs Python 3.15 or newer; this is {sys.version.split()[0]}.")

HERE = Path(__file__).resolve().parent
VENV = HERE / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def is_environment_current() -> bool:
    """Tell whether .venv has a working Python of at least MIN_VERSION."""
    configuration = VENV / "pyvenv.cfg"
    if not (PYTHON.exists() and configuration.exists()):
        return False
    version = re.search(rb"version\w* = (\d+)\.(\d+)", configuration.read_bytes())
    return version is not None and tuple(map(int, version.groups())) >= MIN_VERSION


def install_requirements(for_tests: bool) -> list[str]:
    """Install what pyproject.toml requires, unless that is done. Return the requirements."""
    import tomllib

    project = tomllib.loads((HERE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project.get("optional-dependencies", {})
    required = project["dependencies"] + (extras.get("test", []) if for_tests else [])
    record, is_current = VENV / "installed.txt", is_environment_current()
    installed = record.read_text("utf-8").splitlines() if is_current and record.exists() else []
    if set(required) <= set(installed):
        return required
    print(f"Installing into {VENV}. This takes a minute, once.", file=sys.stderr)
    if not is_current:
        import venv

        venv.create(VENV, clear=True, symlinks=os.name != "nt")  # some systems cannot copy pip
    pip = [sys.executable, "-m", "pip", "--python", str(PYTHON), "install", "--quiet"]
    if subprocess.call([*pip, "pip", *required], stdout=sys.stderr):
        sys.exit("Could not install. Check the network, and that this Python has pip.")
    record.write_text("\n".join(required), encoding="utf-8")
    return required


def main(arguments: list[str]) -> int:
    """Run what the arguments ask for, and return its exit status."""
    command = arguments[0] if arguments else ""
    required = install_requirements(for_tests=command == "test")
    if command == "test":
        is_parallel = len(arguments) == 1 and any("pytest-xdist" in each for each in required)
        flags = ["-n", "auto", "--dist", "loadfile"] if is_parallel else arguments[1:]
        return subprocess.call([PYTHON, "-m", "pytest", *flags], cwd=HERE)
    environment = {**os.environ, "PYTHONPATH": str(HERE)}
    if command == "linklab":
        return subprocess.call([PYTHON, "-m", *arguments], env=environment)
    if command.lower().endswith(".py"):
        return subprocess.call([PYTHON, *arguments], env=environment)
    return subprocess.call([PYTHON, HERE / "recordLinkage.py", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
