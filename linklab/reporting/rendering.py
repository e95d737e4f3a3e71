"""Render the templates. Autoescape is on, so every value stays text."""

from difflib import SequenceMatcher
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from linklab.explore.table import format_cell, truncate_text


def split_differences(text: str, other: str, is_first: bool) -> list[tuple[str, bool]]:
    """Split `text` into (substring, whether it differs from `other`).

    >>> split_differences("smith", "smyth", True)
    [('sm', False), ('i', True), ('th', False)]
    """
    matcher = SequenceMatcher(None, *((text, other) if is_first else (other, text)), autojunk=False)
    spans = (
        (text[i:j] if is_first else text[k:m], operation != "equal")
        for operation, i, j, k, m in matcher.get_opcodes()
    )
    return [span for span in spans if span[0]]


ENVIRONMENT = Environment(
    loader=PackageLoader("linklab.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
ENVIRONMENT.filters |= {f.__name__: f for f in (format_cell, split_differences, truncate_text)}


def render_template(name: str, **context: Any) -> str:
    """Return the rendered template of that name in `templates/`."""
    return ENVIRONMENT.get_template(name).render(context)
