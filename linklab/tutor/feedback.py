"""Render the pages of `linklab grade`. Each is one file, with no script and nothing to fetch."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from linklab.grading.judge import escape_unprintable


def format_value(value: object) -> object:
    """Round a float to two decimals, and escape the control characters of a string."""
    if isinstance(value, float):
        return f"{round(value, 2):g}"
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return escape_unprintable(str(value)) if is_text else value


@cache
def get_environment() -> Environment:
    """Return the Jinja2 environment, which escapes every value in an HTML template."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        finalize=format_value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["failed"] = lambda mark: mark.remark.startswith("failed")
    return environment


def render_template(name: str, /, **context: object) -> str:
    """Return the text of a template in templates/."""
    return get_environment().get_template(name).render(context)
