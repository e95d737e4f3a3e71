"""How results show themselves in a notebook."""

from collections.abc import Iterable, Sequence

lazy import jinja2

PREVIEW_ROWS = 10
TABLE = """<table><caption>{{ caption }}</caption>
<tr>{% for name in column_names %}<th>{{ name }}</th>{% endfor %}</tr>
{% for row in rows %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>"""


def format_table(caption: str, column_names: Sequence[str], rows: Iterable[Iterable]) -> str:
    """Return an HTML table in which every value is escaped."""
    template = jinja2.Template(TABLE, autoescape=True)
    return template.render(caption=caption, column_names=column_names, rows=rows)
