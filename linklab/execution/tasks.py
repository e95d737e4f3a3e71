"""Apply a function to many items: on this machine's threads, or on the workers of a Dask cluster.

A stage is written once, with these functions. On a cluster, `share` and `map_deferred` return
handles to values that stay on the workers, and a task that is given a handle receives its value.
On one machine a handle is simply the value. Tasks must not change their arguments.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

from linklab.core.imports import import_library
from linklab.execution.workers import count_workers
lazy from linklab.execution.cluster import Cluster

type Handle = Any

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def use_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run a block's tasks on `jobs` threads, or on a cluster. None keeps the present choice."""
    cluster = _cluster.get()
    if scheduler and (cluster is None or cluster.address != scheduler):
        cluster = Cluster(scheduler)
    with _jobs.set(_jobs.get() if jobs is None else count_workers(jobs)), _cluster.set(cluster):
        yield


@contextmanager
def use_cluster(cluster: Cluster | None) -> Iterator[None]:
    """Run a block's tasks on a connected cluster or, for None, on this machine."""
    with _cluster.set(cluster):
        yield


def get_cluster() -> Cluster | None:
    """Return the cluster that runs tasks, if there is one."""
    return _cluster.get()


def count_threads() -> int:
    """Return how many threads this machine may use."""
    return count_workers(_jobs.get())


def make_thread_pool(thread_count: int) -> ThreadPoolExecutor:
    """Return a pool of threads, without importing the modules that it needs only to log errors."""
    return import_library("concurrent.futures.thread").ThreadPoolExecutor(thread_count)


def share(value: Any) -> Handle:
    """Return a handle to a value that many tasks need, so that it travels once."""
    cluster = _cluster.get()
    return value if cluster is None else cluster.share(value)


def map_deferred(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Handle]:
    """Return a handle to function(item) for each item."""
    items = list(items)
    if cluster := _cluster.get():
        name = getattr(getattr(function, "func", function), "__name__", "task").strip("_")
        return cluster.submit(partial(_run_serially, function), items, name)
    if len(items) < 2 or (jobs := count_threads()) == 1:
        return list(map(function, items))
    pool = make_thread_pool(jobs)
    try:
        return list(pool.map(partial(_run_serially, function), items))
    finally:
        pool.shutdown(cancel_futures=True)


def fetch(handles: Sequence[Handle]) -> list[Any]:
    """Return the values behind some handles."""
    cluster = _cluster.get()
    return list(handles) if cluster is None else cluster.fetch(handles)


def map_parallel[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return function(item) for each item."""
    return fetch(map_deferred(function, items))


def transpose(handles: Sequence[Handle], count: int) -> list[list[Handle]]:
    """Given handles to lists of `count` pieces, return handles to every list's nth, for each n."""
    cluster = _cluster.get()
    if cluster is None:
        return [[pieces[index] for pieces in handles] for index in range(count)]
    return [cluster.select(handles, index) for index in range(count)]


def _run_serially(function: Callable[[Any], Any], item: Any) -> Any:
    """Call a task. Any tasks that it starts run in its own thread."""
    with _jobs.set(1), _cluster.set(None):
        return function(item)


def call_with[T](function: Callable[..., T], arguments: Iterable[Any]) -> T:
    """Return function(*arguments), for a task that has several."""
    return function(*arguments)
