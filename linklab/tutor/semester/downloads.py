"""Split the command line's downloads, directories and zips into one submission per student.

Canvas names each file NAME[_LATE]_USERID_FILEID_FILENAME, or NAME[_LATE]_USERID_text.html.
Moodle names a directory, or prefixes each file, NAME_PARTICIPANTID_assignsubmission_PLUGIN.
"""

import glob
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from linklab.errors import UserError
from linklab.tutor.archives import (
    Entry,
    UnreadableError,
    is_ignored,
    is_zip,
    list_path,
    list_zip,
)
from linklab.tutor.submission import get_module_tasks, match_module_name

CANVAS, MOODLE = "Canvas", "Moodle"
CANVAS_FILE = r"_(?:\d+_(?P<file>.+)|(?:text|link)\.html)"
NAME_PATTERNS = (
    (MOODLE, re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z0-9]+_?(?P<file>.*)")),
    (CANVAS, re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]{5})" + CANVAS_FILE)),
    (CANVAS, re.compile(r"(?P<name>[^ A-Z]*?)_(?P<late>LATE_|late_)?(?P<id>\d+)" + CANVAS_FILE)),
)
MIN_CLASS_SIZE = 3  # a lone directory with this many subdirectories of modules is a class
VERSION_NAME = re.compile(r"(lab|week|v|version)[ _-]?\d{1,2}\b|old|backup|original", re.IGNORECASE)


@dataclass(frozen=True)
class Student:
    """Whose submission it is, as far as its file names say."""

    key: str  # the gradebook's `student` cell
    platform: str = ""  # CANVAS, MOODLE, or "" for a plain directory or zip
    platform_id: str = ""
    name: str = ""
    is_late: bool = False  # only Canvas's file names say so
    attachment: str = ""  # the Canvas file under whose name the feedback is uploaded


@dataclass(frozen=True)
class Submission:
    """A student's files, and the command-line path that they came from."""

    student: Student
    entries: list[Entry]
    origin: Path


def normalize_key(text: str) -> str:
    """Return the form in which names and ids are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def expand_patterns(patterns: list[str], output_directory: Path) -> list[Path]:
    """Return the paths that the arguments name. Windows leaves a * for the program to expand."""
    paths = []
    for pattern in map(Path, patterns):
        matches = [pattern]
        if not pattern.exists():  # an existing directory, such as `labs [2]`, is no pattern
            parent = glob.escape(str(pattern.parent)) if pattern.parent.is_dir() else pattern.parent
            matches = sorted(
                map(Path, glob.glob(str(Path(parent, pattern.name)), include_hidden=True))
            )
            matches = [path for path in matches if path.exists()]
        if not matches:
            raise UserError(f"There is no directory or zip {pattern}. Check its name.")
        for path in (match.absolute() for match in matches):
            path = path.resolve() if path.name == ".." else path
            if path.resolve() != output_directory.resolve() and not is_ignored(path.name):
                paths.append(path)
    if patterns and not paths:
        raise UserError(f"There is nothing to mark apart from {output_directory}.")
    return list(dict.fromkeys(paths))


def parse_name(name: str) -> tuple[Student, str] | None:
    """Return the student that a download's file or directory name gives, and the original name."""
    for platform, pattern in NAME_PATTERNS:
        if match := pattern.fullmatch(name):
            key = unicodedata.normalize("NFC", f"{match['name']}_{match['id']}")
            is_late = bool(match.groupdict().get("late"))
            attachment = name if platform == CANVAS and match["file"] else ""
            student = Student(key, platform, match["id"], match["name"], is_late, attachment)
            return student, match["file"] or ("" if platform == MOODLE else "online-text.html")
    return None


def remove_wrapper(entries: list[Entry]) -> list[Entry]:
    """Remove the directories that hold every entry, as unzipping and zipping again adds."""
    while len(names := {entry.path.parts[0] for entry in entries}) == 1:
        if parse_name(names.pop()) or any(len(entry.path.parts) == 1 for entry in entries):
            break
        entries = [entry._replace(path=PurePosixPath(*entry.path.parts[1:])) for entry in entries]
    return entries


