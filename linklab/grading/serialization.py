"""A student's result as JSON and back, so that no object of theirs reaches the marker."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from numbers import Number
from typing import Any


def serialize_value(value: Any) -> Any:
    """Turn arrays, views, generators and the like into plain data that JSON can hold."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Number):
        return float(value)  # type: ignore[arg-type]
    if isinstance(value, Mapping):
        return {
            "dict": [[serialize_value(key), serialize_value(item)] for key, item in value.items()]
        }
    if isinstance(value, Iterable):
        type_name = (
            "set" if isinstance(value, Set) else "tuple" if isinstance(value, tuple) else "list"
        )
        return {type_name: [serialize_value(item) for item in value]}
    return f"<{type(value).__name__}>"


def deserialize_value(data: Any, hashable: bool = False) -> Any:
    """Undo `serialize_value`. A member of a set, or a key, must be `hashable`."""
    if not isinstance(data, dict):
        return data
    ((type_name, items),) = data.items()
    if type_name == "dict":
        pairs = [
            (deserialize_value(key, True), deserialize_value(item, hashable)) for key, item in items
        ]
        return tuple(pairs) if hashable else dict(pairs)
    if type_name == "set":
        return (frozenset if hashable else set)(deserialize_value(item, True) for item in items)
    return (tuple if hashable or type_name == "tuple" else list)(
        deserialize_value(item, hashable) for item in items
    )


def format_value(value: Any, exact: bool = False) -> str:
    """Write a value as Python, with sets in order. Unless `exact`, floats are rounded."""

    def join(items: Iterable[Any]) -> str:
        return ", ".join(format_value(item, exact) for item in items)

    match value:
        case set() | frozenset():
            return f"{{{join(sorted(value, key=format_value))}}}" if value else "set()"
        case dict():
            return "{" + ", ".join(f"{join([k])}: {join([v])}" for k, v in value.items()) + "}"
        case list():
            return f"[{join(value)}]"
        case tuple():
            return f"({join(value)}{',' * (len(value) == 1)})"
        case float() if not exact:
            return repr(round(value, 6))
    return f"array({join([value.tolist()])})" if getattr(value, "ndim", 0) else repr(value)


def format_call(module: str, function: str, args: tuple, kwargs: dict[str, Any]) -> list[str]:
    """Return lines of Python that import what a call needs, and make the call."""
    arguments = [format_value(value, exact=True) for value in args]
    arguments += [f"{name}={format_value(value, exact=True)}" for name, value in kwargs.items()]
    call = f"{function}({', '.join(arguments)})"
    names = sorted(set(re.findall(r"[A-Za-z_]\w*", re.sub(r"'.*?'|\".*?\"", "", call))))
    lines = [f"from {module} import {function}"]
    for source in sorted(set(_iter_modules((args, kwargs))) - {"builtins"}):
        if used := [name for name in names if name in vars(sys.modules[source])]:
            lines.append(f"from {source} import {', '.join(used)}")
    return [*lines, call]


def _iter_modules(value: Any) -> Iterator[str]:
    """Yield the module that defines the type of a value, and of each value in a container."""
    yield type(value).__module__
    if isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _iter_modules(item)
