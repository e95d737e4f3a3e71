"""What a run leaves beside its clusters, so that the next need only score what has changed.

The file is a cache: it holds no ids and no values, and without it a run scores every pair.
"""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Floats, Ints
from linklab.core.hashing import Hashes
from linklab.io.outputs import FileName, replace_atomically

NON_MATCH, MATCH, POTENTIAL = range(3)


class State(NamedTuple):
    """A fingerprint for each record of a table, and each candidate pair as two of its rows."""

    linklab_method: str  # a digest of everything but the records that decides a score
    changed_count: int  # the records that were added, changed or removed since a full run
    fingerprints: Hashes
    first: Ints
    second: Ints
    scores: Floats
    decisions: Ints  # NON_MATCH, MATCH or POTENTIAL


def write_state(file_name: FileName, state: State) -> None:
    """Write an archive of arrays, whole or not at all."""
    with replace_atomically(file_name) as path, path.open("wb") as file:
        np.savez(file, allow_pickle=False, **state._asdict())


def read_state(path: Path) -> State | None:
    """Return what `write_state` wrote, or None if the file is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            method, changed_count, *arrays = (archive[name] for name in State._fields)
        return State(str(method), int(changed_count), *arrays)
    except OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile:
        return None
