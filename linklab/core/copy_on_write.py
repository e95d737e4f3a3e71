"""A large set that stays a view of arrays until somebody changes it."""

from collections.abc import Iterable, Iterator, MutableSet, Set
from typing import Any

from linklab.core.memory import pause_garbage_collection

MAX_DECODED_ITEMS = 100_000  # up to here a real set or list takes under 0.1 s to build


class CopyOnWriteSet[T](MutableSet[T]):
    """A set with every method of `set`. The first change copies `contents` into a real one."""

    def __init__(self, contents: Set[T]) -> None:
        self.contents = contents

    def __len__(self) -> int:
        return len(self.contents)

    def __iter__(self) -> Iterator[T]:
        return iter(self.contents)

    def __contains__(self, item: object) -> bool:
        return item in self.contents

    def add(self, item: T) -> None:
        self._make_writable().add(item)

    def discard(self, item: T) -> None:
        self._make_writable().discard(item)

    def pop(self) -> T:
        return self._make_writable().pop()

    def clear(self) -> None:
        self.contents = set()

    def __getattr__(self, name: str) -> Any:
        """Offer the named methods of a set, such as `union` and `update`."""
        if name.startswith("_") or not hasattr(set, name):
            raise AttributeError(f"'set' object has no attribute {name!r}")
        is_read_only = hasattr(frozenset, name)
        return getattr(_decode(self.contents) if is_read_only else self._make_writable(), name)

    def _make_writable(self) -> set[T]:
        self.contents = _decode(self.contents)
        return self.contents

    @classmethod
    def _from_iterable(cls, items: Iterable[Any]) -> set[Any]:
        return set(items)

    def __reduce__(self) -> tuple[type, tuple[list[T]]]:
        return set, (list(self),)

    def __repr__(self) -> str:
        return repr(self.contents)


def make_set[T](view: Set[T]) -> MutableSet[T]:
    """Return the items of a read-only view as a set that may be changed: a real one if small."""
    return _decode(view) if len(view) <= MAX_DECODED_ITEMS else CopyOnWriteSet(view)


def get_contents[T](items: Iterable[T]) -> Iterable[T]:
    """Return what a CopyOnWriteSet now holds. Return anything else as it is."""
    return items.contents if isinstance(items, CopyOnWriteSet) else items


@pause_garbage_collection()
def _decode[T](items: Set[T]) -> set[T]:
    return items if isinstance(items, set) else set(items)
