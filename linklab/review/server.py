"""The labelling page, served on loopback to one browser.

Every URL starts with a secret token, so other users of the machine cannot read the records.
The Host check stops DNS rebinding, and the Origin check stops other sites from posting answers.
"""

import json
import re
import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import bottle
from jinja2 import Environment, PackageLoader, StrictUndefined
from rapidfuzz.fuzz import ratio

from linklab.core.columns import normalize_cells
from linklab.errors import UserError
from linklab.reporting.rendering import split_differences
from linklab.review.session import LabellingSession

ADDRESS = "127.0.0.1"
ANSWERS = {"yes": True, "no": False, "unsure": None}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_TOKENS = 400  # of a value that are compared; the time is quadratic
MAX_FORM_BYTES = 1 << 23  # a split posts the ids of a whole cluster


def mark_differences(text: str, other: str, is_first: bool) -> Iterator[tuple[str, bool]]:
    """Yield (substring of `text`, whether it differs from `other`), ignoring case.

    Short, similar values are compared by character, and any others by word.
    """
    by_character = len(text + other) < 100 and ratio(text.lower(), other.lower()) >= 60
    pattern = re.compile(r"." if by_character else r"\w+|\W+", re.DOTALL)
    tokens, other_tokens = pattern.findall(text), pattern.findall(other)
    keys: list[Any] = [
        [token.lower() for token in each[:MAX_TOKENS]] for each in (tokens, other_tokens)
    ]
    start = 0
    for span, differs in split_differences(keys[0], keys[1], is_first):
        yield "".join(tokens[start : start + len(span)]), differs
        start += len(span)
    yield "".join(tokens[start:]), False


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *arguments: Any) -> None:
        """Log no requests: their paths hold the token."""


class LabellingServer(ThreadingMixIn, WSGIServer):
    """Serves one session, and refits its model in a background thread."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, port: int) -> None:
        try:
            super().__init__((ADDRESS, port), _QuietHandler)
        except (OSError, OverflowError) as error:
            raise UserError(f"Cannot listen on port {port}: {error}. Use another --port.") from None
        self.token = secrets.token_urlsafe(16)
        self.url = f"http://{ADDRESS}:{self.server_port}/{self.token}/"
        self.needs_refit = threading.Event()
        self.refit_error = ""
        self.templates = Environment(
            loader=PackageLoader("linklab.review"), autoescape=True, undefined=StrictUndefined
        )
        self.templates.filters["mark_differences"] = mark_differences

    def server_bind(self) -> None:
        """Bind without the reverse DNS lookup that HTTPServer makes."""
        TCPServer.server_bind(self)
        self.server_name, self.server_port = ADDRESS, self.server_address[1]
        self.setup_environ()

    def serve_session(self, session: LabellingSession) -> None:
        """Handle requests until `shutdown` or Ctrl-C."""
        self.session = session
        self.set_app(self._build_app())
        threading.Thread(target=self._refit_forever, daemon=True).start()
        self.serve_forever(0.1)

    def _refit_forever(self) -> None:
        while self.needs_refit.wait():
            self.needs_refit.clear()
            try:
                self.session.refit()
                self.refit_error = ""
            except (UserError, MemoryError) as error:
                self.refit_error = f"Answers are saved, but refitting failed: {error}"

    def _build_app(self) -> bottle.Bottle:
        app, session = bottle.Bottle(), self.session
        bottle.BaseRequest.MEMFILE_MAX = MAX_FORM_BYTES
        app.add_hook("before_request", self._check_request)
        app.add_hook("after_request", lambda: bottle.response.headers.update(HEADERS))
        app.default_error_handler = lambda error: bottle.html_escape(str(error.body))
        root, static = f"/{self.token}/", Path(__file__).parent / "static"
        app.get(root)(self._render_pair)
        app.get(root + "clusters")(self._render_clusters)
        app.get(root + "cluster")(self._render_cluster)
        app.get(root + "static/<name>")(lambda name: bottle.static_file(name, static))
        app.post(root + "answer")(lambda: self._apply_change(self._answer))
        app.post(root + "undo")(lambda: self._apply_change(session.undo))
        app.post(root + "split")(lambda: self._apply_change(self._split, "The cluster is split."))
        return app

    def _check_request(self) -> None:
        request = bottle.request
        host = request.get_header("Host")
        is_own_host = host in (f"{name}:{self.server_port}" for name in (ADDRESS, "localhost"))
        has_token = secrets.compare_digest(request.path.split("/")[1].encode(), self.token.encode())
        is_own_page = request.method == "GET" or request.get_header("Origin") == f"http://{host}"
        if not (is_own_host and has_token and is_own_page):
            bottle.abort(403, "Open the address that linklab label printed.")

    def _apply_change(self, change: Callable[[], None], message: str = "") -> str:
        try:
            change()
        except UserError as error:
            bottle.response.status = 409
            return self._render_pair(str(error))
        except KeyError, IndexError, TypeError, ValueError:
            bottle.abort(400, "The form is invalid. Reload the page.")
        page = self._render_pair(message)
        self.needs_refit.set()
        return page

    def _answer(self) -> None:
        id_a, id_b = json.loads(bottle.request.forms["pair"])
        self.session.answer((id_a, id_b), ANSWERS[bottle.request.forms["answer"]])

    def _split(self) -> None:
        records = json.loads(bottle.request.forms["records"])
        selected = set(map(int, bottle.request.forms.getall("selected")))
        parts = (
            [r for n, r in enumerate(records) if (n in selected) == side] for side in (True, False)
        )
        self.session.split_cluster(*parts)

    def _render(self, template: str, message: str = "", **values: Any) -> str:
        session = self.session
        return self.templates.get_template(template).render(
            session=session,
            progress=session.get_progress(),
            message=message or self.refit_error,
            **values,
        )

    def _render_pair(self, message: str = "") -> str:
        pair = self.session.get_next_pair()
        records = pair and [
            self._describe(r)
            for r in (pair if self.session.one_file else zip("AB", pair, strict=True))
        ]
        return self._render("pair.html", message, pair=json.dumps(pair), records=records)

    def _render_clusters(self) -> str:
        clusters = [
            (json.dumps(records[0]), len(records), [self._describe(each) for each in records[:3]])
            for records in self.session.doubtful_clusters
        ]
        return self._render("clusters.html", clusters=clusters)

    def _render_cluster(self) -> str:
        """Show the cluster of a record, given as JSON by a link or as an id by the search box."""
        query, session = bottle.request.query, self.session
        text = normalize_cells([query.getunicode("id", "")])[0]
        for cluster in session.result.entities:
            ids = cluster if session.one_file else [rec_id for _, rec_id in cluster]
            if (
                query.get("record") in map(json.dumps, cluster)
                if "record" in query
                else text in map(str.lower, ids)
            ):
                records = sorted(cluster)
                described = list(map(self._describe, records))
                return self._render("cluster.html", records=described, ids=json.dumps(records))
        return self._render("cluster.html", "That record is in no cluster.", records=[], ids="")

    def _describe(self, record: Any) -> tuple[str, dict[str, str]]:
        """Return a record's name, and {column name: value} as its file spelled them."""
        label, rec_id = ("", record) if self.session.one_file else record
        view = self.session.rec_b if label == "B" else self.session.rec_a
        values = dict(zip(view.header, view.get_spelled_record(rec_id), strict=True))
        names = [name for number, name in enumerate(view.header) if number != view.id_col]
        return f"{label} {view.spelled(rec_id)}".strip(), {name: values[name] for name in names}
