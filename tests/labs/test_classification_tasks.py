"""The tasks in classification.py. A test's docstring is the mistake that most often fails it.

Ties use only numbers that a float holds exactly, so any way of adding them up agrees.
"""

from linklab.grading.estimators import NearestNeighbour
from linklab.grading.plugin import task
from linklab.grading.readers import read_numbers, read_partition
from linklab.rules import MATCH, NON_MATCH, POTENTIAL, Rule, sim

P, Q, R, S = ("a1", "b1"), ("a2", "b2"), ("a3", "b3"), ("a4", "b4")
COLUMN_0 = [(None, 0, 0)]  # a comparison list; the comparator makes no difference to a weight


@task("classification.py", "thresholdClassify", read_partition)
class TestThresholdClassify:
    def test_basics(self, expect):
        mistakes = {
            "it takes the sum or the greatest similarity, not the mean.": ({P, Q}, set()),
            "it takes the least similarity, not the mean.": (set(), {P, Q}),
            "matches and non-matches are swapped.": ({Q}, {P}),
        }
        sims = {P: [1.0, 0.9, 0.5], Q: [0.9, 0.5, 0.4]}
        expect(sims, 0.7, expected=({P}, {Q}), mistakes=mistakes)
        expect(sims, 0.55, expected=({P, Q}, set()))

    def test_ties(self, expect):
        """It uses > for >=. A mean that equals the threshold is a match."""
        expect({P: [1.0, 0.5], Q: [0.5, 0.5]}, 0.75, expected=({P}, {Q}))

    def test_other_lengths(self, expect):
        """The number of similarities is fixed in the code."""
        expect({P: [0.8], Q: [0.6]}, 0.7, expected=({P}, {Q}))
        expect({P: [0.5] * 4 + [1.0] * 4, Q: [0.9] * 4 + [0.3] * 4}, 0.7, expected=({P}, {Q}))


@task("classification.py", "minThresholdClassify", read_partition)
class TestMinThresholdClassify:
    def test_basics(self, expect):
        mistakes = {
            "it takes the mean, or the greatest similarity, not the least.": ({P, Q, R}, set()),
            "only the last similarity decides.": ({P, Q}, {R}),
        }
        sims = {P: [0.6, 0.7, 0.6], Q: [1.0, 0.4, 1.0], R: [0.9, 0.9, 0.3]}
        expect(sims, 0.5, expected=({P}, {Q, R}), mistakes=mistakes)
        expect({Q: [0.1, 1.0, 1.0], P: [0.3, 0.3, 0.3]}, 0.2, expected=({P}, {Q}))

    def test_ties(self, expect):
        """It uses > for >=. A similarity that equals the threshold is enough."""
        expect({P: [0.5, 1.0], Q: [1.0, 0.25]}, 0.5, expected=({P}, {Q}))

    def test_other_lengths(self, expect):
        """The number of similarities is fixed in the code."""
        expect({P: [0.8], Q: [0.6]}, 0.7, expected=({P}, {Q}))
        expect({P: [0.8] * 8, Q: [0.8] * 7 + [0.6]}, 0.7, expected=({P}, {Q}))


@task("classification.py", "weightedSimilarityClassify", read_partition)
class TestWeightedSimilarityClassify:
    def test_basics(self, expect):
        sims = {P: [1.0, 0.5, 0.3], Q: [0.3, 1.0, 1.0]}  # 0.7 and 0.65
        mistakes = {
            "the weights are ignored.": ({Q}, {P}),
            "it divides by the number of weights, not by their sum.": (set(), {P, Q}),
        }
        expect(sims, [0.5, 0.25, 0.25], 0.68, expected=({P}, {Q}), mistakes=mistakes)
        expect(sims, [0.25, 0.25, 0.5], 0.68, expected=({Q}, {P}))

    def test_any_weights(self, expect):
        """The weights are not normalised: divide by their sum."""
        sims = {P: [1.0, 0.2], Q: [0.2, 1.0]}  # 0.8 and 0.4
        expect(sims, [3.0, 1.0], 0.7, expected=({P}, {Q}))
        expect(sims, [0.3, 0.1], 0.7, expected=({P}, {Q}))

    def test_ties(self, expect):
        """It uses > for >=. A weighted mean that equals the threshold is a match."""
        expect({P: [1.0, 0.0], Q: [0.0, 1.0]}, [0.75, 0.25], 0.75, expected=({P}, {Q}))


def make_records(prefix, *rows):
    """make_records("a", "f", "m") is {"a1": ["f"], "a2": ["m"]}. A row may also be a list."""
    rows = [row if isinstance(row, list) else [row] for row in rows]
    return {f"{prefix}{number}": row for number, row in enumerate(rows, 1)}


@task("classification.py", "log2_weights", read_numbers)
class TestLog2Weights:
    def test_basics(self, expect):
        a, b = make_records("a", "act", "nsw", "act"), make_records("b", "nsw", "vic", "wa")
        mistakes = {
            "the logarithm is not to base 2.": [1.386294],
            "only file A's values are counted.": [1],
            "a value that is in both files is counted twice.": [2.321928],
            "it counts records, not distinct values.": [2.584963],
        }
        expect(a, b, COLUMN_0, expected=[2], mistakes=mistakes)

    def test_several_columns(self, expect):
        """A comparison's column in A is also used for B, or the weights are out of order."""
        a = make_records("a", ["f", "act"], ["m", "nsw"])
        b = make_records("b", ["vic", "f"], ["wa", "f"])
        expect(a, b, [(None, 1, 0), (None, 0, 1)], expected=[2, 1])

    def test_empty_values(self, expect):
        """Empty is counted as a value, or a column with no values does not weigh 0."""
        expect(make_records("a", "f", ""), make_records("b", "m"), COLUMN_0, expected=[1])
        expect(make_records("a", ""), make_records("b", ""), COLUMN_0, expected=[0])


