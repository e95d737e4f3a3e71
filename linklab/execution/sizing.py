"""Run tasks on this machine's threads, if there is enough data to repay them."""

from collections.abc import Callable, Sequence

from linklab.execution import tasks

MIN_PARALLEL_BYTES = 1 << 23


def map_if_large[T, R](
    function: Callable[[T], R], items: Sequence[T], sizes: Sequence[int]
) -> list[R]:
    """Return function(item) for each item, given their sizes in bytes. The largest start first.

    No cluster is used: this is for functions that take less time than sending their items would.
    """
    if sum(sizes) < MIN_PARALLEL_BYTES:
        return list(map(function, items))
    order = sorted(range(len(items)), key=lambda index: -sizes[index])
    with tasks.use_cluster(None):
        results = tasks.map_parallel(function, [items[index] for index in order])
    return [results[position] for position in sorted(range(len(order)), key=order.__getitem__)]
