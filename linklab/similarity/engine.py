"""The engine behind compareBlocks. It runs the functions that it is given, as seldom as it can."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import takewhile
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np

from linklab.core.arrays import Floats, Ints, factorize, make_slices
from linklab.core.columns import Column
from linklab.core.imports import import_library
from linklab.core.pairs import ComparisonVectors
from linklab.core.recoding import select_rows
from linklab.core.types import AttrCompList, Comparator, RecDict
from linklab.errors import MachineError, UserError
from linklab.execution import tasks, workers
from linklab.execution.progress import track_progress
from linklab.indexing.candidates import Blocks
from linklab.indexing.partitions import PartitionedPairs
from linklab.similarity import vectorized
from linklab.similarity.encoding import read_columns
lazy from linklab.similarity.partitioned import PartitionedVectors

TRIAL_PAIRS = 300  # compared here first, to learn how long the rest would take
# A pair can cost the product of its lengths. Long values go fewer at a time, for Ctrl-C's sake.
TRIAL_CELLS, CHUNK_CELLS = 2**22, 2**32
MIN_SECONDS_FOR_WORKERS = 0.7  # seconds of work that repay starting them
CHUNK_SECONDS = 0.1
ROUNDING = 1e-6  # how far outside 0 to 1 a similarity may stray; float32 needs this much
SMALL_JOB_PAIRS = 1 << 16
MIN_SCATTERED_VALUES = 50_000  # a column with more is prepared for only the values that are used

type Work = tuple[Column, Floats]  # a column, and where its similarities go


def compare_blocks(
    blocks: Blocks,
    rec_a: RecDict,
    rec_b: RecDict,
    attr_comp_list: AttrCompList,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> ComparisonVectors:
    """Compare each candidate pair once."""
    if not attr_comp_list:
        raise UserError("The comparison list is empty. Give at least one comparison.")
    blocks.check_size()
    ids_a, ids_b, columns = read_columns(attr_comp_list, rec_a, rec_b)
    with tasks.use_workers(jobs, scheduler):
        if tasks.get_cluster():
            return _compare_on_cluster(
                blocks.partition(ids_a, ids_b), (ids_a, ids_b), columns, jobs
            )
    rows_a, rows_b = blocks.build(ids_a, ids_b)
    matrix = compare_rows(columns, rows_a, rows_b, jobs)
    return ComparisonVectors(ids_a, ids_b, rows_a, rows_b, matrix, columns, jobs)


def _compare_on_cluster(
    pairs: PartitionedPairs,
    ids: tuple[list[str], list[str]],
    columns: Sequence[Column],
    jobs: int | None,
) -> ComparisonVectors:
    """Have the workers compare their partitions, once they have repeated a trial made here."""
    rows = pairs.get_rows(np.arange(0, len(pairs), len(pairs) // TRIAL_PAIRS + 1))
    indices = (np.arange(len(rows[0])),) * 2
    for column in columns:
        if not isinstance(column.function, vectorized.VectorizedComparator):
            trial = partial(_compare_partition, [select_rows(column, *rows)])
            expected = trial(indices)
            try:
                is_repeated = np.array_equal(tasks.map_parallel(trial, [indices])[0], expected)
            except MachineError:
                raise
            except Exception:  # it ran here, so the fault lies in sending it
                is_repeated = False
            if not is_repeated:
                raise UserError(
                    f"The cluster's workers cannot run the comparison of {column.name} as it runs "
                    "here. Install the same libraries there, import your own modules at the top "
                    "of the file, or leave out --scheduler."
                )
    shared_columns = tasks.share(columns)
    matrices = tasks.map_deferred(partial(_compare_partition, shared_columns), pairs.handles)
    tasks.map_parallel(len, matrices)  # waits, and raises a comparator's error in this step
    return PartitionedVectors(ids, pairs, matrices, columns, shared_columns, jobs)


def _compare_partition(columns: Sequence[Column], rows: tuple[Ints, Ints]) -> Floats:
    return compare_rows(columns, *rows, jobs=1)


def compare_rows(
    columns: Sequence[Column], rows_a: Ints, rows_b: Ints, jobs: int | None = None
) -> Floats:
    """Return the similarities of any pairs of rows: a row for each pair, a column an attribute."""
    jobs = tasks.count_threads() if jobs is None else workers.count_workers(jobs)
    matrix = np.empty((len(rows_a), len(columns)), order="F")
    if not len(rows_a):
        return matrix
    work = list(zip(columns, matrix.T, strict=True))
    vectorized_work = [
        each for each in work if isinstance(each[0].function, vectorized.VectorizedComparator)
    ]
    if vectorized_work:
        _score_vectorized(vectorized_work, rows_a, rows_b, jobs)
    started = False
    for column, result in work:  # one column's distinct pairs in memory at a time
        if not isinstance(column.function, vectorized.VectorizedComparator):
            started = _score_distinct(DistinctPairs(column, rows_a, rows_b), result, jobs, started)
    return matrix


def _score_vectorized(work: Sequence[Work], rows_a: Ints, rows_b: Ints, jobs: int) -> None:
    """Fill the columns of vectorized comparators on threads: they release the GIL.

    A task is a chunk of pairs in every column, or else one whole column: in a small job, and for
    a column with many values. That prepares only the values in use, and then frees them.
    """
    length = max(column.length for column, _ in work)
    max_size = min(CHUNK_CELLS // length**2, 2**18)
    parts = make_slices(len(rows_a), min(max(len(rows_a) // 8 + 1, SMALL_JOB_PAIRS), max_size))
    is_stopped = False

    def fill_column(column: Column, result: Floats) -> None:
        if _has_many_values(column, len(rows_a)):
            column = select_rows(column, rows_a, rows_b)
            codes_a, codes_b = column.codes_a, column.codes_b
        else:
            codes_a, codes_b = column.codes_a.take(rows_a), column.codes_b.take(rows_b)
        for part in takewhile(lambda _: not is_stopped, parts):
            result[part] = vectorized.score_pairs(
                _get_measure(column), codes_a[part], codes_b[part]
            )

    def fill_chunk(part: slice) -> None:
        grid = vectorized.find_grid(rows_a[part], rows_b[part])  # as in one large block
        chunk_a, chunk_b = grid[:2] if grid else (rows_a[part], rows_b[part])
        cells: Ints | slice = grid.cells if grid else part
        if grid and (np.diff(grid.cells) == 1).all():  # a slice is quicker
            cells = slice(grid.cells[0], grid.cells[-1] + 1)
        for column, result in chunked_work:
            measure = _get_measure(column)
            codes = column.codes_a.take(chunk_a), column.codes_b.take(chunk_b)
            if grid:
                result[part] = vectorized.score_table(measure, *codes).ravel()[cells]
            else:
                result[part] = vectorized.score_pairs(measure, *codes)

    calls: list[Callable[[], None]] = []
    chunked_work = []
    for column, result in sorted(work, key=lambda each: -len(each[0].values)):
        if not (has_many_values := _has_many_values(column, len(rows_a))):
            _get_measure(column)
        if has_many_values or len(rows_a) <= SMALL_JOB_PAIRS:
            calls.append(partial(fill_column, column, result))
        else:
            chunked_work.append((column, result))
    calls += [partial(fill_chunk, part) for part in parts if chunked_work]
    pool = tasks.make_thread_pool(jobs)
    try:
        # BLAS's own threads would compete with ours.
        with import_library("threadpoolctl").threadpool_limits(1, "blas"):
            list(track_progress(pool.map(operator.call, calls), "compare", len(calls)))
    finally:
        is_stopped = True
        pool.shutdown(cancel_futures=True)


def _has_many_values(column: Column, pair_count: int) -> bool:
    is_separable = not getattr(column.function, "needs_whole_column", False)
    return is_separable and len(column.values) > max(MIN_SCATTERED_VALUES, pair_count // 16)


def _get_measure(column: Column) -> vectorized.Measure | None:
    function: Any = column.function
    if function not in column.measures:
        column.measures[function] = function.bind(column.values)
    return column.measures[function]


class DistinctPairs:
    """The distinct pairs of values in one column, waiting for their scores."""

    def __init__(self, column: Column, rows_a: Ints, rows_b: Ints) -> None:
        self.column = column
        width = len(column.values)
        distinct, self.inverse = factorize(
            column.codes_a[rows_a] * np.int64(width) + column.codes_b[rows_b]
        )
        self.codes_a, self.codes_b = np.divmod(distinct, width)
        self.scores = np.empty(len(distinct))

        # Score a sample of them now. This times the function, and shows its errors plainly.
        size = min(TRIAL_PAIRS, TRIAL_CELLS // column.length**2 + 1)
        self.trial = np.arange(0, len(distinct), len(distinct) // size + 1)
        self.rest = np.delete(np.arange(len(distinct)), self.trial)
        started = perf_counter()
        self.scores[self.trial] = call_each(column.function, *self.get_texts(self.trial))
        self.seconds_each = (perf_counter() - started) / len(self.trial) + 1e-9

    def get_texts(self, indices: Ints) -> tuple[list[str], list[str]]:
        """Return the two values of each selected pair."""
        values = self.column.values
        return values[self.codes_a[indices]].tolist(), values[self.codes_b[indices]].tolist()

    def serialize_for_workers(self, jobs: int) -> bytes | None:
        """Return the function serialized for workers, if they can repeat the trial with it."""
        try:
            serialized = workers.serialize_function(self.column.function)
            calls = [(call_each, serialized, *self.get_texts(self.trial))]
            (scores,) = workers.run_tasks(calls, jobs)
        except Exception:  # it ran here, so the fault lies in sending it
            return None
        return serialized if np.array_equal(scores, self.scores[self.trial]) else None


def _score_distinct(pairs: DistinctPairs, result: Floats, jobs: int, started: bool) -> bool:
    """Fill a column by calling its function, and return whether workers have now started."""
    column, size = pairs.column, int(CHUNK_SECONDS / pairs.seconds_each) + 1
    parts = [pairs.rest[part] for part in make_slices(len(pairs.rest), size)]
    min_seconds = (
        min(2 * CHUNK_SECONDS, MIN_SECONDS_FOR_WORKERS) if started else MIN_SECONDS_FOR_WORKERS
    )
    serialized = None
    if jobs > 1 and pairs.seconds_each * len(pairs.rest) > min_seconds:
        serialized = pairs.serialize_for_workers(jobs)
    scored: Iterable[Floats]
    if serialized:
        calls = ((call_each, serialized, *pairs.get_texts(part)) for part in parts)
        scored = workers.run_tasks(calls, jobs)
    else:
        scored = (call_each(column.function, *pairs.get_texts(part)) for part in parts)
    for scores, part in zip(track_progress(scored, column.name, len(parts)), parts, strict=True):
        pairs.scores[part] = scores
    result[:] = pairs.scores[pairs.inverse]
    return started or bool(serialized)


def call_each(function: Comparator, texts_a: list[str], texts_b: list[str]) -> Floats:
    """Call a comparator on each pair of values, and check that it returns similarities."""
    results = [function(a, b) for a, b in zip(texts_a, texts_b, strict=True)]
    numeric_types = {each for each in set(map(type, results)) if issubclass(each, Real | np.bool_)}
    scores = np.array([each if type(each) in numeric_types else np.nan for each in results], float)
    if not (valid := (scores >= -ROUNDING) & (scores <= 1 + ROUNDING)).all():
        index = int(valid.argmin())
        raise UserError(
            f"{getattr(function, '__name__', function)}({texts_a[index]!r}, {texts_b[index]!r}) "
            f"returned {results[index]!r}. A comparator must return a number from 0 to 1."
        )
    return scores
