"""Slice a module down to the statements that one task needs.

An import that only another function uses then costs the task neither marks nor time.
scikit-learn alone takes longer to import than all the checks take to run.
"""

import ast
from functools import cache

REFLECTIVE_NAMES = {"globals", "locals", "vars", "eval", "exec", "modules"}  # can reach any name


def slice_module(module: ast.Module, task: str) -> ast.Module:
    """Drop the imports, functions and classes that neither the task nor top-level code uses."""
    body = [statement for statement in module.body if not _is_main_guard(statement)]
    imports = [each for each in body if isinstance(each, ast.Import | ast.ImportFrom)]
    imported = set().union(*(_get_defined_names(each, set()) for each in imports))
    pending = {statement: _get_defined_names(statement, imported) for statement in body}
    required = {task}
    while added := [each for each, names in pending.items() if not names or names & required]:
        for statement in added:
            del pending[statement]
            required |= _get_used_names(statement)
        if required & REFLECTIVE_NAMES:
            return module
    return ast.Module([statement for statement in body if statement not in pending], [])


def _is_main_guard(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return ast.unparse(statement.test) == "__name__ == '__main__'"


@cache
def _get_used_names(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return {node.id for node in nodes if isinstance(node, ast.Name)} | attributes & REFLECTIVE_NAMES


def _get_defined_names(statement: ast.stmt, imported: set[str]) -> set[str]:
    """Return the names that a statement defines, if it has no other effect on the module."""
    match statement:
        case ast.FunctionDef(decorator_list=decorators) | ast.ClassDef(decorator_list=decorators):
            # A decorator of the module's own, such as `compare.register`, may have an effect.
            if all(_get_used_names(decorator) <= imported for decorator in decorators):
                return {statement.name}
        case ast.ImportFrom(module="__future__") | ast.ImportFrom(names=[ast.alias(name="*")]):
            pass
        case ast.Import() | ast.ImportFrom():
            return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    return set()
