"""A connection to a Dask scheduler.

Every input goes through the scheduler, which keeps it. So whatever a lost worker held can be
computed again.
"""

import io
import operator
import pickle
import sys
import time
import warnings
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import redirect_stdout
from contextvars import Context
from functools import partial, wraps
from itertools import cycle
from threading import Thread
from typing import Any
from uuid import uuid4

import numpy as np

from linklab.errors import MachineError, UserError
from linklab.execution.workers import count_workers, serialize_function

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 120  # how long a cluster may have no worker
POLL_SECONDS = 1


class ClusterLostError(MachineError):
    """The Dask cluster went away during a run."""


def _run_in_empty_context[**P, T](method: Callable[P, T]) -> Callable[P, T]:
    """The client's event loop would otherwise keep the caller's context, and so its whole run."""

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return Context().run(method, *args, **kwargs)

    return call


class Cluster:
    """It stays connected as long as it is referenced, as by a result whose pairs it holds."""

    @_run_in_empty_context
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise UserError(
                '--scheduler needs Dask. In the project: pip install ".[dask]"'
            ) from None
        self.address, self.dask = address, distributed
        try:
            client = distributed.Client(
                address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except OSError, ValueError:
            raise UserError(
                f"No Dask scheduler answers at {address}. Start one, or check the address."
            ) from None
        self.client = client
        weakref.finalize(self, _close_client, client)
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise UserError(f"The scheduler at {address} has no workers. Start one.") from None
        try:
            client.run_on_scheduler(count_workers, 1)
            client.run(count_workers, 1)
        except Exception as error:  # Dask gives a failed import no type of its own
            raise UserError(
                f"The cluster at {address} cannot run linklab: {error}. "
                "Install it for the scheduler and each worker."
            ) from None

    @_run_in_empty_context
    def count_threads(self) -> int:
        """Return the number of threads that the workers have."""
        return sum(self.client.nthreads().values())

    def share(self, value: Any) -> Any:
        """Return a future that holds a value."""
        return self._submit_calls([partial(_identity, value)], "share")[0]

    def submit(self, function: Callable[[Any], Any], items: Sequence[Any], name: str) -> list[Any]:
        """Return a future for function(item) for each item."""
        if len(items) > 1 and len(self._serialize(function)[0]) > 1 << 16:
            function = partial(operator.call, self.share(function))
        return self._submit_calls([partial(function, item) for item in items], name)

    @_run_in_empty_context
    def fetch(self, futures: Sequence[Any]) -> list[Any]:
        """Wait for the values of some futures. A task's own exception is raised here."""
        deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
        try:
            while not self._wait(futures):
                if self.client.status == "running" and self.count_threads():
                    deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
                elif time.monotonic() > deadline:
                    raise CancelledError
            return [result.value for result in self.client.gather(list(futures))]
        except CancelledError, self.dask.comm.CommClosedError, self.dask.client.ClosedClientError:
            raise ClusterLostError(
                f"The cluster at {self.address} has stopped answering. Check it and its workers."
            ) from None
        except self.dask.KilledWorker:
            raise ClusterLostError(
                f"One task has killed several workers at {self.address}. Give them more memory."
            ) from None

    def _wait(self, futures: Sequence[Any]) -> bool:
        try:
            with self.client.as_current():
                self.dask.wait(futures, timeout=POLL_SECONDS)
        except TimeoutError:
            return any(future.status == "error" for future in futures)
        return True

    @_run_in_empty_context
    def select(self, futures: Sequence[Any], index: int) -> list[Any]:
        """Return a future for one item of each future's list."""
        return self.client.map(_select_item, futures, index=index, pure=False)

    @_run_in_empty_context
    def _submit_calls(self, calls: Sequence[Callable[[], Any]], name: str) -> list[Any]:
        """Deal the calls to the workers in turn.

        Dask would leave them all on the worker that holds a shared value. It still moves them to
        an idle worker, or from a lost one.
        """
        addresses = cycle(sorted(self.client.nthreads()) or [None])
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return [
                self.client.submit(
                    _deserialize_and_call,
                    *self._serialize(call),
                    key=f"{name}-{uuid4().hex}",  # Dask learns how long the tasks of a name take
                    workers=address,
                    allow_other_workers=bool(address),
                )
                for call, address in zip(calls, addresses, strict=False)
            ]

    def _serialize(self, call: Callable[..., Any]) -> tuple[Any, ...]:
        """Return the pickled call, and then the futures that were anywhere inside it."""
        futures: list[Any] = []

        def number_future(value: Any) -> int | None:
            if type(value) is not self.dask.Future:
                return None
            futures.append(value)
            return len(futures) - 1

        return _as_array(serialize_function(call, number_future)), *futures


def _close_client(client: Any) -> None:
    if client.asynchronous:  # garbage is being collected in the client's own thread
        Thread(target=client.close).start()
    else:
        client.close()


class _Result:
    """A task's value, which travels as one pickle. Dask's own frames would misalign its arrays."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_result, (_as_array(serialize_function(self.value)),)

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return sizeof(getattr(self.value, "__dict__", self.value))


def _as_array(serialized: bytes) -> Any:
    """Dask sends an array without copying it, whereas it copies bytes at each step."""
    return np.frombuffer(serialized, np.uint8)


def _load_result(serialized: Any) -> _Result:
    return _Result(pickle.loads(serialized))


def _deserialize_and_call(serialized: Any, *results: _Result) -> _Result:
    """On a worker: put the futures' values back into the call, and make it."""
    unpickler = pickle.Unpickler(io.BytesIO(serialized))
    unpickler.persistent_load = lambda n: results[n].value  # type: ignore[method-assign]
    with redirect_stdout(sys.stderr):
        return _Result(unpickler.load()())


def _select_item(result: _Result, index: int) -> _Result:
    return _Result(result.value[index])


def _identity(value: Any) -> Any:
    return value
