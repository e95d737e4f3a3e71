"""The facade: everything that the flat modules use from the machinery.

The stages are imported lazily, so that a run loads only what it uses: reach them as `lab.name`.
"""

from linklab import dates, rules
from linklab.core.arrays import TOLERANCE, Bools, Floats, is_at_least
from linklab.core.classification import (
    Classification,
    check_weights,
    classify_by_score,
    split_pairs,
    to_matrix,
)
from linklab.core.columns import get_column, select_columns
from linklab.core.memory import pause_garbage_collection
from linklab.core.pairs import (
    ComparisonVectors,
    align_pair_order,
    as_scores,
    as_vectors,
    count_shared,
    order_pairs,
)
from linklab.core.table import Records, RecordTable
from linklab.core.types import (
    AttrCompList,
    BlockDict,
    Clusters,
    Pair,
    Pairs,
    RecDict,
    ScoreDict,
    SimVecDict,
)
from linklab.errors import NotWrittenError, UserError, check_fraction, make_choice_error
lazy from linklab.execution.workers import count_workers
lazy from linklab.graph import dendrogram
lazy from linklab.graph.assignment import assign_optimally
lazy from linklab.graph.edges import build_graph, iter_record_pairs
lazy from linklab.graph.hierarchy import Agglomeration
lazy from linklab.graph.partition import index_clusters
lazy from linklab.graph.transitivity import find_open_triples, link_clusters
lazy from linklab.indexing.block_statistics import describe_blocks
lazy from linklab.indexing.candidates import Blocks
lazy from linklab.indexing.grouping import (
    group_by_key,
    group_by_values,
    join_passes,
    merge_blocks,
    merge_ranges,
)
lazy from linklab.indexing.hybrid import (
    find_hybrid_pairs,
    find_nearest_pairs,
    find_shared_key_pairs,
)
lazy from linklab.indexing.key_index import KeyIndex
lazy from linklab.indexing.keys import check_window, sort_keys, strip_accents
lazy from linklab.io.links import format_clusters, format_links, number_clusters
lazy from linklab.io.outputs import FileName, quote_cell, write_columns, write_text
lazy from linklab.io.records import build_rec_dict, read_source, read_sources
lazy from linklab.io.review import keep_answers
lazy from linklab.io.truth import read_pairs
lazy from linklab.models import ensemble, fellegi_sunter, supervised
lazy from linklab.models.adapters import apply_model
lazy from linklab.models.labels import UNKNOWN, check_classes, label_pairs
lazy from linklab.models.unsupervised import model as unsupervised_model
lazy from linklab.preprocessing.amounts import parse_number
lazy from linklab.preprocessing.assembly import build_table
lazy from linklab.similarity.engine import compare_blocks
lazy from linklab.similarity.vectorized import compare_as_text, normalize_with
