"""Find pairs of submissions whose code is alike. The result never changes a mark.

Each task and the helpers that it calls become a sequence of syntax tokens, without comments,
docstrings, annotations, prints or the names of variables. A fingerprint is a run of GRAM_LENGTH
tokens within one definition, so the order of definitions is irrelevant. A fingerprint that n other
submissions have weighs 1 / n. Those of the skeleton, or of most of the class, weigh nothing.
"""

import ast
import builtins
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from linklab.grading.scheme import Scheme
from linklab.tutor import course
from linklab.tutor.skeleton import build_student_files

GRAM_LENGTH = 12
MIN_SIMILARITY = 0.5  # the shared proportion of the smaller submission's weight
MIN_SHARED_WEIGHT = 60  # in fingerprints that only the two have
NEAR_DUPLICATE = 0.8  # the shared proportion of the larger submission's fingerprints
MAX_SOURCE_BYTES = 200_000
MAX_EXCERPT_CHARACTERS = 100_000  # of one submission
BUILTINS = frozenset(dir(builtins))
IGNORED_FIELDS = {"ctx", "annotation", "returns", "type_params", "type_comment"}
MIRRORED = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}


class Excerpt(NamedTuple):
    """A top-level statement of a submission."""

    file: str
    first_line: int
    text: str


class Token(NamedTuple):
    """A node of the syntax tree. The text of a variable is compared only within a fingerprint."""

    text: str
    line: int
    is_variable: bool = False


@dataclass(frozen=True)
class SimilarPair:
    """Two submissions, and the weighted fingerprints that they share."""

    keys: tuple[str, str]
    similarity: float
    shared_weight: float
    fingerprints: frozenset[int]

    @property
    def is_flagged(self) -> bool:
        """True if the pair passes both thresholds."""
        return self.similarity >= MIN_SIMILARITY and self.shared_weight >= MIN_SHARED_WEIGHT


def parse_quietly(text: str) -> list[ast.stmt]:
    """Return a source's statements, or [] if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):  # such as an invalid escape sequence
            return ast.parse(text).body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return []


@lru_cache(maxsize=64)  # most of a class hands in the same unchanged files
def index_definitions(file: str, content: bytes) -> dict[str, tuple[Excerpt, ast.stmt]]:
    """Return the top-level statement that defines each name."""
    text = content.decode("utf-8-sig", "replace") if len(content) <= MAX_SOURCE_BYTES else ""
    lines = re.split(r"\r\n?|\n", text)
    definitions: dict[str, tuple[Excerpt, ast.stmt]] = {}
    for node in parse_quietly("\n".join(lines)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            variables = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
            names = [each.id for each in variables if isinstance(each.ctx, ast.Store)]
        else:
            continue
        excerpt = Excerpt(file, node.lineno, "\n".join(lines[node.lineno - 1 : node.end_lineno]))
        definitions.update(dict.fromkeys(names, (excerpt, node)))
    return definitions


def select_task_files(scheme: Scheme) -> dict[str, str]:
    """Return {task: its file} for the tasks to compare. The assignment may use any of them."""
    files = course.find_task_files()
    return {task: files[task] for task in scheme.tasks if task in files} or files


def extract_excerpts(files: Mapping[str, bytes], task_files: Mapping[str, str]) -> list[Excerpt]:
    """Return the definitions of the tasks, each followed by those that it refers to."""
    sources = [name for name in sorted(files) if name.endswith(".py") and "/" not in name]
    found: dict[Excerpt, None] = {}
    pending = [(file, task) for task, file in reversed(list(task_files.items())) if file in files]
    visited, length = set(), 0
    while pending and length < MAX_EXCERPT_CHARACTERS:
        if (reference := pending.pop()) in visited:
            continue
        visited.add(reference)
        file, name = reference
        if definition := index_definitions(file, files[file]).get(name):
            excerpt, node = definition
            found[excerpt] = None
            length += len(excerpt.text)
            for each in ast.walk(node):
                match each:
                    case ast.Attribute(ast.Name(module), attribute) if f"{module}.py" in sources:
                        pending.append((f"{module}.py", attribute))
                    case ast.Name(referenced):
                        pending.append((file, referenced))
        else:  # it may be imported from another of the student's files
            imported = [s for s in sources if f"from {s[:-3]} import".encode() in files[file]]
            pending += [(source, name) for source in imported]
    return list(found)


def list_skeleton_excerpts() -> list[Excerpt]:
    """Return every definition that students are given."""
    files = build_student_files(course.TESTS / "marks.toml", ())
    return [
        excerpt
        for path in course.list_flat_modules()
        for excerpt, _ in index_definitions(path.name, files[path.name]).values()
    ]


def tokenize(node: ast.AST, line: int) -> Iterator[Token]:
    """Yield a syntax tree's tokens in prefix order, with equivalent spellings made equal."""
    line = getattr(node, "lineno", line)
    children: Sequence[object]
    match node:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))) | ast.Assert() | ast.Pass():
            return
        case ast.Name(name) | ast.arg(name):
            yield Token(name, line, name not in BUILTINS)
            return
        case ast.Constant(value):
            yield Token(repr(float(value) if type(value) is int and value < 1e15 else value), line)
            return
        case ast.AugAssign(target, operator, value):
            text, children = "Assign", [target, ast.BinOp(target, operator, value)]
        case ast.AnnAssign(target, _, value):
            text, children = "Assign", [target, value]
        case ast.Compare(left, [ast.Gt() | ast.GtE() as operator], [right]):
            text, children = "Compare", [right, MIRRORED[type(operator)](), left]
        case _:
            text = node.attr if isinstance(node, ast.Attribute) else type(node).__name__
            children = [
                value for name, value in ast.iter_fields(node) if name not in IGNORED_FIELDS
            ]
    yield Token(text, line)
    for child in children:
        for each in child if isinstance(child, list) else [child]:
            if isinstance(each, ast.AST):
                yield from tokenize(each, line)


