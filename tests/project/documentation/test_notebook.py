"""Students receive the notebook, and it runs before they have written any task."""

import subprocess
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parents[3]


def test_the_notebook_runs_in_a_blank_student_directory(tmp_path):
    subprocess.run([sys.executable, "-m", "linklab", "init", tmp_path], cwd=ROOT, check=True)
    path = tmp_path / "docs" / "labs" / "walkthrough.ipynb"
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(blocking.__file__)"))
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": path.parent}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "The same links: True" in printed
    assert Path(printed.splitlines()[-1]).samefile(tmp_path / "blocking.py")
    formats = [name for output in outputs for name in output.get("data", {})]
    assert (formats.count("image/png"), formats.count("text/html")) == (1, 2)
