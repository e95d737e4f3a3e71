"""What an output directory remembers between runs: options, input files and marks."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from linklab.errors import UserError
from linklab.grading.marks import Mark
from linklab.grading.scheme import Task
from linklab.io.outputs import replace_atomically, write_text
from linklab.tutor.semester.downloads import Student, normalize_key
from linklab.tutor.semester.similarity import Excerpt

UNSAFE_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)|^\.', re.IGNORECASE
)
MAX_NAME_BYTES = 150


@dataclass(frozen=True)
class Record:
    """The automatic marks of one submission, before any adjustment."""

    student: Student
    marks: list[Mark]
    notes: list[str]
    excerpts: list[Excerpt]  # the code that is compared with other submissions
    files_digest: str
    options_digest: str  # of what must be the same for the whole class
    examiner_fingerprint: str


def make_file_name(key: str) -> str:
    """Return the student's key, changed only if some system could not name a file so."""
    name = UNSAFE_NAME.sub("_", key).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    return name if name == key else f"{name}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:8]}"


def deserialize_record(data: dict[str, Any]) -> Record:
    """Undo `asdict`."""
    data["student"] = Student(**data["student"])
    data["marks"] = [Mark(**mark | {"task": Task(**mark["task"])}) for mark in data["marks"]]
    data["excerpts"] = [Excerpt(*excerpt) for excerpt in data["excerpts"]]
    return Record(**data)


def read_json[T](path: Path, convert: Callable[[Any], T]) -> T:
    """Read a file of the state directory."""
    try:
        return convert(json.loads(read_bytes(path)))
    except UserError:
        raise
    except ValueError, TypeError, KeyError:
        raise UserError(f"{path} is damaged. Delete it, and run again with --replace.") from None


def read_bytes(path: Path) -> bytes:
    """Read an input file."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check its name.") from None


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


class Store:
    """The `state` directory. Each record is a file, so an interruption loses no finished one."""

    def __init__(self, output_directory: Path) -> None:
        self.directory = output_directory / "state"
        self.results_directory = self.directory / "results"
        self.options_path = self.directory / "options.json"
        records = [
            read_json(p, deserialize_record) for p in self.results_directory.glob("[!.]*.json")
        ]
        self.records = {normalize_key(record.student.key): record for record in records}
        self.options = read_json(self.options_path, dict) if self.options_path.exists() else {}

    def save_record(self, record: Record) -> None:
        """Add or replace a student's record."""
        path = self.results_directory / f"{make_file_name(record.student.key)}.json"
        write_text(path, json.dumps(asdict(record)))
        self.records[normalize_key(record.student.key)] = record

    def save_options(self, options: dict[str, Any], files: dict[str, bytes]) -> None:
        """Remember a run's options, and a copy of the files that they name."""
        for name, content in files.items():
            write_bytes(self.directory / name, content)
        write_text(self.options_path, json.dumps(options, indent=2, sort_keys=True))
        self.options = options
