"""The tasks in evaluation.py. A test's docstring is the mistake that most often fails it."""

from linklab.grading.plugin import task
from linklab.grading.readers import read_number

MATRIX = [60, 20, 40, 880]  # TP, FP, FN, TN
CANDIDATES = [("a1", "b1"), ("a1", "b2"), ("a2", "b1"), ("a3", "b2")]
TRUTH = {("a1", "b1"), ("a4", "b4")}


@task("evaluation.py", "precision", read_number)
class TestPrecision:
    def test_basics(self, expect):
        expect(MATRIX, expected=60 / 80, mistakes={"this is recall.": 60 / 100})
        expect([1, 2, 5, 9], expected=1 / 3)

    def test_no_matches(self, expect):
        """It divides by zero, or does not give 0, when nothing is classified as a match."""
        expect([0, 0, 40, 960], expected=0)


@task("evaluation.py", "recall", read_number)
class TestRecall:
    def test_basics(self, expect):
        expect(MATRIX, expected=60 / 100, mistakes={"this is precision.": 60 / 80})
        expect([1, 2, 5, 9], expected=1 / 6)

    def test_no_true_matches(self, expect):
        """It divides by zero, or does not give 0, when there are no true matches."""
        expect([0, 20, 0, 980], expected=0)


@task("evaluation.py", "specificity", read_number)
class TestSpecificity:
    def test_basics(self, expect):
        mistakes = {"it uses FN for FP.": 880 / 920, "this is the false positive rate.": 20 / 900}
        expect(MATRIX, expected=880 / 900, mistakes=mistakes)
        expect([1, 2, 5, 9], expected=9 / 11)

    def test_no_true_non_matches(self, expect):
        """It divides by zero, or does not give 0, when there are no true non-matches."""
        expect([60, 0, 40, 0], expected=0)


@task("evaluation.py", "fmeasure", read_number)
class TestFmeasure:
    # `stubs`: if yours calls your precision and recall, it gets the right answers from them.
    def test_basics(self, expect):
        mistakes = {"this is the arithmetic mean.": 0.675, "the factor 2 is missing.": 1 / 3}
        expect(MATRIX, expected=2 / 3, mistakes=mistakes, stubs={"precision": 0.75, "recall": 0.6})
        expect([1, 2, 5, 9], expected=2 / 9, stubs={"precision": 1 / 3, "recall": 1 / 6})

    def test_no_true_positives(self, expect):
        """It divides by zero, or does not give 0, when precision and recall are both 0."""
        for matrix in [0, 20, 40, 940], [0, 0, 40, 960], [0, 0, 0, 1000]:
            expect(matrix, expected=0, stubs={"precision": 0.0, "recall": 0.0})


@task("evaluation.py", "pairs_completeness", read_number)
class TestPairsCompleteness:
    def test_basics(self, expect):
        mistakes = {"this is pairs quality.": 1 / 4, "every candidate is counted as true.": 2}
        expect(CANDIDATES, TRUTH, expected=1 / 2, mistakes=mistakes)
        expect(CANDIDATES, {("a1", "b2"), ("a2", "b1"), ("a3", "b3")}, expected=2 / 3)

    def test_nothing_to_count(self, expect):
        """It divides by zero, or does not give 0, with no true matches or no candidates."""
        expect(CANDIDATES, set(), expected=0)
        expect([], TRUTH, expected=0)


@task("evaluation.py", "pairs_quality", read_number)
class TestPairsQuality:
    def test_basics(self, expect):
        mistakes = {"this is pairs completeness, or every true match is counted as found.": 1 / 2}
        expect(CANDIDATES, TRUTH, expected=1 / 4, mistakes=mistakes)
        expect(CANDIDATES, {("a1", "b2"), ("a2", "b1"), ("a3", "b3")}, expected=2 / 4)

    def test_nothing_to_count(self, expect):
        """It divides by zero, or does not give 0, with no candidates or no true matches."""
        expect([], TRUTH, expected=0)
        expect(CANDIDATES, set(), expected=0)