@task("classification.py", "costClassify", read_partition)
class TestCostClassify:
    def test_basics(self, expect):
        # A false match costs 4 and a missed match 1, so a match needs p of 0.8.
        mistakes = {"cost_um and cost_mu are swapped, or ignored.": ({P, Q}, set())}
        expect({P: 0.9, Q: 0.7}, 0, 1, 4, 0, expected=({P}, {Q}), mistakes=mistakes)
        expect({P: 0.3, Q: 0.1}, 0, 4, 1, 0, expected=({P}, {Q}))

    def test_right_decisions_cost_too(self, expect):
        """The costs cost_uu and cost_mm are ignored."""
        expect({P: 0.3, Q: 0.1}, 3, 4, 4, 0, expected=({P}, {Q}))
        expect({P: 0.9, Q: 0.7}, 0, 4, 4, 3, expected=({P}, {Q}))

    def test_ties(self, expect):
        """It uses < for <=. Equal costs give a match."""
        expect({P: 0.75, Q: 0.5}, 0, 1, 3, 0, expected=({P}, {Q}))


NAMES = ["given", "surname"]
# The task may test each rule, but must itself find the one that decides.
RULE_CLASSES = "Rule", "Condition", "Comparison", "Joined", "Not", "sim"
RULE_FUNCTIONS = "check_rule_list", "similarity_names", "named_columns"
RULE_HELPERS = [f"linklab.rules.{name}" for name in RULE_CLASSES + RULE_FUNCTIONS]


@task("classification.py", "ruleClassify", read_partition, RULE_HELPERS)
class TestRuleClassify:
    def test_basics(self, expect):
        rules = [Rule(sim("surname") >= 0.8, MATCH), Rule(sim("surname") < 0.8, NON_MATCH)]
        expect({P: [0.2, 0.9], Q: [0.9, 0.2]}, rules, NAMES, expected=({P}, {Q}, set()))

    def test_no_rule_fires(self, expect):
        """A pair on which no rule fires is not made a non-match."""
        rules = [Rule((sim("given") >= 0.5) & (sim("surname") >= 0.5), MATCH)]
        expect({P: [0.6, 0.9], Q: [0.9, 0.2]}, rules, NAMES, expected=({P}, {Q}, set()))

    def test_potential_matches(self, expect):
        """A rule that ends in POTENTIAL does not fill the third set."""
        rules = [Rule(sim("given") >= 0.8, MATCH), Rule(sim("given") < 0.8, POTENTIAL)]
        expect({P: [0.9, 0.2], Q: [0.6, 0.9]}, rules, NAMES, expected=({P}, set(), {Q}))

    def test_first_rule_decides(self, expect):
        """A later rule overrides the first one that fires."""
        rules = [Rule(sim("given") < 0.3, NON_MATCH), Rule(sim("surname") >= 0.8, MATCH)]
        expect({P: [0.9, 0.9], Q: [0.2, 0.9]}, rules, NAMES, expected=({P}, {Q}, set()))


def make_vectors(*similarities):
    """make_vectors(0.9, 0.2) is {("a1", "b1"): [0.9], ("a2", "b2"): [0.2]}."""
    return {(f"a{n}", f"b{n}"): [similarity] for n, similarity in enumerate(similarities, 1)}


@task(
    "classification.py",
    "sklearnClassify",
    read_partition,
    barred=["classification.supervisedMLClassify"],
)
class TestSklearnClassify:
    # NearestNeighbour stands for any classifier: it gives a pair the label of the nearest.
    def test_basics(self, expect):
        mistakes = {"the model is fitted to the pairs that it classifies.": ({P, R}, {Q, S})}
        vectors = make_vectors(0.9, 0.8, 0.1, 0.3)
        expect(vectors, {P, R}, NearestNeighbour(), 4, expected=({Q, S}, {P, R}), mistakes=mistakes)
        expect(vectors, {P, Q}, NearestNeighbour(), 4, expected=({P, Q}, {R, S}))

    def test_folds(self, expect):
        """The folds are not n % fold_count, for pair number n in sorted order."""
        vectors = make_vectors(0.9, 0.3, 0.8, 0.1)  # the folds are P, R and Q, S
        expect(vectors, {P, R}, NearestNeighbour(), 2, expected=({Q, S}, {P, R}))
        shuffled = {pair: vectors[pair] for pair in (P, R, Q, S)}
        expect(shuffled, {P, R}, NearestNeighbour(), 2, expected=({Q, S}, {P, R}))

    def test_fresh_copies(self, expect):
        """One estimator is fitted to every fold, and remembers the earlier ones. Copy it."""
        vectors, estimator = make_vectors(0.9, 0.8, 0.1, 0.3), NearestNeighbour(warm_start=True)
        expect(vectors, {P, R}, estimator, 4, expected=({Q, S}, {P, R}))

    def test_few_pairs(self, expect):
        """It fails on an empty fold, when there are fewer pairs than folds."""
        expect(
            make_vectors(0.9, 0.8, 0.1), {P, Q}, NearestNeighbour(), 5, expected=({P, Q, R}, set())
        )
