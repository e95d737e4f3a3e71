"""A progress bar for long steps."""

import sys
from collections.abc import Iterable

DELAY_SECONDS = 0.5


def track_progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Yield the items; on a terminal, show a bar once they have taken half a second."""
    if not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, delay=DELAY_SECONDS)
