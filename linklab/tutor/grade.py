"""`linklab grade`: from a class's download to a gradebook, feedback and the files to upload."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from linklab.errors import MachineError, UserError
from linklab.execution.progress import track_progress
from linklab.execution.workers import count_workers
from linklab.grading.errors import report_disk_errors
from linklab.grading.judge import escape_unprintable
from linklab.io.outputs import check_outputs
from linklab.tutor.examiner import Examiner, Result, open_examiner
from linklab.tutor.semester.downloads import (
    Student,
    Submission,
    expand_patterns,
    find_submissions,
    normalize_key,
)
from linklab.tutor.semester.gradebook import Gradebook, check_unedited, read_gradebook
from linklab.tutor.semester.options import RememberedOptions, parse_arguments
from linklab.tutor.semester.outputs import OutputWriter
from linklab.tutor.semester.results import (
    Enrolment,
    StudentResult,
    check_adjustable,
    compute_result,
    enrol_students,
    import_result,
    list_warnings,
)
from linklab.tutor.semester.roster import Roster
from linklab.tutor.semester.similarity import extract_excerpts, select_task_files
from linklab.tutor.semester.store import Record, Store, make_file_name
from linklab.tutor.submission import select_files

MAX_MACHINE_ERRORS = 3

type Submissions = dict[str, Submission]  # by normalized key


def list_names(keys: list[str]) -> str:
    """Return the first few keys, for a message."""
    return ", ".join(keys[:3]) + f" and {len(keys) - 3} more" * (len(keys) > 3)


def identify_submissions(
    found: list[Submission], earlier: dict[str, Student], roster: Roster | None
) -> Submissions:
    """Give each submission the key of its student's earlier row, if there is one.

    A student's name may change between downloads, and files sent by email may be named after any
    id in the roster. Those keep what the download said of the student.
    """
    by_id = {(each.platform, each.platform_id): each for each in earlier.values() if each.platform}
    rows = roster.match_students(earlier.values())[0] if roster else {}
    by_row = {row: earlier[normalize_key(key)] for key, row in rows.items()}
    submissions: Submissions = {}
    for submission in found:
        student = submission.student
        same = by_id.get((student.platform, student.platform_id))
        same = same or earlier.get(normalize_key(student.key))
        if not same and roster and len(matches := roster.find_rows(student)) == 1:
            same = by_row.get(matches[0])
        if same:
            student = replace(student, key=same.key) if student.platform else same
        student = replace(student, key=escape_unprintable(student.key).strip())
        if other := submissions.get(normalize_key(student.key)):
            raise UserError(
                f"{other.origin} and {submission.origin} both hold work of {student.key}. Mark the "
                "first, and then the one that counts with --replace."
            )
        submissions[normalize_key(student.key)] = replace(submission, student=student)
    return submissions


def select_pending(
    submissions: Submissions, store: Store, examiner: Examiner, no_cache: bool
) -> Submissions:
    """Return the submissions that have no marks for the same files from the same examiner."""

    def is_cached(submission: Submission, record: Record | None) -> bool:
        if no_cache or not record or record.examiner_fingerprint != examiner.fingerprint:
            return False
        selection = select_files(submission.entries, examiner.modules)
        return record.files_digest == selection.compute_digest()

    return {k: each for k, each in submissions.items() if not is_cached(each, store.records.get(k))}


def mark_submission(
    submission: Submission, examiner: Examiner
) -> tuple[Result, dict[str, bytes], str]:
    """In a thread: mark a copy. Also return the submission's sources, and its files' digest."""
    selection = select_files(submission.entries, examiner.modules)
    with report_disk_errors(examiner.scratch_directory):
        copy = TemporaryDirectory(dir=examiner.scratch_directory, ignore_cleanup_errors=True)
    with copy:
        selection.write(Path(copy.name))
        result = examiner.mark(Path(copy.name))
    sources = {name: content for name, content in selection.files.items() if name.endswith(".py")}
    return Result(result.marks, selection.notes + result.notes), sources, selection.compute_digest()


def mark_pending(
    pending: Submissions, examiner: Examiner, store: Store, options_digest: str, jobs: int
) -> None:
    """Mark the submissions, and store each result as it arrives.

    A fault of the machine leaves its submission unmarked, and is raised at the end. The run ends
    early after MAX_MACHINE_ERRORS, so one submission cannot hold up the rest of the class.
    """
    task_files = select_task_files(examiner.scheme)
    pool, faults = ThreadPoolExecutor(jobs), {}
    try:
        futures = {pool.submit(mark_submission, s, examiner): s.student for s in pending.values()}
        for future in track_progress(as_completed(futures), "Marking", len(futures)):
            student = futures.pop(future)
            try:
                result, sources, files_digest = future.result()
            except MachineError as error:
                faults[student.key] = error
                if len(faults) == MAX_MACHINE_ERRORS:
                    break
                continue
            excerpts = extract_excerpts(sources, task_files)
            digests = files_digest, options_digest, examiner.fingerprint
            store.save_record(Record(student, result.marks, result.notes, excerpts, *digests))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        examiner.cancel()
        pool.shutdown()
    if faults:
        keys = list(faults)
        raise MachineError(f"Could not mark {list_names(keys)}. {faults[keys[0]]}")


@contextmanager
def create_directories(*directories: Path) -> Iterator[None]:
    """Create directories, and remove the new ones again if the block fails while they are empty."""
    paths = {path for directory in directories for path in (directory, *directory.parents)}
    missing = sorted(path for path in paths if not path.exists())
    try:
        for directory in directories:
            try:
                directory.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UserError(
                    f"Cannot make the directory {directory}: {error.strerror}. Use another --out."
                ) from None
        yield
    except BaseException:
        for path in reversed(missing):
            with suppress(OSError):
                path.rmdir()
        raise


class GradingRun:
    """One run of the command. Creating it reads and checks every input, and writes nothing."""

    def __init__(self, arguments: Namespace, stack: ExitStack) -> None:
        self.arguments, self.messages = arguments, list[str]()
        self.store = store = Store(arguments.out)
        paths = expand_patterns(arguments.downloads, arguments.out)
        self.gradebook, self.computed_columns = self.read_gradebook()
        self.options = RememberedOptions(arguments, store)
        roster = self.options.load_roster()

        self.earlier = {key: Student(row["student"]) for key, row in self.gradebook.rows.items()}
        imported = self.earlier.keys() - store.records.keys()
        self.earlier |= {key: record.student for key, record in store.records.items()}
        found = find_submissions(paths, self.earlier, stack, self.messages)
        found = [s for s in found if s.origin / s.student.key != arguments.out.absolute()]
        self.submissions = identify_submissions(found, self.earlier, roster)
        students = self.earlier | {key: each.student for key, each in self.submissions.items()}
        if not students:
            raise UserError(f"{arguments.out} holds no marks yet. Give a DOWNLOAD to mark.")

        self.kept = self.earlier.keys() - self.submissions.keys()
        kept_tasks = self.gradebook.list_tasks() if self.kept else []
        self.rules = self.options.load_rules(kept_tasks, self.messages)
        adjustments = self.rules.adjustments
        self.writer = OutputWriter(arguments.out, store, self.rules.scheme, adjustments, roster)
        self.check_comparable(self.kept)
        self.enrolments, self.mismatches = enrol_students(students.values(), roster, adjustments)
        check_adjustable((e for e in self.enrolments if e.key in imported & self.kept), adjustments)

    def read_gradebook(self) -> tuple[Gradebook, list[str]]:
        """Return gradebook.csv as it is now, and the columns that the last run computed.

        A row that the last run computed without a record, for a student with no submission or
        one whose record has been deleted, is left out.
        """
        path = self.arguments.out / "gradebook.csv"
        current, written = map(read_gradebook, (path, self.store.directory / path.name))
        check_unedited(path, current, written)
        removed = written.rows.keys() - self.store.records.keys()
        rows = {key: row for key, row in current.rows.items() if key not in removed}
        return Gradebook(current.header, rows), written.header

    def check_comparable(self, keys: set[str]) -> None:
        """Raise UserError if any of these earlier rows was marked with other options."""
        digest, records = self.rules.compute_digest(), self.store.records
        has_same_tasks = set(self.gradebook.list_tasks()) == self.rules.scheme.tasks.keys()
        if others := [
            self.earlier[key].key
            for key in sorted(keys)
            if not (records[key].options_digest == digest if key in records else has_same_tasks)
        ]:
            raise UserError(
                f"{list_names(others)} would keep marks from another --seed, --labs, --core or "
                "--marks. Give the earlier options, mark the whole class with --replace, or use "
                "another --out."
            )

    def check_outputs(self) -> None:
        """Raise UserError if an output cannot be written, or would replace another kind of file."""
        students = [each.student for each in self.enrolments]
        pages = [f"{make_file_name(student.key)}.html" for student in students]
        outputs = self.writer.list_outputs(pages, any(student.platform for student in students))
        files = self.arguments.marks, self.arguments.roster, self.arguments.adjustments
        inputs = [*filter(None, files), *{each.origin for each in self.submissions.values()}]
        for output in outputs:  # one at a time: the names are distinct, and there may be hundreds
            check_outputs([output], inputs if output[0].suffix != ".html" else ())

    def mark_submissions(self) -> None:
        """Mark the submissions that are new or changed."""
        arguments, rules, store = self.arguments, self.rules, self.store
        jobs = count_workers(arguments.jobs)
        with open_examiner(rules.scheme, rules.seed) as examiner:
            pending = select_pending(self.submissions, store, examiner, arguments.no_cache)
            replaced = [self.earlier[key].key for key in pending if key in self.earlier]
            if replaced and not arguments.replace:
                raise UserError(
                    f"{arguments.out} has earlier marks for {list_names(replaced)}. Add --replace "
                    "to mark them again, or use another --out."
                )
            self.options.save()
            for key in self.submissions.keys() - pending.keys():
                if (student := self.submissions[key].student) != store.records[key].student:
                    store.save_record(replace(store.records[key], student=student))
            try:
                mark_pending(pending, examiner, store, rules.compute_digest(), jobs)
            except BaseException:
                self.write_finished_marks()
                raise
        unchanged_count = len(self.submissions) - len(pending)
        self.messages.append(
            f"Marked {len(pending)}; unchanged {unchanged_count}; "
            f"kept from earlier runs {len(self.kept)}."
        )

    def write_finished_marks(self) -> None:
        """After an interruption, write the gradebook, unless it would mix two runs' options."""
        with suppress(UserError):  # the records are stored, and the first error matters more
            self.check_comparable(set(self.earlier))
            if self.store.records:
                self.writer.write_marks(
                    self.compute_results(), self.gradebook, self.computed_columns
                )

    def compute_results(self) -> list[StudentResult]:
        """Return a result for each student who has marks, automatic or given."""
        scheme, adjustments = self.rules.scheme, self.rules.adjustments

        def is_marked_by_hand(enrolment: Enrolment) -> bool:
            items = enrolment.adjustments.keys() - {"days_late", "extension_days"}
            return bool(items) and not enrolment.has_submission

        results = []
        for each in self.enrolments:
            if (record := self.store.records.get(each.key)) or is_marked_by_hand(each):
                results.append(compute_result(each, record, adjustments, scheme))
            elif row := self.gradebook.rows.get(each.key):
                results.append(import_result(each, row, scheme))
        return results

    def write_outputs(self) -> Iterator[str]:
        """Write every output, and then yield the lines to print."""
        results, rules = self.compute_results(), self.rules
        absent = [each for each in self.enrolments if not each.has_submission]
        warnings = self.mismatches + list_warnings(results, absent, rules.adjustments)
        self.writer.write_marks(results, self.gradebook, self.computed_columns)
        lines = self.writer.write_class_files(results, warnings)
        maximum = rules.adjustments.get_maximum(rules.scheme)
        for result in results:
            if not self.submissions or normalize_key(result.student.key) in self.submissions:
                line = f"{result.student.key:30} {result.grade.total:6g} / {maximum:g}"
                yield "  ".join([line, *result.notes])
        if flags := [f"--{name.replace('_', '-')}" for name in self.options.reused]:
            yield f"As saved by the last run: {', '.join(flags)}."
        if "roster" in self.options.reused:
            yield "If other marks have changed since that export, import only with a new --roster."
        yield from dict.fromkeys([*self.messages, *warnings, *lines])


def main(argv: list[str]) -> None:
    """Mark the submissions that the options name, and write the outputs for the whole class."""
    arguments = parse_arguments(argv)
    with ExitStack() as stack:
        run = GradingRun(arguments, stack)
        with create_directories(arguments.out / "feedback", run.store.results_directory):
            run.check_outputs()
            if run.submissions:
                run.mark_submissions()
            else:
                run.options.save()
    for line in run.write_outputs():
        print(escape_unprintable(line))
