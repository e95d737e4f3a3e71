"""Three tiny files in a temporary working directory, and the driver as a function."""

from pathlib import Path

import pytest
from pipeline.samples import FILES

from linklab.cli.driver import run_driver
from recordLinkage import STEPS, MySettings


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, "utf-8")
    return tmp_path


@pytest.fixture
def drive(directory, capsys, monkeypatch):
    """Return a function from flags to (exit status, standard output, standard error)."""
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)

    def run_flags(*flags, settings=None):
        status = 0
        try:
            run_driver(settings or MySettings(), STEPS, list(map(str, flags)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run_flags
