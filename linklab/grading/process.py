"""Start, query and stop the child process that runs a student's code."""

import math
import os
import pickle
import subprocess
import sys
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

from linklab.errors import MachineError
from linklab.grading.errors import report_disk_errors
from linklab.grading.limits import kill_descendants

POLL_SECONDS = 0.1
INHERITED_VARIABLES = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH")  # Python needs these to start
SCRATCH_VARIABLES = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP")
FIXED_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MPLBACKEND": "Agg",
}


@dataclass(frozen=True)
class Environment:
    """Where, and as whom, a student's code runs."""

    machinery_directory: Path = Path(__file__).resolve().parents[2]  # holds linklab/
    scratch_directory: Path | None = None  # None: the system's temporary directory
    user_id: int | None = None  # also the group id. None: the current user
    max_reply_bytes: int = 1 << 20
    cancellation: Event = field(default_factory=Event)  # once set, every request raises


class ProcessExitError(Exception):
    """The child process ended before it replied."""


class ChildProcess:
    """The process, and a thread that reads from it: a pipe has no timeout on Windows."""

    def __init__(self, directory: Path, environment: Environment) -> None:
        self.environment, parent = environment, environment.scratch_directory
        with report_disk_errors(parent or "TMPDIR"):
            self.scratch = TemporaryDirectory("", "linklab-", parent, ignore_cleanup_errors=True)
        variables = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        variables |= FIXED_VARIABLES | dict.fromkeys(SCRATCH_VARIABLES, self.scratch.name)
        paths = [str(environment.machinery_directory), *map(os.path.abspath, sys.path)]
        variables["PYTHONPATH"] = os.pathsep.join(paths)
        identity: dict[str, Any] = {}
        if (user_id := environment.user_id) is not None:
            identity = {"user": user_id, "group": user_id, "extra_groups": []}
            for path in Path(self.scratch.name), directory, *directory.rglob("*"):
                os.chown(path, user_id, user_id, follow_symlinks=False)
        try:
            self.process: Any = subprocess.Popen(
                [sys.executable, "-s", "-P", "-m", "linklab.grading.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=directory,
                env=variables,
                start_new_session=True,  # a process group for all that the student's code starts
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                **identity,
            )
        except OSError as error:
            self.scratch.cleanup()
            raise MachineError(f"Cannot start {sys.executable}: {error.strerror}.") from None
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=self._read_replies, daemon=True).start()

    def _read_replies(self) -> None:
        limit = self.environment.max_reply_bytes
        with suppress(OSError), self.process.stdout as stream:
            while (reply := stream.readline(limit)).endswith(b"\n"):
                self._replies.put(reply)
            if len(reply) == limit:  # too large to be valid
                self._replies.put(reply)
        self._replies.put(b"")

    def send_request(self, request: tuple, timeout: float) -> bytes:
        """Return the reply, or raise TimeoutError, ProcessExitError or CancelledError.

        The timeout is counted in polls, so time for which the machine is suspended is free.
        """
        with suppress(OSError):  # the process has ended, which the reading thread finds too
            pickle.dump(
                pickle.dumps(request), self.process.stdin
            )  # as bytes, for the child's queue
            self.process.stdin.flush()
        for _ in range(math.ceil(timeout / POLL_SECONDS)):
            if self.environment.cancellation.is_set():
                raise CancelledError
            try:
                reply = self._replies.get(timeout=POLL_SECONDS)
            except Empty:
                if self.process.poll() is None:
                    continue
                reply = b""  # a process that it forked keeps the pipe open
            if reply:
                return reply
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout=1)
            raise ProcessExitError(self.process.returncode)
        raise TimeoutError

    def stop(self) -> None:
        """End the process and all that it started, and remove its temporary files."""
        kill_descendants(self.process.pid, self.scratch.name)
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()
        self.scratch.cleanup()
