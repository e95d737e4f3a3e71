"""Import a library without the parts of it that are never used."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import active_count
from types import ModuleType


@contextmanager
def defer_transitive_imports() -> Iterator[None]:
    """Make the imports of a library that the block imports lazy (PEP 810).

    Only use it for a library whose modules do not depend on the side effects of their imports.
    """
    previous_mode = sys.get_lazy_imports()
    if active_count() > 1:  # the mode is global, and would apply to the other threads too
        yield
        return
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(previous_mode)


def import_library(name: str) -> ModuleType:
    """Import a module, and defer each of its own imports until that is used."""
    with defer_transitive_imports():
        return import_module(name)
