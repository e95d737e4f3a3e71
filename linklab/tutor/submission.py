"""Select the lab modules among one student's files, and copy them to where they can be run."""

import errno
import hashlib
import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import decode_source
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from linklab.grading.errors import report_disk_errors
from linklab.tutor import course
from linklab.tutor.archives import Entry, UnreadableError, expand_zips, is_zip, list_path

MAX_BYTES = 50 << 20
MAX_FILES = 2000
MAX_MODULE_BYTES = 1 << 20
MAX_SOURCES = 200  # the shallowest source files, among which the modules are looked for
SOURCE_SUFFIX = re.compile(r"(\.py)+(\.txt)?$|\.txt$", re.IGNORECASE)
COPY_NUMBER = re.compile(r"(?:-| ?\()(\d{1,9})\)?(?=\.py$)")  # name-1.py, name (2).py
NOT_COPIED = {"linklab", "tests", "conftest.py"}  # the tutor's own are used
NAME_ERRORS = {errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ, errno.ENOENT, errno.EEXIST}
NAME_ERRORS |= {errno.ENOTDIR, errno.EISDIR, errno.EACCES}  # a file and a directory of one name


@dataclass(frozen=True)
class Selection:
    """The files to mark, by their path in the copy, and notes on how they were selected."""

    files: dict[str, bytes]
    notes: list[str]

    def compute_digest(self) -> str:
        """Return a hash of the files' names and contents."""
        digests = sorted((name, hashlib.sha256(data).digest()) for name, data in self.files.items())
        return hashlib.sha256(ascii(digests).encode()).hexdigest()

    def write(self, target: Path) -> None:
        """Write the files under `target`, leaving out any whose name this system rejects."""
        for name, content in self.files.items():
            with report_disk_errors(target), suppress(ValueError):
                try:
                    (target / name).parent.mkdir(parents=True, exist_ok=True)
                    (target / name).write_bytes(content)
                except OSError as error:
                    if error.errno not in NAME_ERRORS or name in get_module_tasks():
                        raise


class Rank(NamedTuple):
    """The criteria, in order, by which one of several files is selected as a module."""

    written_count: int
    is_outside_zip: bool
    is_in_main_directory: bool
    has_exact_name: bool
    negative_depth: int
    copy_number: int


REASONS = (
    "it has more tasks written",
    "it was handed in outside the zip",
    "its directory holds the most modules",
    "it has the exact name",
    "it is less deeply nested",
    "it has the higher copy number",
    "it is first by name",
)


@cache
def get_module_tasks() -> dict[str, list[str]]:
    """Return {file name: its tasks} for every flat module."""
    files = course.find_task_files()
    return {
        path.name: [task for task in files if files[task] == path.name]
        for path in course.list_flat_modules()
    }


def match_module_name(name: str) -> str | None:
    """Return the flat module that a file is named after: `Comparison (1).py` is comparison.py."""
    stem, suffix_count = SOURCE_SUFFIX.subn("", name)
    if not suffix_count or stem.startswith("test_"):
        return None
    for module in get_module_tasks():
        if re.search(rf"(?<![a-z]){module[:-3].lower()}(?![a-z])", stem.lower()):
            return module
    return None


def count_written_tasks(content: bytes, tasks: Collection[str]) -> int:
    """Count the tasks that a source defines, other than stubs. It may have syntax errors."""
    definitions = re.findall(r"(?m)^def (\w+)\b(.*(?:\n[ \t)\r].*|\n)*)", content.decode("latin-1"))
    return len({n for n, body in definitions if n in tasks and "raise NotWrittenError" not in body})


def remove_machinery(entries: list[Entry]) -> list[Entry]:
    """Leave out the linklab package and the tests, whose files may be named like modules."""
    all_parts = [entry.path.parts for entry in entries]
    packages = {parts[:-1] for parts in all_parts if parts[-2:] == ("linklab", "__init__.py")}
    return [
        entry
        for entry, parts in zip(entries, all_parts, strict=True)
        if "tests" not in parts[:-1] and packages.isdisjoint(parts[:n] for n in range(len(parts)))
    ]


def read_sources(entries: list[Entry], notes: list[str]) -> dict[PurePosixPath, bytes]:
    """Return the content of each file that could be a module."""
    sources = {}
    possible = [e for e in entries if e.path.suffix == ".py" or match_module_name(e.path.name)]
    possible.sort(key=lambda e: (not match_module_name(e.path.name), len(e.path.parts), e.path))
    for entry in possible[:MAX_SOURCES]:
        try:
            if entry.size > MAX_MODULE_BYTES:
                raise UnreadableError(f"it is past the limit of {MAX_MODULE_BYTES >> 20} MB")
            sources[entry.path] = entry.read()
        except UnreadableError as error:
            notes.append(f"Could not read {entry.path}: {error}.")
    return sources


