"""Call the functions in a student's directory, in a child process that can be stopped."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from linklab.errors import MachineError
from linklab.grading.errors import report_disk_errors
from linklab.grading.guard import CallPolicy
from linklab.grading.process import ChildProcess, Environment, ProcessExitError
from linklab.grading.scheme import Scheme
from linklab.grading.serialization import deserialize_value

START_TIMEOUT = 120
LOAD_TIMEOUT_FACTOR = 4  # loading a file may take this many times as long as a call
MAX_TIMEOUTS = 2  # for one task
MAX_ATTEMPTS = 3  # at a call during which the process ends
KILLED_STATUSES = {-1, -2, -9, -15}  # SIGHUP, SIGINT, SIGKILL and SIGTERM


class Outcome(NamedTuple):
    """The result of a call: a value, or else an error and its type."""

    value: Any = None
    error: str = ""
    error_type: str = ""
    printed: str = ""


class Runner:
    """Calls the tasks in `directory`, under the limits of `scheme`."""

    def __init__(self, directory: Path, scheme: Scheme, environment: Environment | None = None):
        self.directory, self.scheme = directory.resolve(), scheme
        self.environment = environment or Environment()
        self._child: ChildProcess | None = None
        self._loaded_tasks: set[str] = set()
        self._final_failures: dict[str, Outcome] = {}  # by file or task
        self._timeout_counts: Counter[str] = Counter()

    def call_task(
        self, file: str, task: str, args: tuple, kwargs: dict, stubs: dict, policy: CallPolicy
    ) -> Outcome:
        """Return the outcome of task(*args, **kwargs), whatever the student's code does.

        If the process ends, the call is repeated in a new one: only a crash that recurs, and is
        not a kill from outside, counts against the student.
        """
        if not (self.directory / file).is_file():
            return Outcome(error=f"there is no file {file}", error_type="Missing")
        statuses = []
        for _ in range(MAX_ATTEMPTS):
            try:
                return self._load_and_call(file, task, (args, kwargs, stubs), policy)
            except ProcessExitError as error:
                statuses.append(error.args[0])
                self.close()
        if statuses[-1] in KILLED_STATUSES:
            raise MachineError(
                f"The process that ran {task} was killed, in the last of {MAX_ATTEMPTS} attempts. "
                "Check the machine's free memory, and run again."
            )
        return Outcome(error=f"Python stopped with status {statuses[-1]}", error_type="Crash")

    def _load_and_call(self, file: str, task: str, call: tuple, policy: CallPolicy) -> Outcome:
        if failure := self._final_failures.get(file) or self._final_failures.get(task):
            return failure
        if task not in self._loaded_tasks:
            loading = self._request(
                (file, task, None, policy), LOAD_TIMEOUT_FACTOR * self.scheme.seconds
            )
            if loading.error:
                failure = loading._replace(error=f"{file} did not load: {loading.error}")
                self._final_failures[file if loading.error_type == "Timeout" else task] = failure
                return failure
            self._loaded_tasks.add(task)
        outcome = self._request((file, task, call, policy), self.scheme.seconds)
        self._timeout_counts[task] += outcome.error_type == "Timeout"
        if self._timeout_counts[task] == MAX_TIMEOUTS:
            error = f"not tried, after {MAX_TIMEOUTS} timeouts"
            self._final_failures[task] = outcome._replace(error=error)
        return outcome

    def _request(self, request: tuple, timeout: float) -> Outcome:
        child = self._child = self._child or self._start_child()
        try:
            reply = json.loads(child.send_request(request, timeout))
            texts = (str(reply.get(part, "")) for part in Outcome._fields[1:])
            outcome = Outcome(deserialize_value(reply.get("value")), *texts)
        except TimeoutError:
            outcome = Outcome(error=f"no answer after {timeout:g} s", error_type="Timeout")
        except ValueError, TypeError, AttributeError, RecursionError:
            outcome = Outcome(error="the result was far too large", error_type="Crash")
        if outcome.error_type in ("Timeout", "Crash", "MemoryError", "DiskFull"):
            self.close()
        if outcome.error_type == "DiskFull":
            with report_disk_errors(self.environment.scratch_directory or self.directory):
                raise OSError(0, outcome.error)
        return outcome

    def _start_child(self) -> ChildProcess:
        """Return a process that is ready. No student's code has run, so a failure is not theirs."""
        memory_bytes = int(self.scheme.memory_mb * 2**20)
        setup = os.fsencode(self.directory), memory_bytes, self.scheme.barred
        for _ in range(MAX_ATTEMPTS):
            child = self._child = ChildProcess(self.directory, self.environment)
            try:
                child.send_request(setup, START_TIMEOUT)
                return child
            except TimeoutError, ProcessExitError:
                self.close()
        raise MachineError(
            f"Python did not start in {MAX_ATTEMPTS} attempts. Check the machine's free memory, "
            f"and memory_mb = {self.scheme.memory_mb:g} in marks.toml."
        )

    def close(self) -> None:
        """End the child process. The next call starts another."""
        if self._child:
            self._child.stop()
        self._child = None
        self._loaded_tasks.clear()
