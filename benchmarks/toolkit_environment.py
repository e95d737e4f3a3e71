"""Run the Record Linkage Toolkit in a virtual environment of its own.

The Toolkit requires pandas 2, which does not run on Python 3.15.
"""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from timing import ROOT

DIRECTORY = ROOT / ".venv-toolkit"
SCRIPT = Path(__file__).with_name("with_toolkit.py")
REQUIREMENTS = ["recordlinkage==0.16", "networkx", "psutil"]
PYTHON_VERSIONS = "3.14", "3.13", "3.12", "3.11"


def find_base_python() -> list[str]:
    """Return the command of the newest installed Python that the Toolkit supports."""
    for version in PYTHON_VERSIONS:
        for command in [f"python{version}"], ["py", f"-{version}"]:
            if not shutil.which(command[0]):
                continue
            if subprocess.run([*command, "--version"], capture_output=True).returncode == 0:
                return command
    sys.exit(f"The Toolkit needs one of Python {', '.join(PYTHON_VERSIONS)}. Or add --no-toolkit.")


@cache
def prepare_environment() -> Path:
    """Create the environment unless it is complete, and return its interpreter."""
    python = DIRECTORY / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    marker, requirements = DIRECTORY / "requirements.txt", "\n".join(REQUIREMENTS)
    if not (python.exists() and marker.exists() and marker.read_text("utf-8") == requirements):
        print(f"Installing the Toolkit in {DIRECTORY}", file=sys.stderr)
        create = [*find_base_python(), "-m", "venv", "--clear", str(DIRECTORY)]
        for command in create, [str(python), "-m", "pip", "install", "--quiet", *REQUIREMENTS]:
            if subprocess.run(command, stdout=sys.stderr).returncode:
                sys.exit(f"{' '.join(command)} failed. Add --no-toolkit to skip the Toolkit.")
        (DIRECTORY / ".gitignore").write_text("*\n", "utf-8")
        marker.write_text(requirements, "utf-8")
    return python


@cache
def start_worker() -> subprocess.Popen[str]:
    """Start with_toolkit.py, which exits when this process closes its input."""
    command, pipe = [prepare_environment(), SCRIPT], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8")


@cache  # one baseline can serve several cases
def measure_toolkit(name: str, directory: Path, use_cpu_time: bool) -> float:
    """Return the time of one case of with_toolkit.py on the files in `directory`."""
    worker = start_worker()
    assert worker.stdin and worker.stdout
    print(json.dumps([name, str(directory), use_cpu_time]), file=worker.stdin, flush=True)
    if not (line := worker.stdout.readline()):
        sys.exit(f"The Toolkit's case {name!r} failed. Add --no-toolkit to skip the Toolkit.")
    return float(line)
