"""Step 5, clustering: turn decisions about pairs into a consistent answer about entities.

record      its id in one file; ("A", id) or ("B", id) in two, whose ids may collide
cluster     a set of two or more records taken for one entity; lists of them are sorted
score_dict  {(id_a, id_b): score}
one_file    True when deduplicating. None asks the pairs: those from `compareBlocks` know,
            and a plain set or dict is taken to link two files
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from linklab import lab
from linklab.lab import Clusters, Pair, ScoreDict, iter_record_pairs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@lab.pause_garbage_collection()
def transitiveClosure(
    class_match_set: Iterable[Pair], *, one_file: bool | None = None
) -> list[set[Any]]:
    """Cluster the records that any chain of matches joins.

    If a matches b and b matches c, then a, b and c are one entity.
    `iter_record_pairs(class_match_set, one_file)` yields each match as two records.

    >>> matches = {("r1", "r2"), ("r2", "r3"), ("r4", "r5")}
    >>> transitiveClosure(matches, one_file=True) == [{"r1", "r2", "r3"}, {"r4", "r5"}]
    True
    >>> transitiveClosure({("1", "2")}) == [{("A", "1"), ("B", "2")}]
    True
    """
    # SOLUTION transitiveClosure
    cluster_of: dict[Any, set[Any]] = {}
    for a, b in iter_record_pairs(class_match_set, one_file):
        large, small = cluster_of.setdefault(a, {a}), cluster_of.setdefault(b, {b})
        if len(large) < len(small):  # moving the smaller cluster bounds the total work
            large, small = small, large
        if large is not small:
            large |= small
            for record in small:
                cluster_of[record] = large
    distinct = {id(cluster): cluster for cluster in cluster_of.values()}
    return sorted(distinct.values(), key=min)


@lab.pause_garbage_collection()
def hierarchicalClustering(
    score_dict: ScoreDict,
    linkage: str = "average",
    cut: float = 0.5,
    *,
    one_file: bool | None = None,
) -> list[set[Any]]:
    """Merge the two closest clusters until no two are within the cut.

    Two records are 1 - P(match) apart. Two clusters are as far apart as their closest pair
    ("single"), their farthest ("complete") or the mean of their pairs ("average").
    A pair never compared has P = 0; with two files, only pairs across the files count.

    >>> scores = {("mira", "mina"): 0.9, ("mina", "nina"): 0.8, ("mira", "nina"): 0.1}
    >>> hierarchicalClustering(scores, "single", 0.3, one_file=True) == [{"mira", "mina", "nina"}]
    True
    >>> hierarchicalClustering(scores, "average", 0.3, one_file=True) == [{"mira", "mina"}]
    True
    """
    graph = lab.build_graph(score_dict, one_file)
    agglomeration = lab.Agglomeration(graph, linkage, cut)  # every record starts alone
    for table in agglomeration.iter_tables():  # the similarities between nearby clusters
        while closest := table.find_closest():  # None once no two are within the cut
            table.merge(*closest)  # their two rows become one: the mean or minimum of each column
    return graph.clusters(agglomeration.get_labels())


def plotDendrogram(
    score_dict: ScoreDict,
    linkage: str = "average",
    cut: float = 0.5,
    *,
    labels: Mapping[Any, str] | None = None,
    one_file: bool | None = None,
) -> Figure:
    """Draw the merges of `hierarchicalClustering` and its cut, for up to 300 records.

    `labels` is {record: text}. Keep the picture with `.savefig("dendrogram.png")`.
    """
    return lab.dendrogram.draw_dendrogram(
        lab.build_graph(score_dict, one_file), linkage, cut, labels or {}
    )


def greedyAssignment(score_dict: ScoreDict, *, one_file: bool | None = None) -> set[Pair]:
    """Give each record at most one link: take the best match, drop its competitors, and repeat.

    `score_dict` holds only the matches. Among equal scores the lesser ids go first.

    >>> greedyAssignment({("a1", "b1"): 0.91, ("a1", "b2"): 0.89, ("a2", "b1"): 0.88})
    {('a1', 'b1')}
    """
    graph = lab.build_graph(score_dict, one_file)  # edge n joins graph.first[n], graph.second[n]
    is_link = graph.mask_isolated_edges()  # these compete with no other edge
    is_taken = np.zeros(graph.record_count, bool)
    for edge, a, b in graph.iter_best_first(~is_link, skip=is_taken):
        if not (is_taken[a] or is_taken[b]):
            is_link[edge] = is_taken[a] = is_taken[b] = True
    return graph.only(is_link).pairs()


def optimalAssignment(score_dict: ScoreDict, *, one_file: bool | None = None) -> set[Pair]:
    """Give each record of two files at most one link, with the greatest total score.

    `score_dict` holds only the matches.

    >>> sorted(optimalAssignment({("a1", "b1"): 0.91, ("a1", "b2"): 0.89, ("a2", "b1"): 0.88}))
    [('a1', 'b2'), ('a2', 'b1')]
    """
    return lab.assign_optimally(lab.build_graph(score_dict, one_file))


def transitivityViolations(
    class_match_set: Iterable[Pair], *, one_file: bool | None = None
) -> list[tuple[Any, Any, Any]]:
    """List the records (a, b, c), with a < c, where b matches both but a does not match c.

    With two files, a and c are in the same file: b's two matches imply a duplicate there.

    >>> transitivityViolations({("r1", "r2"), ("r2", "r3")}, one_file=True)
    [('r1', 'r2', 'r3')]
    >>> transitivityViolations({("a1", "b1"), ("a2", "b1")})
    [(('A', 'a1'), ('B', 'b1'), ('A', 'a2'))]
    """
    return lab.find_open_triples(class_match_set, one_file)


def clusterLinks(clusters: Clusters, *, one_file: bool | None = None) -> lab.Pairs:
    """Return the pairs of ids that share a cluster; with two files, only those across the files.

    >>> sorted(clusterLinks([{"r1", "r2", "r3"}]))
    [('r1', 'r2'), ('r1', 'r3'), ('r2', 'r3')]
    >>> sorted(clusterLinks([{("A", "1"), ("A", "2"), ("B", "1")}]))
    [('1', '1'), ('2', '1')]
    """
    return lab.link_clusters(clusters, one_file)
