"""How every command ends: one line for a mistake, and no work lost to a closed output."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, NoReturn, TextIO

from linklab.errors import MachineError, NotWrittenError, UserError


class _GuardedOutput:
    """Standard output that discards text after a failed write, so that the command can finish."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        self._guard(self.stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._guard(self.stream.flush)

    def _guard(self, method: Callable[..., Any], *arguments: str) -> None:
        try:
            method(*arguments)
        except OSError as error:
            self.error = error
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())


@contextmanager
def report_user_errors() -> Iterator[None]:
    """Show a user's mistake as one line, with exit status 2. Other errors keep their traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack 李
    output = _GuardedOutput(sys.stdout)
    try:
        with redirect_stdout(output):
            try:
                yield
            finally:
                output.flush()
        # A reader that has closed its pipe, which Windows reports as EINVAL, has had enough.
        if output.error and output.error.errno not in (errno.EPIPE, errno.EINVAL):
            raise MachineError(
                f"Cannot write to standard output: {output.error.strerror}. "
                "Any files that were asked for are written."
            )
    except (UserError, NotWrittenError) as error:
        _exit_with(f"Error: {' '.join(str(error).splitlines())}", 2)
    except MemoryError:
        _exit_with("Error: out of memory. Block on more columns, to compare fewer pairs.", 2)
    except KeyboardInterrupt:
        _exit_with("Stopped.", 130)


def _exit_with(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
