"""Keep libraries, the machinery and provided functions from doing a student's task.

Names are dotted prefixes: "rapidfuzz", "linklab.rules.Rule", "clustering.hierarchicalClustering".
A function is known by where it is defined, so neither the facade nor an alias hides it.
"""

import builtins
import importlib
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import CodeType, FrameType, ModuleType, SimpleNamespace
from typing import Any, NoReturn

# The machinery that any task may call: containers, checks of arguments and normalizers.
HELPERS = "linklab.core", "linklab.errors", "linklab.dates", "linklab.preprocessing"
MACHINERY_DIRECTORY = os.path.dirname(os.path.dirname(__file__))
SENTINEL_FILE = "saveLinkResult.py"  # a directory with this file is a copy of the lab modules
STUDENT, MACHINERY, IMPORT = "student", "machinery", "import"  # the types of caller
TOOL_ID = 3  # of sys.monitoring; Python reserves 0, 1, 2 and 5


class BarredError(Exception):
    """Raised by a call to something that would do a task for the student."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} may not do a task for you. Write the steps yourself.")


@dataclass(frozen=True)
class CallPolicy:
    """What one task may call, apart from the student's own functions and ordinary libraries."""

    helpers: tuple[str, ...] = ()  # the machinery that it may call beyond HELPERS
    barred: tuple[str, ...] = ()  # provided functions that it may not call, even indirectly


class BarredModule(ModuleType):
    """Replaces a barred module and its attributes. An import succeeds, and a call raises."""

    def __getattr__(self, name: str) -> BarredModule:
        if name.startswith("__"):
            raise AttributeError(name)
        return BarredModule(self.__name__)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise BarredError(self.__name__)


def has_prefix(name: str, prefixes: Collection[str]) -> bool:
    """Tell whether a dotted name is one of `prefixes`, or is inside one."""
    return any(f"{name}.".startswith(f"{prefix}.") for prefix in prefixes)


def bar_imports(directory: str, barred: Collection[str]) -> None:
    """Give a BarredModule to any code that imports a barred module, except the machinery."""
    real_import, real_import_module = builtins.__import__, importlib.import_module

    def is_exempt(namespace: dict[str, Any] | None) -> bool:
        """Tell whether the machinery makes this import, itself or through a library."""
        if has_prefix(str((namespace or {}).get("__name__")), ["linklab"]):
            return True
        callers = iter_callers(sys._getframe(2), directory)
        return next((caller for caller in callers if caller != IMPORT), None) == MACHINERY

    def import_names(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if level or name.partition(".")[0] not in packages or is_exempt(globals):
            return real_import(name, globals, locals, fromlist, level)
        if has_prefix(name, barred):
            return BarredModule(name)
        full_names = {item: f"{name}.{item}" for item in fromlist or ()}
        members = {k: BarredModule(v) for k, v in full_names.items() if has_prefix(v, barred)}
        others = [item for item in full_names if item not in members]
        module = real_import(name, globals, locals, others, level)
        if not members:
            return module
        return SimpleNamespace(members, **{item: getattr(module, item) for item in others})

    def import_module(name: str, package: str | None = None) -> ModuleType:
        if has_prefix(name, barred) and not is_exempt(sys._getframe(1).f_globals):
            return BarredModule(name)
        return real_import_module(name, package)

    packages = {name.partition(".")[0] for name in barred}
    builtins.__import__, importlib.import_module = import_names, import_module


@cache
def get_module_name(path: str, student_directory: str) -> str:
    """Return the dotted name of a file of the machinery or of the student; "" for any other."""
    prefixes = {MACHINERY_DIRECTORY: "linklab.", student_directory: ""}
    # The inner directory decides: a checkout holds linklab/, and a wheel's linklab/ the solution.
    for directory, prefix in sorted(prefixes.items(), reverse=True):
        if path.startswith(directory + os.sep):
            name = prefix + path[len(directory) + 1 :].removesuffix(".py").replace(os.sep, ".")
            return "" if "site-packages" in name else name  # a student's .venv is not their code
    return ""


@cache  # every call of a task checks the same functions again
def classify_function(
    name: str, barred: tuple[str, ...], helpers: tuple[str, ...]
) -> tuple[bool, bool]:
    """Return whether a function is barred, and whether any code may call it."""
    is_barred = has_prefix(name, barred)
    is_restricted = has_prefix(name, ["linklab"]) and not has_prefix(name, helpers)
    return is_barred, not is_barred and not is_restricted


@contextmanager
def guard_calls(directory: str, policy: CallPolicy, barred: Collection[str]) -> Iterator[None]:
    """Raise BarredError if the code in `directory` breaks `policy` or reaches a `barred` name.

    The error is raised at the call, and again at the end in case that code caught it.
    """
    barred = (*barred, *policy.barred)
    helpers = (*HELPERS, *policy.helpers, "linklab.grading")
    violations: list[str] = []

    def check_call(code: CodeType, offset: int) -> Any:
        if not (module := get_module_name(code.co_filename, directory)):
            return sys.monitoring.DISABLE  # this function is not checked again
        name = f"{module}.{code.co_qualname}"
        is_barred, is_free = classify_function(name, barred, helpers)
        if is_free:
            return sys.monitoring.DISABLE
        callers = iter_callers(sys._getframe(1).f_back, directory)
        if is_barred:  # also through the machinery
            callers = (caller for caller in callers if caller != MACHINERY)
        if next(callers, None) == STUDENT:
            violations.append(name)
            raise BarredError(name)
        return None

    monitoring = sys.monitoring
    monitoring.use_tool_id(TOOL_ID, "linklab")
    monitoring.register_callback(TOOL_ID, monitoring.events.PY_START, check_call)
    monitoring.restart_events()
    monitoring.set_events(TOOL_ID, monitoring.events.PY_START)
    try:
        yield
    finally:
        monitoring.free_tool_id(TOOL_ID)
    if violations:
        raise BarredError(violations[0])


def iter_callers(frame: FrameType | None, directory: str) -> Iterator[str]:
    """Yield STUDENT, MACHINERY or IMPORT for each such frame from `frame` outwards."""
    while frame:
        path, frame = frame.f_code.co_filename, frame.f_back
        if path.startswith("<frozen importlib"):
            yield IMPORT
        elif path != __file__ and (module := get_module_name(path, directory)):
            # The marker acts for the student, whose task may be an alias of a barred function.
            is_machinery = module.startswith("linklab.") and ".grading." not in module
            yield MACHINERY if is_machinery else STUDENT


def bar_other_solutions(student_directory: str) -> None:
    """Raise on opening any other copy of the lab modules, such as the installed solution."""
    own_prefix = os.path.join(os.path.realpath(student_directory), "")

    def check_open(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and str(arguments[0]).endswith((".py", ".pyc")):
            path = str(arguments[0])
            directory = os.path.dirname(path).removesuffix("__pycache__")
            is_lab_module = os.path.exists(os.path.join(directory, SENTINEL_FILE))
            if is_lab_module and not os.path.realpath(path).startswith(own_prefix):
                raise BarredError("Code from another copy of the lab modules")

    sys.addaudithook(check_open)
