"""One-to-one assignment: choose edges so that no record has two."""

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints, factorize, find_runs
from linklab.core.types import Pair
from linklab.errors import UserError
from linklab.graph.edges import Graph, quantize_scores

MAX_TABLE_CELLS = 16_000_000  # cells, unless the edges fill a tenth of the table
MAX_SPARSE_EDGES = 200_000  # edges in a component too sparse for a table


def assign_optimally(graph: Graph) -> set[Pair]:
    """Return the one-to-one edges of greatest total score."""
    if graph.start_b is None:
        raise UserError(
            "Assignment of greatest total needs two files. "
            "In one file, use greedy assignment or hierarchical clustering."
        )
    graph = graph.only(graph.scores > 0)  # no other edge adds to the total
    labels = graph.components()
    is_star = (np.minimum(*graph.sizes(labels)) == 1)[labels[graph.first]]
    stars = graph.only(is_star)  # a star has one link: its best edge
    order = np.lexsort((-quantize_scores(stars.scores), labels[stars.first]))
    links = stars.only(order[find_runs(labels[stars.first[order]])[0]]).pairs()
    rest = graph.only(~is_star)
    _check_component_sizes(rest, labels)
    for first, second, scores in rest.split(labels):
        rows, columns = factorize(first)[1], factorize(second)[1]
        cells = (int(rows.max()) + 1) * (int(columns.max()) + 1)
        solve = _solve_dense if _fits_table(cells, len(scores)) else _solve_sparse
        is_link = solve(rows, columns, scores)
        numbers = zip(first[is_link].tolist(), second[is_link].tolist(), strict=True)
        links.update((graph.ids[a], graph.ids[b]) for a, b in numbers)
    return links


def _fits_table(cells: int | Ints, edges: int | Ints) -> Bools:
    return np.less_equal(cells, np.maximum(MAX_TABLE_CELLS, 10 * edges))


def _check_component_sizes(graph: Graph, labels: Ints) -> None:
    in_a, in_b = graph.sizes(labels)
    edges = np.bincount(labels[graph.first], minlength=len(labels))
    too_large = np.flatnonzero((edges > MAX_SPARSE_EDGES) & ~_fits_table(in_a * in_b, edges))
    if len(too_large):
        label = too_large[0]
        raise UserError(
            f"{edges[label]:,} matches chain {in_a[label] + in_b[label]:,} records together, and "
            f"the limit for assignment of greatest total is {MAX_SPARSE_EDGES:,} matches. "
            "Raise the threshold, or use greedy assignment."
        )


def _solve_dense(rows: Ints, columns: Ints, scores: Floats) -> Bools:
    """Mark the best edges of one component, from a table in which other pairs score 0."""
    from scipy.optimize import linear_sum_assignment

    table = np.zeros((rows.max() + 1, columns.max() + 1))
    table[rows, columns] = -scores
    assigned, partners = linear_sum_assignment(table)
    partner_of = np.full(len(table), -1)
    partner_of[assigned] = partners
    return partner_of[rows] == columns


def _solve_sparse(rows: Ints, columns: Ints, scores: Floats) -> Bools:
    """Do the same with no table. Simplex ends at a corner, where each edge is wholly in or out.

    SciPy's sparse matching function is far slower on probabilities that are nearly tied.
    """
    from scipy.optimize import linprog
    from scipy.sparse import csr_array

    records = np.concatenate([rows, rows.max() + 1 + columns])
    edges = np.tile(np.arange(len(scores)), 2)
    incidence = csr_array((np.ones(len(edges)), (records, edges)))
    capacities = np.ones(incidence.shape[0])
    options = {"dual_feasibility_tolerance": 1e-10}
    return (
        linprog(-scores / scores.max(), incidence, capacities, method="highs-ds", options=options).x
        > 0.5
    )
