"""Faults of the machine, which must never become a student's mark."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from linklab.errors import MachineError

PROBE_BYTES = 1 << 16


@contextmanager
def report_disk_errors(directory: Path | str) -> Iterator[None]:
    """Turn an OSError into a MachineError that names the disk by its temporary `directory`."""
    try:
        yield
    except OSError as error:
        raise MachineError(
            f"Cannot write to the temporary disk at {directory}: {error.strerror}. "
            "Free some space there, or set TMPDIR to another disk, and run again."
        ) from None


def check_disk_space(directory: Path) -> None:
    """Raise MachineError unless a small file can be written in `directory`."""
    with report_disk_errors(directory), TemporaryFile(dir=directory) as file:
        file.write(os.urandom(PROBE_BYTES))
