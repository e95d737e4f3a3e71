"""Migrate the imports of a submission that was written on linklab 0.1.0.

Students hand in only their flat modules, so the `linklab` of their own release is not at hand.
The migration keeps every line's number, and leaves current names as they are.
"""

import ast
import hashlib
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import decode_source
from pathlib import Path

FROZEN_ATTRIBUTES = "scores", "threshold", "model", "notes"  # of a Classification
# `init --solved` handed out these solutions, which call machinery that a task may no longer call.
PROVIDED_SOLUTIONS = {
    "ruleClassify": ("classification.py", "d7e1e52e7e0ff705")
}  # with a body's hash


@cache
def read_renames() -> dict[str, str]:
    """Return {old dotted name: new dotted name}."""
    tables = tomllib.loads(Path(__file__).with_name("renames.toml").read_text(encoding="utf-8"))
    renames = tables["modules"] | tables["names"]
    return {f"linklab.{old}": f"linklab.{new}" for old, new in renames.items()}


def translate_name(name: str) -> str:
    """Return the current dotted name of a module, or of something in one."""
    renames = read_renames()
    module, dot, attribute = name.rpartition(".")
    return renames.get(name) or renames.get(module, module) + dot + attribute


def may_use_old_names(content: bytes) -> bool:
    """Rule out most current modules, in far less time than parsing them takes."""
    modules = "|".join({name.split(".")[1] for name in read_renames()})
    pattern = rf"linklab\.({modules})\b|from linklab import.*(\b({modules})\b|[(\\])"
    return bool(re.search(pattern.encode(), content))


def migrate_source(source: str) -> str:
    """Return a module's source with the current names of what it uses from linklab."""
    tree = ast.parse(source)
    if not any(_find_edits(tree, is_old=False)):
        return source
    edits = sorted(_find_edits(tree, is_old=True), key=lambda e: (e[0].lineno, e[0].col_offset))
    lines = source.encode().split(b"\n")  # as columns count UTF-8 bytes
    for node, text in reversed(edits):
        first, last = node.lineno - 1, (node.end_lineno or 0) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + text.encode() + after] + [b""] * (last - first)
    return b"\n".join(lines).decode()


def _find_edits(tree: ast.Module, is_old: bool) -> Iterator[tuple[ast.stmt | ast.expr, str]]:
    """Yield (node, new text). With `is_old`, also for nodes that do not show the version."""
    bindings: dict[str, str] = {}  # {local name: old dotted name}
    attributes = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            attributes.append(node)
        elif isinstance(node, ast.Attribute) and is_old and node.attr in FROZEN_ATTRIBUTES:
            yield node, f'{ast.unparse(node.value)}.__dict__["{node.attr}"]'
        elif isinstance(node, ast.Import):
            bindings |= {alias.asname: alias.name for alias in node.names if alias.asname}
            if any(translate_name(alias.name) != alias.name for alias in node.names):
                aliases = [ast.alias(translate_name(a.name), a.asname) for a in node.names]
                yield node, ast.unparse(ast.Import(aliases))
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("linklab"):
            old = {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
            bindings |= old
            new = {local: translate_name(name) for local, name in old.items()}
            # A lazy import of a name that no longer exists fails only the code that uses it.
            is_lazy = is_old and node in tree.body and "*" not in old
            if new != old or is_lazy:
                yield node, "; ".join(_format_import(*item, is_lazy) for item in new.items())
    for node in attributes:
        owner = ast.unparse(node.value)  # a module's local name, or `linklab.module`
        old_name = f"{bindings.get(owner, owner)}.{node.attr}"
        if old_name.count(".") == 2 and (new_name := translate_name(old_name)) != old_name:
            yield node, f'__import__("pkgutil").resolve_name("{new_name}")'


def _format_import(local: str, name: str, is_lazy: bool) -> str:
    module, _, attribute = name.rpartition(".")
    return "lazy " * is_lazy + f"from {module} import {attribute}" + f" as {local}" * (local != "*")


def find_provided_solutions(directory: Path) -> set[str]:
    """Return the tasks whose code, in a module of 0.1.0, is that version's own solution."""
    tasks = set()
    for task, (file, digest) in PROVIDED_SOLUTIONS.items():
        with suppress(FileNotFoundError, SyntaxError, ValueError, RecursionError, MemoryError):
            if not may_use_old_names(content := (directory / file).read_bytes()):
                continue
            tree = ast.parse(content)
            functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
            if (function := functions.get(task)) and any(_find_edits(tree, is_old=False)):
                body = function.body[bool(ast.get_docstring(function)) :]
                text = "\n".join(map(ast.unparse, body))
                if hashlib.sha256(text.encode()).hexdigest().startswith(digest):
                    tasks.add(task)
    return tasks


def migrate_directory(directory: Path) -> None:
    """Migrate, in place, the Python files in a disposable copy of a submission."""
    for path in directory.rglob("*.py"):
        if not path.is_file() or not may_use_old_names(content := path.read_bytes()):
            continue
        try:
            source = decode_source(content)
            migrated = migrate_source(source)
        except SyntaxError, ValueError, RecursionError, MemoryError:
            continue  # loading the file reports this to the student
        if migrated != source:
            path.write_bytes(migrated.encode())
