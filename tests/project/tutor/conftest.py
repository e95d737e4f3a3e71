"""One examiner, with the bundled marks file, for all the tests that mark a submission."""

import pytest

from linklab.tutor import course
from linklab.tutor.examiner import open_examiner


@pytest.fixture(scope="session")
def examiner():
    scheme = course.read_course_scheme(course.TESTS / "marks.toml")
    with open_examiner(scheme, "a secret") as examiner:
        yield examiner