def split_download(entries: list[Entry], origin: Path, messages: list[str]) -> list[Submission]:
    """Return the submissions in a Canvas or Moodle download, or [] if the entries are not one."""
    parsed = {name: parse_name(name) for name in {entry.path.parts[0] for entry in entries}}
    students = [each[0] for each in parsed.values() if each]
    unknown = sorted(name for name in parsed if not parsed[name])
    if not any(student.platform == MOODLE for student in students):
        # One student's own files may be named like Canvas's by chance: run_1_2_links.csv.
        has_module = any(
            entry.path.name in get_module_tasks() and not parsed[entry.path.parts[0]]
            for entry in entries
        )
        has_shared_id = len({s.key for s in students}) > len({s.platform_id for s in students})
        if has_module or has_shared_id or len(students) <= len(unknown):
            return []
    if unknown:
        messages.append(f"Ignored in {origin.name}, as no student's: {', '.join(unknown[:5])}.")

    groups: dict[str, list[tuple[Student, Entry]]] = defaultdict(list)
    for entry in entries:
        if match := parsed[entry.path.parts[0]]:
            student, name = match
            path = PurePosixPath(name, *entry.path.parts[1:])
            groups[student.key].append((student, entry._replace(path=path)))
    submissions = []
    for group in groups.values():
        attachments = [each.attachment for each, _ in group]
        attachment = max(attachments, key=lambda a: (a.endswith((".py", ".zip")), bool(a), a))
        files = [e for _, e in group if e.path.parts and not is_ignored(e.path.parts[0])]
        submissions.append(Submission(replace(group[0][0], attachment=attachment), files, origin))
    return submissions


def split_class(entries: list[Entry], origin: Path) -> list[Submission]:
    """Return a submission for each subdirectory or zip, or [] if these are one student's files."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    solved = set()
    for entry in entries:
        first, *rest = entry.path.parts
        if not rest and match_module_name(first):
            return []
        if rest or is_zip(entry.path):
            key = first if rest else entry.path.stem
            groups[key].append(entry._replace(path=PurePosixPath(*rest)) if rest else entry)
            if (not rest or entry.path.name in get_module_tasks()) and not VERSION_NAME.match(key):
                solved.add(key)
    if len(solved) < MIN_CLASS_SIZE:
        return []
    return [Submission(Student(key), files, origin) for key, files in groups.items()]


def read_path(
    path: Path, is_student: bool, is_alone: bool, stack: ExitStack, messages: list[str]
) -> list[Submission]:
    """Return the submissions in one path. A download's zip stays open until `stack` closes."""
    entries = list_path(path)
    if not is_student:
        with ExitStack() as opened, suppress(UnreadableError):  # it gets a row and a note
            try:
                contents = entries if path.is_dir() else list_zip(entries[0], opened)
            except UnreadableError as error:
                if is_alone:
                    raise UserError(
                        f"Cannot read {path} as a zip: {error}. Download it again, or give the "
                        "directory that holds a student's files."
                    ) from None
                raise
            contents = remove_wrapper(contents)
            submissions = split_download(contents, path, messages)
            if submissions := submissions or (split_class(contents, path) if is_alone else []):
                stack.enter_context(opened.pop_all())
                return submissions
    return [Submission(Student(get_student_key(path)), entries, path)]


def get_student_key(path: Path) -> str:
    """Return the name of the row for a plain directory or zip."""
    return path.stem if is_zip(path) and path.is_file() else path.name


def find_submissions(
    paths: list[Path], known_keys: Collection[str], stack: ExitStack, messages: list[str]
) -> list[Submission]:
    """Return one submission for each student. Of two downloads, the later argument counts.

    `known_keys` are the normalized keys in the gradebook: a path so named is that student's.
    """
    known = {path for path in paths if normalize_key(get_student_key(path)) in known_keys}
    # `submissions/*` names the files of an unzipped download one by one.
    members = [path for path in paths if path not in known and parse_name(path.name)]
    entries = [
        entry._replace(path=path.name / entry.path) if path.is_dir() else entry
        for path in members
        for entry in list_path(path)
    ]
    submissions = split_download(entries, members[0].parent, messages) if members else []
    for path in [path for path in paths if path not in members] if submissions else paths:
        submissions += read_path(path, path in known, len(paths) == 1, stack, messages)

    found: dict[tuple[str, str], Submission] = {}
    for submission in submissions:
        student = submission.student
        identity = student.platform, student.platform_id or normalize_key(student.key)
        if (earlier := found.get(identity)) and not student.platform:
            raise UserError(
                f"{earlier.origin} and {submission.origin} are both named {student.key}. "
                "Rename one."
            )
        if earlier:
            messages.append(
                f"For students who are in both {earlier.origin.name} and "
                f"{submission.origin.name}, took the files in {submission.origin.name}."
            )
        found[identity] = submission
    return list(found.values())