def find_candidates(sources: Mapping[PurePosixPath, bytes]) -> dict[str, list[PurePosixPath]]:
    """Return the files that could be each module: by name, or else by the tasks they define."""
    named = {path: match_module_name(path.name) for path in sources}
    candidates = {}
    for module, tasks in get_module_tasks().items():
        paths = [
            path
            for path in sources
            if named[path] == module and (path.suffix != ".txt" or b"def " in sources[path])
        ]
        paths = paths or [
            path
            for path in sources
            if not named[path] and count_written_tasks(sources[path], tasks)
        ]
        if paths:
            candidates[module] = sorted(paths)
    return candidates


def select_modules(
    sources: Mapping[PurePosixPath, bytes], reported: Collection[str], notes: list[str]
) -> dict[str, PurePosixPath]:
    """Return the file taken as each module. Each choice among the `reported` ones gets a note."""
    candidates = find_candidates(sources)
    module_counts = Counter(d for paths in candidates.values() for d in {p.parent for p in paths})
    selected = {}
    for module, paths in candidates.items():
        ranks = {
            path: Rank(
                count_written_tasks(sources[path], get_module_tasks()[module]),
                not any(map(is_zip, path.parents)),
                module_counts[path.parent] == max(module_counts.values()),
                path.name == module,
                -len(path.parts),
                int(number[1]) if (number := COPY_NUMBER.search(path.name)) else 0,
            )
            for path in paths
        }
        best, *others = sorted(paths, key=ranks.__getitem__, reverse=True)
        selected[module] = best
        others = [path for path in others if sources[path] != sources[best]]
        if module in reported and others:
            differences = [a != b for a, b in zip(ranks[best], ranks[others[0]], strict=True)]
            reason = REASONS[[*differences, True].index(True)]
            listed = ", ".join(map(str, others[:3])) + ", ..." * (len(others) > 3)
            notes.append(f"Took {best} as {module}, not {listed}: {reason}.")
        elif module in reported and best.name != module:
            notes.append(f"Took {best} as {module}.")
    return selected


def read_supporting_files(
    entries: list[Entry], selected: Mapping[str, PurePosixPath], notes: list[str]
) -> dict[str, bytes]:
    """Return the other files beside and below the selected modules, within the limits."""
    supporting: dict[str, Entry] = {}
    all_parts = {entry.path.parts for entry in entries}
    directories = Counter(path.parent.parts for path in selected.values()).most_common()
    for index, (directory, _) in enumerate(directories):
        for entry in entries:
            parts = entry.path.parts[len(directory) :]
            if entry.path.parts[: len(directory)] != directory or not parts:
                continue
            if parts[0] in NOT_COPIED or (index > 0 and len(parts) > 1):
                continue
            name = "/".join(parts)
            original_name = COPY_NUMBER.sub("", name)  # Canvas renames a resubmitted helper too
            if len(parts) == 1 and (*directory, original_name) not in all_parts:
                name = original_name
            if name.lower() not in map(str.lower, selected):
                supporting.setdefault(name, entry)
    files: dict[str, bytes] = {}
    remaining_bytes = MAX_BYTES
    for name, entry in sorted(supporting.items(), key=lambda item: (item[1].size, item[0])):
        if entry.size <= remaining_bytes and len(files) < MAX_FILES:
            remaining_bytes -= entry.size
            with suppress(UnreadableError):
                files[name] = entry.read()
    if skipped_count := len(supporting) - len(files):
        limit = f"{MAX_BYTES >> 20} MB and {MAX_FILES:,} files"
        notes.append(
            f"Files left out as unreadable, or past the limit of {limit}: {skipped_count}."
        )
    return files


def select_files(entries: list[Entry], modules: Collection[str]) -> Selection:
    """Return the files to mark. `modules` names those whose selection or absence gets a note."""
    with ExitStack() as stack:
        entries, notes = expand_zips(remove_machinery(entries), stack)
        entries = remove_machinery(entries)
        sources = read_sources(entries, notes)
        selected = select_modules(sources, modules, notes)
        files = {module: sources[path] for module, path in selected.items()}
        files |= read_supporting_files(entries, selected, notes)
    if selected.keys().isdisjoint(modules):
        names = sorted({entry.path.name for entry in entries})
        found = f" The files are: {', '.join(names[:5])}{', ...' * (len(names) > 5)}." * bool(names)
        notes.append(f"Found none of {', '.join(sorted(modules))}.{found}")
    for name in [name for name in files if name.endswith(".py")]:
        try:
            decode_source(files[name])
        except SyntaxError, UnicodeError, LookupError:
            files[name] = files[name].decode("cp1252", "replace").encode()
            notes.append(f"{name} is not UTF-8, and was read as Windows-1252.")
    return Selection(files, notes[:10] + [f"And {len(notes) - 10} more."] * (len(notes) > 10))


def copy_submission(source: Path, target: Path, modules: Collection[str]) -> list[str]:
    """Copy the files to mark from one student's directory or zip. Return notes for the tutor."""
    selection = select_files(list_path(source), modules)
    selection.write(target)
    return selection.notes
