"""Find the worked solution. Only the `linklab` command and the tutor tools may do this."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType


def find_solution_directory() -> Path:
    """Return the directory of the flat modules: inside an installed wheel, or the repository."""
    package = Path(__file__).resolve().parents[1]
    return package / "reference" if (package / "reference").is_dir() else package.parent


def import_solution_module(name: str) -> ModuleType:
    """Import one of the solution's flat modules, whatever the current directory holds."""
    if sys.path[0] != str(find_solution_directory()):
        sys.path.insert(0, str(find_solution_directory()))
    return import_module(name)
