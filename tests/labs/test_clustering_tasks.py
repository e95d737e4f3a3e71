"""The task in clustering.py. A test's docstring is the mistake that most often fails it."""

from linklab.grading.plugin import task
from linklab.grading.readers import read_clusters


@task(
    "clustering.py",
    "transitiveClosure",
    read_clusters,
    helpers=["linklab.graph.edges.iter_record_pairs"],
    barred=["clustering.hierarchicalClustering"],
)
class TestTransitiveClosure:
    def test_basics(self, expect):
        matches = {("r1", "r2"), ("r2", "r3"), ("r4", "r5")}
        mistakes = {"each match is a cluster of its own.": [set(pair) for pair in matches]}
        expect(
            matches, one_file=True, expected=[{"r1", "r2", "r3"}, {"r4", "r5"}], mistakes=mistakes
        )

    def test_clusters_that_meet(self, expect):
        """A match between two clusters does not merge the whole of both."""
        matches = [("r1", "r2"), ("r3", "r4"), ("r2", "r3"), ("r5", "r6"), ("r4", "r6")]
        expect(matches, one_file=True, expected=[{"r1", "r2", "r3", "r4", "r5", "r6"}])

    def test_two_files(self, expect):
        """Ids that occur in both files are taken for one record. Use iter_record_pairs."""
        expected = [{("A", "1"), ("B", "2")}, {("A", "2"), ("B", "1")}]
        expect({("1", "2"), ("2", "1")}, expected=expected)

    def test_no_matches(self, expect):
        """No matches do not give an empty list."""
        expect(set(), one_file=True, expected=[])
