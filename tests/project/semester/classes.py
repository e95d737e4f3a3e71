"""Generate a class's solutions, and the files that Canvas and Moodle make of them."""

import ast
import builtins
import io
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TUTOR_STYLES = [HERE.parent / "tutor" / f"{name}.py" for name in ("loops", "arrays", "functional")]
# Model-written, correct solutions of the core tasks, by the name of their style.
STYLES = {
    path.stem: path.read_text(encoding="utf-8").replace("from comparison import jaro_comp\n", "")
    for path in [*TUTOR_STYLES, *sorted((HERE / "solutions").glob("*.py"))]
}


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_zip(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def disguise_source(source, kept_names):
    """Rename every variable and helper, reverse the functions' order, and add prints."""
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    defined = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    defined |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    defined |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    renamed = sorted(defined - {*kept_names, *dir(builtins), "Q", "__call__"})
    names = {name: f"my_{index}" for index, name in enumerate(renamed)}
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)
        elif isinstance(node, ast.FunctionDef):
            node.name = names.get(node.name, node.name)
            node.body[1:1] = ast.parse("print('step')").body
            node.body[:0] = ast.parse("'All my own work.'").body
    indices = [index for index, node in enumerate(tree.body) if isinstance(node, ast.FunctionDef)]
    for index, node in zip(indices, [tree.body[index] for index in indices[::-1]], strict=True):
        tree.body[index] = node
    return ast.unparse(tree) + "\n"


def get_definition(source, task):
    """Return the source of one function."""
    return next(
        ast.get_source_segment(source, node) + "\n"
        for node in ast.parse(source).body
        if getattr(node, "name", "") == task
    )
