"""List and read the files of a directory or zip, within limits."""

import errno
import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from linklab.errors import UserError

MAX_ZIP_DEPTH = 3
MAX_DIRECTORY_DEPTH = 40
MAX_ZIP_FILES = 50_000
MAX_ZIP_COUNT = 20  # in one submission
MAX_NESTED_BYTES = 200 << 20  # of one submission's zips inside zips, which are read into memory
IGNORED = {"__pycache__", "__MACOSX", "site-packages", "venv", "Thumbs.db", "desktop.ini"}
MACHINE_ERRORS = {errno.EIO, errno.EACCES, errno.EPERM, errno.EMFILE, errno.ENOMEM, errno.ENOENT}
UTF8_FLAG = 0x800


class UnreadableError(Exception):
    """A file of a submission is corrupt, encrypted or past a limit."""


class Entry(NamedTuple):
    """A file in a directory or zip."""

    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        """Return at most `size` bytes, whatever a zip's compressed data expands to."""
        with classify_read_errors(self.path), self.open() as file:
            return file.read(self.size)


@contextmanager
def classify_read_errors(path: object) -> Iterator[None]:
    """Raise UserError for a fault of this machine, and UnreadableError for a fault of the file."""
    try:
        yield
    except MemoryError, UserError, UnreadableError:
        raise
    except Exception as error:  # a corrupt zip can raise almost any type
        if isinstance(error, OSError) and error.errno in MACHINE_ERRORS:
            raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
        reason = "it needs a password" if "password" in str(error) else f"it is corrupt ({error})"
        raise UnreadableError(reason) from None


def is_ignored(name: str) -> bool:
    """Return True for a generated or hidden file, or a name that could escape the copy."""
    if "_assignsubmission_" in name:  # Moodle starts these with a name, which may be "."
        return name.startswith("._")
    return name in IGNORED or name.startswith(".") or ":" in name


def is_zip(path: PurePosixPath | Path) -> bool:
    """Return True if the name ends in .zip."""
    return path.suffix.lower() == ".zip"


def list_path(path: Path) -> list[Entry]:
    """Return a directory's regular files, or a file itself. Symbolic links are not followed."""

    def make_entry(file: Path, parts: tuple[str, ...]) -> Entry:
        return Entry(PurePosixPath(*parts), file.stat().st_size, lambda: file.open("rb"))

    def raise_error(error: OSError) -> None:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.")

    if not path.is_dir():
        return [make_entry(path, (path.name,))]
    entries = []
    for parent, directories, names in os.walk(path, onerror=raise_error):
        directories[:] = [name for name in directories if not is_ignored(name)]
        parts = Path(parent).relative_to(path).parts
        for name in names:
            file = Path(parent, name)
            if not is_ignored(name) and file.is_file() and not file.is_symlink():
                entries.append(make_entry(file, (*parts, name)))
    return sorted(entries, key=lambda entry: entry.path.parts)


def list_zip(entry: Entry, stack: ExitStack) -> list[Entry]:
    """Return the files of a zip, which stays open until `stack` closes."""
    with classify_read_errors(entry.path):
        file = stack.enter_context(entry.open())
        if isinstance(file, zipfile.ZipExtFile):  # each seek would decompress it again
            file = io.BytesIO(file.read(entry.size))
        archive = stack.enter_context(zipfile.ZipFile(file))
    entries = []
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & UTF8_FLAG:
            with suppress(UnicodeError):  # macOS writes UTF-8 names without the flag
                name = name.encode("cp437").decode()
        name = name.replace("\\", "/")
        path = PurePosixPath(name.lstrip("/"))
        if path.parts and not name.endswith("/") and not any(map(is_ignored, path.parts)):
            entries.append(Entry(path, info.file_size, partial(archive.open, info)))
    return entries


def expand_zips(entries: list[Entry], stack: ExitStack) -> tuple[list[Entry], list[str]]:
    """Replace each zip by its files, as a directory of the zip's name. Also return notes."""
    files, notes = [], []
    pending = [(entry, 1) for entry in entries]
    zip_count, nested_bytes = 0, 0
    for entry, depth in pending:  # grows as zips are opened
        if not is_zip(entry.path):
            files.append(entry)
            continue
        zip_count += 1
        try:
            if zip_count > MAX_ZIP_COUNT:
                raise UnreadableError(f"only the first {MAX_ZIP_COUNT} zips are opened")
            if depth > MAX_ZIP_DEPTH:
                raise UnreadableError(f"zips are nested more than {MAX_ZIP_DEPTH} deep")
            with classify_read_errors(entry.path), entry.open() as file:
                size = entry.size if isinstance(file, zipfile.ZipExtFile) else 0
            if nested_bytes + size > MAX_NESTED_BYTES:
                raise UnreadableError(f"it is past the limit of {MAX_NESTED_BYTES >> 20} MB")
            nested_bytes += size
            members = list_zip(entry, stack)
            if len(pending) + len(members) > MAX_ZIP_FILES:
                raise UnreadableError(f"it is past the limit of {MAX_ZIP_FILES:,} files")
            if any(len(member.path.parts) > MAX_DIRECTORY_DEPTH for member in members):
                raise UnreadableError(
                    f"directories are nested more than {MAX_DIRECTORY_DEPTH} deep"
                )
            pending += [(m._replace(path=entry.path / m.path), depth + 1) for m in members]
        except UnreadableError as error:
            if zip_count <= MAX_ZIP_COUNT + 1:
                notes.append(f"Could not read {entry.path}: {error}.")
    return files, notes
