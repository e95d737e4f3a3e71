"""The command line: the driver's flags and the `linklab` command."""

import os
import sys
from types import TracebackType

from linklab.core import imports, memory
lazy from linklab.cli.driver import run_driver


def prepare_process() -> None:
    """Set up a command's process. Call it before NumPy is imported, which takes a moment."""
    # Idle BLAS threads otherwise spin for a while, on a core that our own threads need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    sys.excepthook = _report_uncaught_error
    memory.collect_garbage_seldom()
    memory.keep_freed_memory()
    imports.import_library("numpy.lib")  # a run uses only half of NumPy's modules


def _report_uncaught_error(
    error_type: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    if isinstance(error, KeyboardInterrupt):
        print("Stopped.", file=sys.stderr)
    else:
        sys.__excepthook__(error_type, error, traceback)
