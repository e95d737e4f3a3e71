"""Find the blockers that the settings name, and call each as its parameters ask."""

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from types import ModuleType
from typing import Any

from linklab.core.types import BlockDict
from linklab.errors import UserError
from linklab.pipeline.steps import warn
from linklab.pipeline.wiring import find_column
from linklab.settings import CHOICES, Settings
lazy from linklab.pipeline import updates

OPTIONS = {"window", "loose", "tight", "jobs", "seed"}  # passed to a parameter of that name
# Any other method, such as "slk" or a student's "initials", is the function slkBlocking or so.
ABBREVIATIONS = {
    "none": "no",
    "sorted": "sortedNeighbourhood",
    "keys": "sharedKey",
    "nearest": "nearestText",
}


def run_blockers(
    blocking: ModuleType, recA_dict: Any, recB_dict: Any, settings: Settings
) -> tuple[list[BlockDict], list[BlockDict]]:
    """Return each file's block_dict from each pass of a setting such as "simple:postcode+slk".

    A blocker takes one rec_dict or both, and then no columns, a list of them, or each by itself.
    """
    passes_a, passes_b = [], []
    for method, blocker, names in _list_passes(blocking, settings):
        parameters = signature(blocker).parameters
        options = {name: getattr(settings, name) for name in parameters if name in OPTIONS}
        if settings.update and "queries" in parameters:  # it need only search around these
            options["queries"] = settings.update.is_affected
        required = [
            name
            for name, each in parameters.items()
            if each.default is each.empty
            and each.kind < each.VAR_POSITIONAL
            and name not in OPTIONS
        ]
        takes_both = len(required) > 1 and required[1].startswith("rec")
        column_parameters = required[1 + takes_both :]
        if column_parameters and not names:
            names = _get_default_columns(method, settings)
        if len(column_parameters) != 1 and len(names) != len(column_parameters):
            raise UserError(
                f"Blocking {method!r} takes {len(column_parameters)} columns "
                f"({', '.join(column_parameters) or 'none'}); got {len(names)}."
            )
        columns = [find_column(rec_dict, n) for rec_dict in (recB_dict, recA_dict) for n in names]
        columns = columns[len(names) :]
        arguments = [columns] if len(column_parameters) == 1 else columns
        if takes_both:
            blocks_a, blocks_b = blocker(recA_dict, recB_dict, *arguments, **options)
        else:
            blocks_a = blocks_b = blocker(recA_dict, *arguments, **options)
            if recB_dict is not recA_dict:
                blocks_b = blocker(recB_dict, *arguments, **options)
        if not isinstance(blocks_a, Mapping):
            raise UserError(f"A blocker must return {{key: [rec_id, ...]}}; got {blocks_a!r:.40}.")
        passes_a.append(blocks_a)
        passes_b.append(blocks_b)
    if settings.update:
        passes = zip(passes_a, passes_b, strict=True)
        blocks_a, blocks_b = updates.select_pairs(settings.update, passes, recA_dict, recB_dict)
        return [blocks_a], [blocks_b]
    return passes_a, passes_b


def _list_passes(
    blocking: ModuleType, settings: Settings
) -> list[tuple[str, Callable[..., Any], Sequence[str]]]:
    """Return each pass's method, its function, and the columns that the setting names for it."""
    if callable(settings.blocking):
        return [(getattr(settings.blocking, "__name__", "function"), settings.blocking, [])]
    passes: list[tuple[str, Callable[..., Any], Sequence[str]]] = []
    for one_pass in str(settings.blocking).split("+"):
        method, _, names = (part.strip() for part in one_pass.partition(":"))
        function_name = ABBREVIATIONS.get(method, method.removesuffix("Blocking")) + "Blocking"
        if not hasattr(blocking, function_name) or method == "union":
            raise settings.make_method_error("blocking", method)
        passes.append((method, getattr(blocking, function_name), names.split(",") if names else []))
    return passes


def _get_default_columns(method: str, settings: Settings) -> Sequence[str]:
    """Return a method's entry in block_on. A student's blocker with none gets the first entry."""
    if not isinstance(block_on := settings.block_on, Mapping):
        return [block_on] if isinstance(block_on, str) else block_on
    for name in method, method.removesuffix("Blocking"):
        if block_on.get(name):
            return block_on[name]
    if method in CHOICES["blocking"] or not any(block_on.values()):
        raise UserError(
            f"Name the columns to block on in block_on, or as {method}:last_name,suburb."
        )
    columns = next(filter(None, block_on.values()))
    warn(f"block_on has no entry {method!r}, so that blocker is given {', '.join(columns)}.")
    return columns
