"""A command imports only what it uses, and the libraries that it defers still work."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def run_prepared(code):
    code = f"from linklab import cli\ncli.prepare_process()\nimport sys\n{code}"
    process = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines()[-1].split()


@pytest.mark.parametrize(
    ("flags", "used"), [([], set()), (["--comparisons", "fast"], set()), (["--auto"], {"random"})]
)
def test_a_small_run_leaves_unused_modules_unimported(flags, used):
    modules = run_prepared(
        "import recordLinkage as r\n"
        f"cli.run_driver(r.MySettings(), r.STEPS, {[*flags, '--jobs', '1']})\n"
        "print(*sys.modules)"
    )
    unused = {f"numpy.{name}" for name in {"linalg", "ma", "random"} - used} | {"shutil"}
    assert not unused & set(modules)


def test_all_of_numpy_works_after_its_imports_are_deferred():
    assert run_prepared(
        "import numpy as np\n"
        "from numpy import *\n"
        "from sklearn.linear_model import LinearRegression\n"
        "slope = LinearRegression().fit(np.arange(3)[:, None], [1, 3, 5]).coef_[0]\n"
        "print(slope.round(6), linalg.det(eye(2)), np.ma.ones(2).sum(), sys.get_lazy_imports())"
    ) == ["2.0", "1.0", "2.0", "normal"]
