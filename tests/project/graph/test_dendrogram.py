"""The talk's six inventors, and the dendrogram against SciPy's."""

import io
import random
from itertools import combinations

import pytest
from scipy.cluster import hierarchy

from blocking import noBlocking
from clustering import (
    greedyAssignment,
    optimalAssignment,
    plotDendrogram,
    transitiveClosure,
    transitivityViolations,
)
from comparison import compareBlocks
from linklab import fast
from linklab.core.pairs import Scores
from linklab.errors import UserError

LINKAGES = ["single", "complete", "average"]
USPTO = {
    "1": ["Zarian", "James", "R.", "Corona", "CA", "Lumentye"],
    "2": ["Zarian", "James", "", "Corona", "CA", "Lumentye Corp."],
    "3": ["Zarian", "Jamshid", "C.", "Woodland Hills", "CA", "Lumentye"],
    "4": ["De Groot", "Peter", "J.", "Middletown", "CT", "Zygo"],
    "5": ["de Groot", "P.", "", "Middleton", "CT", "Boeing"],
    "6": ["de Groot", "Paul", "", "Grenoble", "FR", "Thomson CSF"],
}


def uspto_scores():
    names = [(fast.jaro_winkler, column, column) for column in (0, 1, 3)]
    comparisons, blocks = [*names, (fast.exact, 4, 4), (fast.dice, 5, 5)], noBlocking(USPTO)
    vectors = compareBlocks(blocks, blocks, USPTO, USPTO, comparisons)
    return Scores(vectors, vectors.matrix.mean(axis=1))


def drawn(figure):
    """Return the leaves' names from the top, and each bracket's (height, upper row, lower row)."""
    (axes,) = figure.axes
    brackets = [line.get_xydata() for line in axes.lines[:-1]]
    names = [label.get_text() for label in axes.get_yticklabels()]
    return names, [(points[1, 0], points[1, 1], points[2, 1]) for points in brackets]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_talks_six_inventors(linkage):
    scores = uspto_scores()
    names, brackets = drawn(plotDendrogram(scores, linkage))
    twigs = [{names[int(x)], names[int(y)]} for _, x, y in brackets if x % 1 == y % 1 == 0]
    assert twigs[:1] == [{"1", "2"}] and {"4", "5"} in twigs


def test_our_containers_know_that_they_hold_one_file():
    scores = uspto_scores()
    assert transitiveClosure(scores.pairs.keys()) == [set(USPTO)]
    assert transitivityViolations(scores.pairs.keys()) == []
    assert greedyAssignment(scores) == {("1", "2"), ("4", "5"), ("3", "6")}
    with pytest.raises(UserError, match="needs two files"):
        optimalAssignment(scores)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_dendrogram_has_scipys_heights(linkage):
    rng, ids = random.Random(3), [f"r{n:03}" for n in range(25)]
    scores = {pair: rng.random() for pair in combinations(ids, 2) if rng.random() < 0.2}
    distances = [1 - scores.get(pair, 0) for pair in combinations(ids, 2)]
    names, brackets = drawn(plotDendrogram(scores, linkage, one_file=True))
    assert sorted(names) == ids
    heights = sorted(height for height, _, _ in brackets)
    assert heights == pytest.approx(hierarchy.linkage(distances, linkage)[:, 2].tolist())


def test_labels_are_shown_as_typed():
    text = r"$5 to \nonsense$"  # as mathematics this could not be drawn
    figure = plotDendrogram({("1", "1"): 0.9}, cut=0.3, labels={("A", "1"): text})
    figure.savefig(io.BytesIO(), format="png")
    assert drawn(figure)[0] == [text, "B: 1"]
    assert list(figure.axes[0].lines[-1].get_xdata()) == [0.3, 0.3]


def test_a_dendrogram_needs_a_readable_number_of_leaves():
    with pytest.raises(UserError, match="302 records.*limit is 300"):
        plotDendrogram({(str(n), str(n)): 0.9 for n in range(151)})
    with pytest.raises(UserError, match="no scored pairs"):
        plotDendrogram({})
