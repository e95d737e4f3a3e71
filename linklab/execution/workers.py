"""Run chunks of work in joblib's worker processes, and send a user's functions to workers."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType
from typing import Any
lazy import dis
lazy import pickle
lazy import signal
lazy import sysconfig

from linklab.errors import MachineError, UserError

MAX_ATTEMPTS = 3


def count_workers(jobs: int | None) -> int:
    """Return how many workers to use: by default, or for -1, one for each core."""
    if jobs is None or jobs == -1:
        return os.cpu_count() or 1
    if jobs < 1:
        raise UserError(f"The number of jobs must be 1 or more, or -1 for all cores, not {jobs}.")
    return min(jobs, os.cpu_count() or 1)


def serialize_function(
    function: Callable[..., Any], persistent_id: Callable[[Any], Any] | None = None
) -> bytes:
    """Pickle a function with the user's code that it calls, exactly as that code is now.

    A worker that imported `comparison` afresh would miss a change such as `comparison.Q = 3`,
    and one on another machine would not find the module at all.
    """
    import cloudpickle

    modules: list[Any] = list(map(sys.modules.get, _list_users_modules(tuple(sys.modules))))
    names, cached_function = {module.__name__ for module in modules}, type(cache(len))

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, CodeType) and names & _list_imports(value):
                raise pickle.PicklingError(f"{value.co_name} would import a module afresh")
            if type(value) is cached_function and value.__module__ in names:  # else sent by name
                return _restore_cache, (value.__wrapped__, value.cache_parameters())
            return super().reducer_override(value)

    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickler = Pickler(buffer := io.BytesIO())
        if persistent_id:
            pickler.persistent_id = persistent_id
        pickler.dump(function)
        return buffer.getvalue()
    finally:
        for module in set(modules):
            cloudpickle.unregister_pickle_by_value(module)


def _list_imports(code: CodeType) -> set[str]:
    """Return the modules that a function imports in its body."""
    return {step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"}


def _restore_cache(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


@lru_cache(maxsize=1)
def _list_users_modules(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _is_users_code(sys.modules.get(name))]


def _is_users_code(module: Any) -> bool:
    """Tell the lab modules and the user's own from the machinery and installed libraries."""
    attributes = getattr(module, "__dict__", {})
    name, file = attributes.get("__name__", ""), attributes.get("__file__") or ""
    if not file.endswith(".py") or sys.modules.get(name) is not module:
        return False
    if Path(file).parent == Path(__file__).parents[1] / "reference":
        return True
    installed = file.startswith(sysconfig.get_path("stdlib")) or bool(
        {"site-packages", "dist-packages"}.intersection(Path(file).parts)
    )
    return not installed and name.partition(".")[0] != "linklab"


def _deserialize_and_call(task: Callable[..., Any], serialized: bytes, *arguments: Any) -> Any:
    """In a worker: call the task with the serialized function and the arguments."""
    with redirect_stdout(sys.stderr):  # a worker's prints must not corrupt --json
        return task(pickle.loads(serialized), *arguments)


def run_tasks(calls: Iterable[tuple[Any, ...]], jobs: int) -> Iterator[Any]:
    """Yield, in order, the result of each (task, serialized function, arguments...)."""
    results, next_index = {}, 0
    for index, result in map_tasks(_deserialize_and_call, calls, jobs):
        results[index] = result
        while next_index in results:
            yield results.pop(next_index)
            next_index += 1


def map_tasks[T](
    function: Callable[..., T],
    argument_lists: Iterable[Sequence[Any]],
    jobs: int,
) -> Iterator[tuple[int, T]]:
    """Yield (index, function(*arguments)) for each argument list, as the workers finish.

    If a worker is killed, the unfinished tasks run again. MachineError follows MAX_ATTEMPTS
    attempts in which no task finishes.
    """
    from concurrent.futures.process import BrokenProcessPool

    from joblib import Parallel, cpu_count, delayed

    pending, failure_count = dict(enumerate(argument_lists)), 0
    options = {"batch_size": 1, "return_as": "generator_unordered"}
    while pending:
        # A container may allow fewer cores than it shows.
        parallel = Parallel(min(jobs, cpu_count()), max_nbytes=None, **options)
        tasks = [delayed(_call_with_index)(function, *item) for item in pending.items()]
        try:
            with _defer_interrupts():
                results = parallel(tasks)
            for index, result in results:
                del pending[index]
                failure_count = 0
                yield index, result
        except BrokenProcessPool as error:
            if "terminated" not in str(error):  # a task could not be deserialized
                raise
            if (failure_count := failure_count + 1) == MAX_ATTEMPTS:
                raise MachineError(
                    f"A worker process was killed {MAX_ATTEMPTS} times in a row, perhaps for lack "
                    "of memory. Close other programs, or give --jobs 1."
                ) from None


def _call_with_index[T](function: Callable[..., T], index: int, arguments: Any) -> tuple[int, T]:
    return index, function(*arguments)


@contextmanager
def _defer_interrupts() -> Iterator[None]:
    """Block SIGINT while workers start. They inherit the mask, and so ignore Ctrl-C."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker

    resource_tracker.ensure_running()  # starting either one unblocks SIGINT
    loky_resource_tracker.ensure_running()
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
