"""The task in preds.py. A test's docstring is the mistake that most often fails it.

The columns are mean, vote, mode, skew, low and high.
"""

import numpy as np

from linklab.grading.plugin import task
from linklab.grading.readers import read_numbers

# Three equal values and one other have the skew 2 / sqrt(3), or its negative.
SKEW = 1.154701


@task("preds.py", "distribution_summaries", read_numbers)
class TestDistributionSummaries:
    def test_basics(self, expect):
        expect(
            np.array([[0.02, 0.02, 0.02, 0.62], [0.96, 0.36, 0.96, 0.96]]),
            expected=[[0.17, 0.25, 0.05, SKEW, 0.75, 0], [0.81, 0.75, 0.95, -SKEW, 0, 0.75]],
        )

    def test_all_agree(self, expect):
        """The skew is not 0 when the variance is below 1e-12."""
        expect(np.array([[0.25, 0.25, 0.25]]), expected=[[0.25, 0, 0.25, 0, 0, 0]])

    def test_certainty(self, expect):
        """A probability of 1 does not fall in the last bin, which is bin 9."""
        expect(np.array([[1.0, 1.0, 1.0, 0.0]]), expected=[[0.75, 0.75, 0.95, -SKEW, 0.25, 0.75]])

    def test_tied_bins(self, expect):
        """The lowest of the fullest bins does not win."""
        expect(np.array([[0.75, 0.25]]), expected=[[0.5, 0.5, 0.25, 0, 0, 0]])

    def test_boundaries(self, expect):
        """It uses > for >=, or < for <=, at 0.1, 0.5 or 0.9."""
        expect(np.array([[0.1, 0.5, 0.5, 0.9]]), expected=[[0.5, 0.75, 0.55, 0, 0.25, 0.25]])
