"""Build millions of small objects without Python searching them for cycles again and again."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
lazy import ctypes

MAX_REUSED_BYTES = 1 << 23

_freeze_after_pause = False


def collect_garbage_seldom() -> None:
    """For a command: search for cycles only after many allocations."""
    gc.set_threshold(100_000)


def expect_to_exit_soon() -> None:
    """For a command: search for cycles seldom, and never among what was built in a pause."""
    global _freeze_after_pause
    _freeze_after_pause = True
    collect_garbage_seldom()


def keep_freed_memory() -> None:
    """For a command: let temporary arrays reuse memory, where each would fault in new pages.

    glibc's malloc returns freed memory to the system, unless it has seen a larger block freed.
    With another allocator this does nothing.
    """
    bytes(MAX_REUSED_BYTES)  # its pages are never touched


def release_freed_memory() -> None:
    """Return freed memory to the system. glibc's malloc keeps it for the thread that freed it.

    With another allocator this does nothing.
    """
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def leave_for_exit(value: object) -> None:
    """For a command: let the system reclaim something whole, rather than object by object."""
    cycle = [value]
    cycle.append(cycle)
    gc.freeze()


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Pause the cycle collector for a block, or for a function that this decorates."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if _freeze_after_pause:
                gc.freeze()
            gc.enable()
