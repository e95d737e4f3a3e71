"""Start processes as Windows does, and mark the tests that depend on the locale."""

import multiprocessing
import os
from pathlib import Path

os.environ["JOBLIB_START_METHOD"] = "spawn"
multiprocessing.set_start_method("spawn", force=True)

# The tests that read, write or print users' text. CI runs them again under cp1252.
LOCALE_TESTS = [
    Path(__file__).parent / name
    for name in (
        "io",
        "pipeline/test_driver.py",
        "pipeline/test_outputs.py",
        "semester",
        "tutor/test_skeleton.py",
    )
]


def pytest_itemcollected(item):
    if any(map(item.path.is_relative_to, LOCALE_TESTS)):
        item.add_marker("locale")
