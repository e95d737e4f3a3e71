"""Run every command and example in the docs, page by page, in a copy of the repository."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
NAMES = [page.relative_to(ROOT).as_posix() for page in PAGES]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NOT_COPIED = shutil.ignore_patterns(".*", "__pycache__", "project", "dist", "generated")


def run(arguments, directory):
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    result = subprocess.run(
        [sys.executable, *arguments], cwd=directory, env=environment, capture_output=True
    )
    assert result.returncode == 0, (arguments, result.stdout[-2000:], result.stderr[-2000:])


def without_setup(arguments):
    """start.py would install again, so run what it runs. .ci/run tries start.py itself."""
    if arguments[0] != "start.py":
        return arguments
    if arguments[1:2] == ["test"]:
        return ["-m", "pytest", *arguments[2:]]
    return (
        ["-m", *arguments[1:]]
        if arguments[1:2] == ["linklab"]
        else ["recordLinkage.py", *arguments[1:]]
    )


@pytest.mark.parametrize("name", [n for n in NAMES if BLOCK.search((ROOT / n).read_text("utf-8"))])
def test_commands_and_examples_run(name, tmp_path):
    directory = shutil.copytree(ROOT, tmp_path / "linklab copy é", ignore=NOT_COPIED)
    examples = []
    for kind, text in BLOCK.findall((ROOT / name).read_text("utf-8")):
        if kind == "python" and ">>>" in text:
            examples.append(text)
        elif kind == "python":
            run(["-c", text], directory)
        for line in re.findall(r"^\$ (.*)", text.replace("\\\n", " "), re.MULTILINE):
            program, *arguments = shlex.split(line, comments=True)
            assert program in ("python", "cd"), line
            if program == "cd":
                directory = directory / arguments[0]
            else:
                run(without_setup(arguments), directory)
    if examples:
        (directory / "examples.txt").write_text("\n".join(examples), "utf-8")
        test = "doctest.testfile('examples.txt', module_relative=False, encoding='utf-8')"
        run(["-c", f"import doctest; raise SystemExit({test}.failed)"], directory)


@pytest.mark.parametrize("name", NAMES)
def test_links_lead_somewhere(name):
    page = ROOT / name
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []
