"""start.py: the version check and the environment, with pip replaced by a recorder."""

import ast
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Return start.py's main in a copy of the project, and the commands that it runs."""
    for name in "start.py", "pyproject.toml":
        shutil.copy(ROOT / name, tmp_path)
    commands = []
    monkeypatch.setattr(subprocess, "call", lambda command, **_: commands.append(command) or 0)
    return runpy.run_path(str(tmp_path / "start.py"))["main"], commands


def test_an_older_python_gets_one_line(monkeypatch):
    ast.parse((ROOT / "start.py").read_bytes(), feature_version=(3, 7))
    monkeypatch.setattr(sys, "version_info", (3, 14, 2))
    with pytest.raises(SystemExit, match=r"^linklab needs Python 3\.15 or newer; this is \S+$"):
        runpy.run_path(str(ROOT / "start.py"))


def test_it_installs_once(start):
    main, commands = start
    assert main([]) == main(["--json"]) == 0
    assert ["install" in command for command in commands] == [True, False, False]


def test_an_environment_of_an_older_python_is_rebuilt(start, tmp_path):
    main, commands = start
    main([])
    (tmp_path / ".venv/pyvenv.cfg").write_text("home = /usr/bin\nversion = 3.11.2\n", "utf-8")
    (tmp_path / ".venv/old-package").touch()
    main([])
    assert sum("install" in command for command in commands) == 2
    assert "3.11.2" not in (tmp_path / ".venv/pyvenv.cfg").read_text("utf-8")
    assert not (tmp_path / ".venv/old-package").exists()


def test_a_script_runs_in_the_environment_and_finds_the_lab_modules(start, tmp_path, monkeypatch):
    main, _ = start
    main([])
    (tmp_path / "blocking.py").write_text("STATUS = 7", "utf-8")
    (tmp_path / "mine").mkdir()
    script = "import sys, blocking; sys.exit(blocking.STATUS if '.venv' in sys.prefix else 1)"
    (tmp_path / "mine/script.py").write_text(script, "utf-8")
    monkeypatch.undo()
    assert main([str(tmp_path / "mine/script.py")]) == 7
