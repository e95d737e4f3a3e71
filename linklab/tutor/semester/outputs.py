"""Write the gradebook, the pages, and the files that Canvas or Moodle takes back."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from linklab.grading.judge import escape_unprintable
from linklab.grading.scheme import Scheme
from linklab.io.outputs import OutputKind, write_text
from linklab.tutor import course
from linklab.tutor.feedback import render_template
from linklab.tutor.semester import similarity
from linklab.tutor.semester.adjustments import Adjustments
from linklab.tutor.semester.downloads import CANVAS, MOODLE, normalize_key
from linklab.tutor.semester.gradebook import GRADEBOOK, Gradebook, write_gradebook
from linklab.tutor.semester.results import StudentResult, format_row
from linklab.tutor.semester.roster import Roster
from linklab.tutor.semester.store import Store, write_bytes
from linklab.tutor.semester.summary import summarize_class

PAGE = OutputKind("a page of linklab grade", rb"^<title>(Marks for |Class summary|Similar sub)")
FEEDBACK_ZIP = OutputKind("a zip of feedback", rb"(?s)\APK\x03\x04.{6}\x00\x00\x21\x00")  # its date
ROSTER = OutputKind("a filled-in roster", rb"(?i)Section|Identifier|Email address")
SOLUTION_KEY = "(linklab's solution)"
MAX_PAIRS_SHOWN = 30
MIN_PAIRS_SHOWN = 3


def make_zip(files: Mapping[str, bytes]) -> bytes:
    """Return a zip with a fixed date, so that the same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o100644 << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@dataclass(frozen=True)
class OutputWriter:
    """Writes the files of an output directory."""

    directory: Path
    store: Store
    scheme: Scheme
    adjustments: Adjustments
    roster: Roster | None

    def list_outputs(
        self, page_names: list[str], has_platform: bool
    ) -> list[tuple[Path, OutputKind]]:
        """Return each file that the run may replace."""
        outputs = {"gradebook.csv": GRADEBOOK, "summary.html": PAGE, "similarity.html": PAGE}
        outputs |= {"upload.csv": ROSTER} if self.roster else {}
        outputs |= {"feedback.zip": FEEDBACK_ZIP} if has_platform else {}
        return [(self.directory / name, kind) for name, kind in outputs.items()] + [
            (self.directory / "feedback" / name, PAGE) for name in page_names
        ]

    def render_feedback(self, template: str, result: StudentResult) -> str:
        """Return a student's feedback."""
        maximum = self.adjustments.get_maximum(self.scheme)
        return render_template(template, name=result.name, maximum=maximum, **vars(result))

    def write_marks(
        self, results: list[StudentResult], earlier: Gradebook, stale: list[str]
    ) -> None:
        """Write the gradebook and each student's page. `stale` were the computed columns."""
        results = [result for result in results if not result.is_imported]
        columns = ["student", *self.scheme.tasks, *self.adjustments.written]
        columns += ["late_penalty"] * bool(self.adjustments.policy) + ["total"]
        if any(result.notes or result.grade.missing for result in results):
            columns.append("notes")
        rows = {
            normalize_key(result.student.key): {
                column: escape_unprintable(cell)
                for column, cell in format_row(result, columns).items()
            }
            for result in results
        }
        write_gradebook(self.directory / "gradebook.csv", columns, rows, earlier, stale)
        write_gradebook(self.store.directory / "gradebook.csv", columns, rows, Gradebook(), ())
        for result in results:
            page = self.render_feedback("feedback.html", result)
            write_text(self.directory / "feedback" / result.page_name, page)

    def write_roster(self, roster: Roster, results: list[StudentResult]) -> str:
        """Write upload.csv, and return a line about it."""
        marks = {
            row: result.grade.total
            for result in results
            if (row := result.roster_row) and not row.lock_reason and not result.grade.missing
        }
        maximum, path = self.adjustments.get_maximum(self.scheme), self.directory / "upload.csv"
        write_bytes(path, roster.fill(marks, maximum))
        scale = f"out of {maximum:g}"
        if roster.maximum and roster.maximum != maximum:
            scale = f"scaled from {maximum:g} to {roster.maximum:g}"
        return (
            f"Wrote {path} for {roster.platform}: {len(marks)} of {len(roster.rows)} marks in "
            f"{roster.column_name!r}, {scale}."
        )

    def write_feedback_zip(self, results: list[StudentResult]) -> str:
        """Write feedback.zip with the names by which each platform finds the student."""
        files = {}
        for result in (result for result in results if not result.grade.missing):
            student = result.student
            if student.platform == MOODLE:
                name = f"{student.key}_assignsubmission_file_feedback.html"
                files[name] = self.render_feedback("feedback.html", result).encode()
            # Canvas shows an upload under the name of the student's own file, so its type must fit.
            elif student.platform == CANVAS and student.attachment.lower().endswith(".zip"):
                page = self.render_feedback("feedback.html", result)
                files[student.attachment] = make_zip({"feedback.html": page.encode()})
            elif student.platform == CANVAS and student.attachment.lower().endswith(
                (".py", ".txt")
            ):
                lines = self.render_feedback("feedback.txt", result).splitlines()
                text = "".join(f"# {line}".rstrip() + "\n" for line in lines)
                files[student.attachment] = text.encode()
        path = self.directory / "feedback.zip"
        if files:
            write_bytes(path, make_zip(files))
            return f"Wrote {path}: feedback for {len(files)} of {len(results)} students."
        path.unlink(missing_ok=True)  # an earlier run's is out of date
        return "There is no final feedback to upload yet."

    def write_similarity(self, results: list[StudentResult]) -> list[similarity.SimilarPair]:
        """Write similarity.html, and return the flagged pairs."""
        task_files = similarity.select_task_files(self.scheme)
        solution = {path.name: path.read_bytes() for path in course.list_flat_modules()}
        submissions = {
            result.student.key: record.excerpts
            for result in results
            if (record := self.store.records.get(normalize_key(result.student.key)))
        }
        submissions[SOLUTION_KEY] = similarity.extract_excerpts(solution, task_files)
        pairs = similarity.find_similar_pairs(submissions, similarity.list_skeleton_excerpts())
        flagged = [pair for pair in pairs if pair.is_flagged]
        page = render_template(
            "similarity.html",
            pairs=pairs[: max(len(flagged), MIN_PAIRS_SHOWN)],
            max_shown=MAX_PAIRS_SHOWN,
            submissions=submissions,
            similarity=similarity,
        )
        write_text(self.directory / "similarity.html", page)
        return flagged

    def write_class_files(self, results: list[StudentResult], warnings: list[str]) -> list[str]:
        """Write the files that are about the whole class, and return the lines to print."""
        flagged = self.write_similarity(results)
        maximum = self.adjustments.get_maximum(self.scheme)
        summary = summarize_class(results, self.scheme, maximum)
        page = render_template("summary.html", warnings=warnings, flagged=flagged, **summary)
        write_text(self.directory / "summary.html", page)
        lines = [
            f"Wrote {self.directory / 'gradebook.csv'}, and a page for each student in "
            f"{self.directory / 'feedback'}."
        ]
        if self.roster:
            lines.append(self.write_roster(self.roster, results))
        if any(result.student.platform for result in results):
            lines.append(self.write_feedback_zip(results))
        lines.append(f"Open {self.directory / 'summary.html'}. Similar pairs: {len(flagged)}.")
        return lines
