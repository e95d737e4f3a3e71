"""Mark the assignment: run a student's driver, settings and functions on files that are unseen."""

import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from linklab.errors import UserError
from linklab.generate import MAX_RECORDS
from linklab.generate.corruption import CORRUPTION_LEVELS
from linklab.generate.people import generate_people_tables
from linklab.generate.sampling import SeededRandom
from linklab.generate.tables import write_tables
from linklab.grading.errors import check_disk_space, report_disk_errors
from linklab.grading.guard import CallPolicy
from linklab.grading.judge import escape_unprintable
from linklab.grading.marks import Mark
from linklab.grading.runner import Runner
from linklab.grading.scheme import ASSIGNMENT, AssignmentRules
from linklab.io.truth import read_pairs
from linklab.tutor import course, skeleton
from linklab.tutor.examiner import Examiner, Result

DRIVER = "recordLinkage.py"
MAX_REPLY_BYTES = 100 << 20  # some five million links
ANY_MACHINERY = CallPolicy(helpers=("linklab",))  # but for what the marks file bars
HINTS = {
    "BarredError": "a setting or a call selects a shipped model or comparator. Use your own.",
    "NotWrittenError": "the settings select a function that is not yet written.",
    "Timeout": "blocking leaves too many candidate pairs.",
    "MemoryError": "blocking leaves too many candidate pairs.",
}
OLD_DRIVER = (
    f"{DRIVER} is from linklab 0.1.0, and cannot run on this version. "
    "Measure this student's file of links with linklab score."
)


class RunError(Exception):
    """A student's driver produced no links."""


@dataclass(frozen=True)
class AssignmentExaminer(Examiner):
    """Marks a driver by its F-measure: nothing for `baseline`, and all for the target."""

    rules: AssignmentRules
    files: tuple[Path, Path]
    truth: frozenset[tuple[str, ...]]  # in memory only, out of the reach of students' code
    blank_modules: dict[str, bytes]
    baseline: float = 0

    def mark(self, directory: Path) -> Result:
        """Mark a disposable copy of a submission. A fault of the machine raises MachineError."""
        task = self.scheme.tasks[ASSIGNMENT]
        try:
            (precision, recall, f_measure), used_auto = self.measure_driver(directory)
        except RunError as error:
            check_disk_space(self.scratch_directory)
            text = escape_unprintable(str(error))
            return Result([Mark(task, 0, {"run": text})], [text.partition("\n")[0]])
        target = self.rules.target
        baseline = self.baseline if self.baseline < target else 0
        proportion = min(max((f_measure - baseline) / (target - baseline), 0), 1)
        earned = round(task.marks * proportion, 2)
        measures = f"F {f_measure:.4f} (precision {precision:.4f}, recall {recall:.4f})."
        scale = f"Marks rise from none at F {baseline:.4f} to all at F {target:g}."
        failures = {"target": f"On the unseen files: {measures}\n{scale}"}
        notes = [measures] + ["auto = True does not count, and was turned off."] * used_auto
        return Result([Mark(task, earned, failures if earned < task.marks else {})], notes)

    def measure_driver(self, directory: Path) -> tuple[tuple[float, float, float], bool]:
        """Return (precision, recall, F) on the unseen files, and whether `auto` was set."""
        if not (directory / DRIVER).is_file():
            raise RunError(f"There is no {DRIVER}, which holds the settings.")
        if b"from linklab.run import" in (directory / DRIVER).read_bytes():
            raise RunError(OLD_DRIVER)
        with report_disk_errors(self.scratch_directory):
            for name, content in self.blank_modules.items():  # in place of any not handed in
                if not (directory / name).exists():
                    (directory / name).write_bytes(content)
            # Each submission has its own copies, so that it cannot spoil them for the next.
            files = tuple(shutil.copy(path, directory.resolve()) for path in self.files)
        entry_point = str(self.environment.machinery_directory / "linklab/grading/driver.py")
        with closing(Runner(directory, self.scheme, self.environment)) as runner:
            outcome = runner.call_task(entry_point, "run_driver", files, {}, {}, ANY_MACHINERY)
        if outcome.error:
            hint = HINTS.get(outcome.error_type)
            raise RunError(outcome.error + f"\nLikely mistake: {hint}" * bool(hint))
        lines, used_auto = outcome.value
        links = {tuple(line.lower().split()) for line in lines.splitlines()}
        tp, link_count, match_count = len(links & self.truth), len(links), len(self.truth)
        f_measure = 2 * tp / (link_count + match_count)
        return (tp / max(link_count, 1), tp / match_count, f_measure), used_auto


def build_assignment_examiner(base: Examiner, seed: str) -> AssignmentExaminer:
    """Generate the unseen files, and measure the blank skeleton on them."""
    scheme, scratch = base.scheme, base.scratch_directory
    rules = scheme.assignment
    assert rules
    if rules.dirt not in CORRUPTION_LEVELS or not 2 <= rules.records <= MAX_RECORDS:
        raise UserError(
            f"In [assignment], records must be from 2 to {MAX_RECORDS:,} and dirt one of "
            f"{', '.join(CORRUPTION_LEVELS)}; got {rules.records} and {rules.dirt!r}."
        )
    paths = [scratch / f"unseen-{name}.csv" for name in ("A", "B", "truth")]
    rng = SeededRandom(f"unseen {rules.seed} {seed}")
    write_tables(paths, generate_people_tables(rng, rules.records, CORRUPTION_LEVELS[rules.dirt]))
    truth = frozenset(read_pairs(paths[2]))
    paths[2].unlink()

    modules = skeleton.build_flat_modules(scheme, ())
    examiner = AssignmentExaminer(
        scheme,
        replace(base.environment, max_reply_bytes=MAX_REPLY_BYTES),
        scratch,
        base.modules | {DRIVER},
        base.fingerprint,
        rules,
        (paths[0], paths[1]),
        truth,
        modules,
    )
    with report_disk_errors(scratch):
        course.write_files(scratch / "blank", modules)
    try:
        (_, _, baseline), _ = examiner.measure_driver(scratch / "blank")
    except RunError as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"The blank skeleton fails: {reason}. Check the marks file.") from None
    return replace(examiner, baseline=baseline)
