"""A generated class of 30 goes through a semester on Canvas, and on Moodle."""

import csv
import io
import re
from urllib.parse import unquote

import pytest
from semester.classes import STYLES, disguise_source, get_definition, make_zip, read_zip
from semester.commands import read_page, read_totals, run_grade, strip_tags, write_files

from linklab.tutor import skeleton

TASKS = {"jaccard_comp": 5, "bag_dist_sim_comp": 5, "edit_dist_sim_comp": 6}
MARKS = "[tasks]\n" + "".join(f"{t} = {{ lab = 4, marks = {m} }}\n" for t, m in TASKS.items())
LATE, EXTENDED, APPEALING, RESUBMITTING, CORRUPT, ORIGINAL, COPYING, ABSENT = range(22, 30)
NAMES = [f"Student {number:02}" for number in range(30)]
NAMES[0], NAMES[1], NAMES[2], NAMES[3] = "Zoë O'Neil", "=Sum & Co", "Jo Kim", "Jo Kim"
WRONG = "def bag_dist_sim_comp(val1, val2):\n    return 0.0\n"
COMMENT = "<b>Clear</b> & short"


def generate_work(handout, number):
    """Return a student's comparison.py. Apart from the copy, no two share more than one task."""
    if number in (ORIGINAL, COPYING):
        source = STYLES["indices"]
        return handout + (disguise_source(source, TASKS) if number == COPYING else source)
    styles = [STYLES[name] for name in ("textbook", "conventional", "single_exit")]
    for task_index, task in enumerate(TASKS):
        handout += "\n\n" + get_definition(styles[number // 3**task_index % 3], task)
    return handout + WRONG * (number in (APPEALING, RESUBMITTING))


def format_csv(rows):
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()


class Canvas:
    options = "--roster-column", "Lab 4"
    lateness_rows = [["u22", "days_late", 2, ""], ["u23", "days_late", 3, ""]]

    def get_key(self, number):
        return re.sub(r"\W", "", NAMES[number].lower()) + f"_{1000 + number}"

    def name_file(self, number, name, is_resubmitted):
        key = self.get_key(number).replace("_", "_LATE_" if number in (LATE, EXTENDED) else "_")
        name = name.replace(".", "-1.") if is_resubmitted else name
        return f"{key}_{5000 + number}_{name}"

    def make_export(self, marks):
        rows = [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Lab 3 (8)", "Lab 4 (9)"]
        ]
        rows.append(["    Points Possible", "", "", "", "", "18.00", "20.00"])
        rows += [
            [NAMES[n], 1000 + n, f"{n:04}", f"u{n}", "A, B", "9.50", marks.get(n, "")]
            for n in range(30)
        ]
        return format_csv(rows).encode()

    def receive_feedback(self, files):
        """Find the student as Canvas does: by the first two numbers between underscores."""
        received = {}
        for name, content in files.items():
            user_id, attachment_id = [int(p) for p in name.split("_") if p.isdigit()][:2]
            assert attachment_id == user_id + 4000
            if name.endswith(".zip"):
                content = strip_tags(read_zip(content)["feedback.html"].decode()).encode()
            else:
                assert all(line.startswith(b"#") for line in content.splitlines())
            received[user_id - 1000] = content.decode()
        return received


class Moodle:
    options = ()
    lateness_rows = []

    def get_key(self, number):
        return f"{NAMES[number]}_{1000 + number}"

    def name_file(self, number, name, is_resubmitted):
        return f"{self.get_key(number)}_assignsubmission_file/{name}"

    def make_export(self, marks):
        status = {LATE: " - 1 day 2 hours late", EXTENDED: " - 2 days 23 hours late"}
        rows = [["Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade"]]
        rows[0] += ["Grade can be changed", "Last modified (grade)"]
        rows += [
            [f"Participant {1000 + n}", NAMES[n], f"u{n}@example.edu"]
            + ["Submitted for grading" + status.get(n, ""), marks.get(n, ""), "20.00", "Yes", "-"]
            for n in range(30)
        ]
        return format_csv(rows).encode("utf-8-sig")

    def receive_feedback(self, files):
        """Find the student as Moodle does: NAME_ID_PLUGINTYPE_PLUGIN_FILENAME."""
        received = {}
        for name, content in files.items():
            _, participant_id, *rest = name.split("_", 4)
            assert rest == ["assignsubmission", "file", "feedback.html"]
            received[int(participant_id) - 1000] = strip_tags(content.decode())
        return received


def make_download(platform, work, resubmitted=()):
    files = {}
    for number, source in work.items():
        name, content = "comparison.py", source
        if number % 2 == 0:
            name, content = "labs.zip", make_zip({"labs/comparison.py": source})
        content = content[:200] if number == CORRUPT else content
        files[platform.name_file(number, name, number in resubmitted)] = content
    return make_zip(files)


@pytest.mark.parametrize("platform", [Canvas(), Moodle()], ids=["canvas", "moodle"])
def test_a_semester(tmp_path, platform):
    write_files(tmp_path, {"marks.toml": MARKS, "export.csv": platform.make_export({})})
    keys = list(map(platform.get_key, range(30)))

    # Hand out, download at the deadline, and mark.
    skeleton.main([str(tmp_path / "handout"), "--marks", str(tmp_path / "marks.toml")])
    handout = (tmp_path / "handout/comparison.py").read_text("utf-8")
    work = {number: generate_work(handout, number) for number in range(30) if number != ABSENT}
    on_time = {number: work[number] for number in work if number not in (LATE, EXTENDED)}
    write_files(tmp_path, {"first.zip": make_download(platform, on_time)})
    options = "--marks", "marks.toml", "--seed", "secret", "--roster", "export.csv"
    output = run_grade(tmp_path, "first.zip", *options, *platform.options)
    automatic = dict.fromkeys(work, 16) | {APPEALING: 11, RESUBMITTING: 11, CORRUPT: 0}
    totals = {key.lstrip("'"): total for key, total in read_totals(tmp_path).items()}
    assert totals == {keys[number]: automatic[number] for number in on_time}
    assert "No submission (3): Student 22 (1022); Student 23 (1023); Student 29 (1029)." in output

    # Two late submissions, one with an extension; written marks; an appeal.
    rows = [["student", "item", "value", "comment"], ["*", "late_percent_per_day", 5, ""]]
    rows += [["*", "written:q1", 4, ""], *platform.lateness_rows]
    rows += [[f"u{number}", "written:q1", 3, COMMENT] for number in work]
    rows += [["u23", "extension_days", 2, "Illness"], ["u24", "bag_dist_sim_comp", 2, "Appeal"]]
    write_files(tmp_path, {"adjustments.csv": format_csv(rows)})
    write_files(tmp_path, {"second.zip": make_download(platform, work)})
    output = run_grade(tmp_path, "second.zip", "--adjustments", "adjustments.csv")
    assert "Marked 2; unchanged 27;" in output

    # A regrade of one student, with none of the options repeated.
    corrected = {RESUBMITTING: work[RESUBMITTING].removesuffix(WRONG)}
    write_files(tmp_path, {"third.zip": make_download(platform, corrected, corrected)})
    assert "Marked 1; unchanged 0; kept from earlier runs 28" in run_grade(
        tmp_path, "third.zip", "--replace"
    )

    # Export. A day late costs 5% of 20 marks.
    expected = dict.fromkeys(work, 19) | {LATE: 17, EXTENDED: 18, APPEALING: 16, CORRUPT: 3}
    marks = {number: f"{total}.00" for number, total in expected.items()}
    assert (tmp_path / "out/upload.csv").read_bytes() == platform.make_export(marks)
    assert not any(key.startswith("=") for key in read_totals(tmp_path))
    feedback = platform.receive_feedback(read_zip((tmp_path / "out/feedback.zip").read_bytes()))
    assert feedback.keys() == expected.keys()
    for number, text in feedback.items():
        assert f"{NAMES[number]} ({1000 + number}): {expected[number]} / 20" in text
        assert COMMENT in text and "similar" not in text.lower().replace("similarity", "")
    assert "Late by 2 days" in feedback[LATE] and "Illness" in feedback[EXTENDED]
    assert "changed from 0" in feedback[APPEALING] and "Appeal" in feedback[APPEALING]
    assert "Could not read labs.zip: it is corrupt" in feedback[CORRUPT]

    summary = read_page(tmp_path, "summary")
    assert "29 marked, out of 20" in summary and "18 to 2026" in summary
    assert "bag_dist_sim_comp93%" in summary  # all but the appeal and the corrupt zip
    links = re.findall(
        'href="(feedback/[^"#]*)', (tmp_path / "out/summary.html").read_text("utf-8")
    )
    assert {unquote(link) for link in links} == {f"feedback/{keys[n]}.html" for n in work}
    closest = re.search(r"^(.*)\n\((.*)\)", read_page(tmp_path, "similarity"), re.MULTILINE)
    assert closest.groups() == (f"{keys[ORIGINAL]} and {keys[COPYING]}", "flagged")
