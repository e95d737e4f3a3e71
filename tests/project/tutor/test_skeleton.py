"""`linklab init`: what a student's directory holds, and what a student sees in it."""

import ast
import json
import re

import pytest
from tutor.helpers import LOOPS, ROOT, run_linklab, run_python, write_submission

from linklab.grading.scheme import Scheme, Task
from linklab.tutor import course
from linklab.tutor.skeleton import blank_solutions, rewrite_links, write_directory


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("skeleton") / "my labs"
    run_linklab("init", directory)
    return directory


def read_texts(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_text(encoding="utf-8")
        for path in directory.rglob("*")
        if path.suffix in (".py", ".md", ".toml")
    }


def iter_solution_bodies():
    """Yield each blanked body, without its spaces."""
    for path in course.list_flat_modules():
        for body in re.findall(r"# SOLUTION \w+\n((?:    .*\n|\n)+)", path.read_text("utf-8")):
            yield "".join(body.split())


def test_it_holds_no_solution_answer_marker_or_hidden_case(directory):
    files = read_texts(directory)
    assert not [name for name in files if re.search("tutor|generate|answers|project/", name)]
    assert not [name for name in files if re.search("# (SOLUTION|SKELETON)", files[name])]
    everything, bodies = "".join("".join(files.values()).split()), list(iter_solution_bodies())
    assert len(bodies) >= len(course.find_task_files())
    assert not [body for body in bodies if body in everything]


def test_its_machinery_imports_nothing_that_was_left_out(directory):
    for name, text in read_texts(directory).items():
        assert not re.search(r"(from|import) (linklab\.(tutor|generate)|faker)", text), name
    assert "grade" not in run_python("-m", "linklab", cwd=directory).stdout


def test_it_holds_the_machinery_s_templates_and_data_files(directory):
    names = {path.relative_to(ROOT) for path in (ROOT / "linklab").rglob("*.*")}
    expected = {
        name
        for name in names
        if name.suffix != ".pyc" and name.parts[1] not in ("tutor", "generate")
    }
    assert any(name.suffix != ".py" for name in expected)
    assert not [name for name in expected if not (directory / name).is_file()]


def test_it_requires_python_3_15(directory):
    assert 'requires-python = ">=3.15"' in read_texts(directory)["pyproject.toml"]
    assert (directory / ".python-version").read_text(encoding="utf-8") == "3.15\n"


def test_a_stub_keeps_its_docstring_and_names_its_task(directory):
    for task, file in course.find_task_files().items():
        trees = (ast.parse((each / file).read_text("utf-8")) for each in (directory, ROOT))
        stub, solved = (next(f for f in t.body if getattr(f, "name", "") == task) for t in trees)
        assert ast.get_docstring(stub) == ast.get_docstring(solved)
        statement = stub.body[-1]
        assert f"{file}: {task} is not yet written (lab " in ast.unparse(statement)


def test_the_driver_runs_with_what_is_provided(directory):
    result = json.loads(run_python("recordLinkage.py", "--json", cwd=directory).stdout)
    assert result["measures"]["precision"] is None
    assert result["measures"]["accuracy"] > 0.99
    process = run_python("recordLinkage.py", "--classifier", "min", cwd=directory)
    assert process.returncode == 2
    assert "classification.py: minThresholdClassify is not yet written (lab 5)" in process.stderr


def test_earlier_labs_can_be_left_solved(tmp_path):
    run_linklab("init", tmp_path, "--solved", "3,4")
    settings = json.loads(run_python("recordLinkage.py", "--json", cwd=tmp_path).stdout)["settings"]
    assert (settings["blocking"], settings["classifier"]) == ("phonetic", "exact")
    assert "SOLUTION" not in (tmp_path / "blocking.py").read_text(encoding="utf-8")
    process = run_python("-m", "pytest", cwd=tmp_path)
    assert process.returncode == 1
    assert re.search(r"total +50 / 110", process.stdout)
    assert re.search(r"lab5  thresholdClassify +0 / 5 +not yet written", process.stdout)

    write_submission(tmp_path, None, evaluation=LOOPS.replace(" if found else 0.0", ""))
    output = run_python("-m", "pytest", "-m", "lab6", cwd=tmp_path).stdout
    assert "precision([0, 0, 40, 960])\n# expected  0\n# actual    ZeroDivisionError" in output
    assert re.search(r"precision +2.4 / 3 +failed: no matches", output)
    assert re.search(r"total +17.4 / 18", output)
    assert run_python("-m", "pytest", "-m", "recall", cwd=tmp_path).returncode == 0

    (tmp_path / "evaluation.py").unlink()  # as after an editable install of the solution
    output = run_python("-m", "pytest", "-m", "lab6", cwd=tmp_path, PYTHONPATH=str(ROOT)).stdout
    assert re.search(r"total +0 / 18", output)


def test_it_never_overwrites(tmp_path):
    (tmp_path / "blocking.py").write_bytes(b"my work")
    process = run_python("-m", "linklab", "init", tmp_path)
    assert (process.returncode, "new or empty" in process.stderr) == (2, True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"my work"]


def test_a_failure_leaves_nothing_half_written(tmp_path):
    with pytest.raises(ValueError, match="Cannot write"):
        write_directory(tmp_path, {"d/a": b"", "b": b"", "b/c": b""})
    assert not list(tmp_path.iterdir())


def test_blanking_runs_from_the_marker_to_the_end_of_its_function():
    source = "import os\ndef f():\n    x = 1\n    # SOLUTION f\n    def g(): pass\n    # so\ny = 2"
    scheme = Scheme({"f": Task("f", 3, 1)})
    assert blank_solutions(source, "m.py", scheme, []).split("\n") == [
        "import os",
        "from linklab.lab import NotWrittenError",
        "def f():",
        "    x = 1",
        '    raise NotWrittenError("m.py: f is not yet written (lab 3).")',
        "y = 2",
    ]
    assert blank_solutions(source, "m.py", scheme, ["f"]) == source.replace(
        "    # SOLUTION f\n", ""
    )


def test_links_lead_only_to_files_that_the_student_has():
    page = "[a](../students.md#marks) [b](../../lab_answers.md) [c](lab4.md) [d](https://x.org)"
    expected = "[a](../../README.md#marks) b [c](lab4.md) [d](https://x.org)"
    assert (
        rewrite_links(page, "docs/labs", "docs/labs", ["README.md", "docs/labs/lab4.md"])
        == expected
    )
