"""The tasks in activeLearning.py. A test's docstring is the mistake that most often fails it."""

from linklab.grading.plugin import task
from linklab.grading.readers import read_number, read_ranking

P, Q, R, S = ("a1", "b1"), ("a2", "b2"), ("a3", "b3"), ("a4", "b4")


@task("activeLearning.py", "uncertaintySampling", read_ranking)
class TestUncertaintySampling:
    def test_basics(self, expect):
        mistakes = {
            "it takes the highest probabilities.": [P, R],
            "it takes the lowest probabilities, or p - 0.5 without abs().": [S, Q],
            "it takes the most certain pairs.": [P, S],
            "batch_size is ignored.": [R, Q, S, P],
            "the pairs are not in order of distance.": [Q, R],
        }
        prob_dict = {P: 0.99, Q: 0.3, R: 0.55, S: 0.1}
        expect(prob_dict, set(), 2, expected=[R, Q], mistakes=mistakes)
        expect(prob_dict, set(), 3, expected=[R, Q, S])

    def test_labelled_pairs(self, expect):
        """A labelled pair is asked again, or is dropped only after the batch is cut."""
        expect({P: 0.9, Q: 0.3, R: 0.55}, {R}, 2, expected=[Q, P])

    def test_ties(self, expect):
        """A tie does not go to the lesser pair, or the distances are not rounded."""
        expect({Q: 0.75, P: 0.75}, set(), 1, expected=[P])
        expect({Q: 0.7, P: 0.3}, set(), 2, expected=[P, Q])

    def test_few_pairs(self, expect):
        """It fails when there are fewer pairs than batch_size."""
        expect({P: 0.9}, set(), 3, expected=[P])
        expect({}, set(), 3, expected=[])


@task("activeLearning.py", "vote_entropy", read_number)
class TestVoteEntropy:
    def test_basics(self, expect):
        mistakes = {
            "the logarithm is not to base 2.": 0.562335,
            "only the votes for a match are counted. There are two terms.": 0.5,
            "the sign is wrong.": -0.811278,
        }
        expect([1, 0, 0, 0], expected=0.811278, mistakes=mistakes)
        expect([1, 0], expected=1)

    def test_unanimous_votes(self, expect):
        """It takes the logarithm of 0 when all the votes agree."""
        expect([1, 1, 1], expected=0)
        expect([0, 0], expected=0)

    def test_no_votes(self, expect):
        """It divides by zero, or does not give 0, when there are no votes."""
        expect([], expected=0)


def make_votes(match_count):
    """Return the votes of a committee of nine."""
    return [1] * match_count + [0] * (9 - match_count)


@task("activeLearning.py", "queryByCommittee", read_ranking)
class TestQueryByCommittee:
    # No vote is unanimous, so that a vote_entropy that fails on one costs marks only once.
    def test_basics(self, expect):
        mistakes = {
            "it takes the least entropy, not the greatest.": [P, S],
            "it takes the most votes for a match.": [P, R],
            "batch_size is ignored.": [R, Q, S, P],
        }
        vote_dict = {P: make_votes(8), Q: make_votes(3), R: make_votes(5), S: make_votes(2)}
        expect(vote_dict, set(), 2, expected=[R, Q], mistakes=mistakes)
        expect(vote_dict, set(), 3, expected=[R, Q, S])

    def test_labelled_pairs(self, expect):
        """A labelled pair is asked again, or is dropped only after the batch is cut."""
        expect({P: make_votes(8), Q: make_votes(3), R: make_votes(5)}, {R}, 2, expected=[Q, P])

    def test_ties(self, expect):
        """A tie does not go to the lesser pair, or the entropies are not rounded."""
        expect({Q: make_votes(3), P: make_votes(3)}, set(), 1, expected=[P])
        expect({R: make_votes(2), Q: make_votes(7), P: make_votes(2)}, set(), 3, expected=[P, Q, R])

    def test_few_pairs(self, expect):
        """It fails when there are fewer pairs than batch_size."""
        expect({P: make_votes(3)}, set(), 3, expected=[P])
        expect({}, set(), 3, expected=[])