@lru_cache(maxsize=4096)
def compute_fingerprints(text: str) -> list[tuple[int, int, int]]:
    """Return (fingerprint, first line, last line) for each run of tokens in a definition."""
    try:
        tokens = [token for node in parse_quietly(text) for token in tokenize(node, 1)]
    except RecursionError, ValueError:
        return []
    fingerprints = []
    for start in range(len(tokens) - GRAM_LENGTH + 1):
        gram = tokens[start : start + GRAM_LENGTH]
        numbers: dict[str, int] = {}  # variables are numbered in order of first occurrence
        symbols = [
            numbers.setdefault(t.text, len(numbers)) if t.is_variable else t.text for t in gram
        ]
        fingerprints.append((hash(tuple(symbols)), gram[0].line, gram[-1].line))
    return fingerprints


def collect_fingerprints(excerpts: Collection[Excerpt]) -> set[int]:
    """Return the distinct fingerprints of a submission."""
    return {each[0] for excerpt in excerpts for each in compute_fingerprints(excerpt.text)}


def compute_shared_weights(fingerprints: Sequence[set[int]]) -> np.ndarray:
    """Return, for every two submissions, the total weight of the fingerprints that both have."""
    columns = {each: index for index, each in enumerate(set().union(*fingerprints))}
    row_indices = [index for index, own in enumerate(fingerprints) for _ in own]
    column_indices = [columns[each] for own in fingerprints for each in own]
    matrix = sparse.csr_array(
        (np.ones(len(row_indices)), (row_indices, column_indices)),
        (len(fingerprints), len(columns)),
    )
    # A group of near duplicates counts as two submissions, so that its size does not hide it.
    overlap = (matrix @ matrix.T).toarray()
    larger = np.maximum.outer(overlap.diagonal(), overlap.diagonal())
    group_sizes = (overlap >= NEAR_DUPLICATE * larger).sum(axis=1)
    counts = matrix.T @ np.minimum(2 / group_sizes, 1)
    weights = 1 / np.maximum(counts - 1, 1)
    return (matrix.multiply(weights) @ matrix.T).toarray().round(6)


def find_similar_pairs(
    submissions: Mapping[str, Collection[Excerpt]], skeleton: Collection[Excerpt]
) -> list[SimilarPair]:
    """Return every flagged pair and the ten closest others, the most similar first."""
    keys, provided = list(submissions), collect_fingerprints(skeleton)
    fingerprints = [collect_fingerprints(submissions[key]) - provided for key in keys]
    counts = Counter(each for own in fingerprints for each in own)
    max_count = max(sum(map(bool, fingerprints)) / 2, 2)
    fingerprints = [{each for each in own if counts[each] <= max_count} for own in fingerprints]
    if not any(fingerprints):
        return []
    shared = compute_shared_weights(fingerprints)
    smaller = np.minimum.outer(shared.diagonal(), shared.diagonal())
    similarity = shared / np.maximum(smaller, 1e-9)
    # Ranking against a minimum size keeps two nearly blank submissions off the top.
    rank = np.triu(shared / np.maximum(smaller, MIN_SHARED_WEIGHT / MIN_SIMILARITY), 1)
    first, second = np.nonzero(rank)
    order = np.lexsort((-shared[first, second], -rank[first, second]))
    order = order[: np.count_nonzero(rank >= MIN_SIMILARITY) + 10]
    return [
        SimilarPair(
            (keys[a], keys[b]),
            float(similarity[a, b]),
            float(shared[a, b]),
            frozenset(fingerprints[a] & fingerprints[b]),
        )
        for a, b in zip(first[order], second[order], strict=True)
    ]


def align_excerpts(
    pair: SimilarPair, submissions: Mapping[str, Collection[Excerpt]]
) -> Iterator[tuple[Excerpt, Excerpt]]:
    """Yield each definition of the first submission with the closest one of the second."""
    first, second = (
        {
            excerpt: collect_fingerprints([excerpt]) & pair.fingerprints
            for excerpt in submissions[key]
        }
        for key in pair.keys
    )
    for excerpt, own in first.items():
        shared_counts = {other: len(own & theirs) for other, theirs in second.items()}
        closest = max(shared_counts, key=shared_counts.__getitem__)
        if shared_counts[closest] >= GRAM_LENGTH // 2:
            yield excerpt, closest


def annotate_lines(excerpt: Excerpt, shared: Collection[int]) -> list[tuple[int, str, bool]]:
    """Return (line number, text, whether a shared fingerprint covers it) for each line."""
    covered = {
        line
        for fingerprint, first, last in compute_fingerprints(excerpt.text)
        if fingerprint in shared
        for line in (first, last)
    }
    return [
        (excerpt.first_line + index, text.expandtabs(4), index + 1 in covered)
        for index, text in enumerate(excerpt.text.split("\n"))
    ]
