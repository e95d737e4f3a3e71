"""The built wheel runs the same job outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def test_the_wheel_is_namespaced_and_links_as_the_checkout_does(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site, work = tmp_path / "site", tmp_path / "work"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"linklab"}

    work.mkdir()
    (work / "blocking.py").write_text("raise SystemExit('not this one')", encoding="utf-8")
    environment = {**os.environ, "PYTHONPATH": str(site)}
    installed = [sys.executable, "-m", "linklab", "link", "--output", "installed.csv"]
    subprocess.run(installed, cwd=work, env=environment, check=True)
    driver = [sys.executable, ROOT / "recordLinkage.py", "--output", work / "checkout.csv"]
    subprocess.run(driver, check=True)
    assert (work / "installed.csv").read_bytes() == (work / "checkout.csv").read_bytes()

    # In a wheel the solution lies inside linklab/, and must not be taken for machinery.
    for command in "init ann --solved 6", "grade ann --out marks --labs 6 --core":
        arguments = [sys.executable, "-m", "linklab", *command.split()]
        subprocess.run(arguments, cwd=work, env=environment, check=True)
    assert (work / "marks" / "gradebook.csv").read_text("utf-8").endswith("\nann,3,3,3,3,3,3,18\n")
