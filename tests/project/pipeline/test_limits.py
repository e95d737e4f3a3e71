"""Past a limit, the command says what to change. Ctrl-C leaves no process and no part of a file."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from tutor.helpers import ROOT, write_submission

import clustering
from linklab.io.outputs import write_csv
from recordLinkage import DATA, link

psutil = pytest.importorskip("psutil")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit and process groups")

HEADER = "rec_id,first_name,middle_name,last_name,street_address,suburb,state\n"
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
OLD_LINKS = "id_a,id_b,score\na1,b1,1\n"
TIMEOUT = 120  # seconds; only a hang takes so long
# Tells the test that it has been reached, by the number of its process, and then never ends.
STALL = """
import os, pathlib, time

def stall(*arguments, **keywords):
    pathlib.Path({directory!r}, str(os.getpid())).touch()
    while True:
        time.sleep(0.01)
"""


@pytest.fixture(autouse=True)
def output_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "out", "tmp", "stalled":
        os.mkdir(name)
    Path("out/links.csv").write_text(OLD_LINKS, "utf-8")


def write_people(count, last_name="smith", suburb="yass"):
    """Write people who are all the same, but for any {} in the name, which takes their number."""
    rows = (f"r{n},mira,jo,{last_name.format(n)},1 oak st,{suburb},nsw\n" for n in range(count))
    Path("a.csv").write_text(HEADER + "".join(rows), "utf-8")


def assert_nothing_was_written():
    names = {file.name for file in Path("out").rglob("*") if file.is_file()}
    assert names - {"options.json"} == {"links.csv"}  # with which `grade` resumes
    assert Path("out/links.csv").read_text("utf-8") == OLD_LINKS


@on_linux
@pytest.mark.parametrize(
    "people, flags, count, remedy",
    [
        ([14_143], "", "100,005,153 pairs", "Block on more columns"),  # 14,143 × 14,142 / 2
        ([10_001], "--blocking sorted", "100,020,001 pairs", "more columns"),  # from both ends
        ([6326, "s{:04}"], "--blocking sorted --clustering closure", "20,005,975 links", "Raise"),
        ([2, "smith", "y" * 10_001], "", "10,001 characters", "Shorten"),
        ([2, "smith", "y" * 10_001], "--auto", "10,001 characters", "Shorten"),
        ([2, "smith", "y" * 131_073], "--auto", "131,072 characters", "Shorten"),
    ],
)
def test_just_past_a_limit_is_rejected_in_little_memory(people, flags, count, remedy):
    write_people(*people)
    capped = "sh", "-c", 'ulimit -d 500000 && exec "$@"', "sh", sys.executable, "-m", "linklab"
    command = [*capped, "link", "a.csv", "--jobs=1", "--output=out/links.csv", *flags.split()]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=TIMEOUT)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2 and count in message and remedy in message
    assert_nothing_was_written()


@pytest.mark.parametrize(
    "method, links",
    [("greedy", 150)] + [(m, 300 * 299 // 2) for m in ("closure", "single", "complete", "average")],
)
def test_many_identical_records_are_clustered(method, links):
    write_people(300)
    assert len(link(file_a="a.csv", clustering=method).links) == links


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "hung"
        time.sleep(0.02)


def list_group_members(group):
    """Return the living processes of a group."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def add_stall(source):
    return STALL.format(directory=os.path.abspath("stalled")) + source


def assert_interrupt_is_clean(*arguments, stalls):
    """Run Python, press Ctrl-C once so many processes have stalled, and check what is left."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=ENVIRONMENT | {"TMPDIR": os.path.abspath("tmp")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # even in a background job
    ) as process:
        try:
            wait_until(lambda: len(os.listdir("stalled")) >= stalls or process.poll() is not None)
            os.killpg(process.pid, signal.SIGINT)
            wait_until(lambda: not list_group_members(process.pid))
        finally:
            for member in list_group_members(process.pid):
                member.kill()
        assert (process.wait(), process.communicate()[1]) == (130, "Stopped.\n")
    assert_nothing_was_written()
    assert not os.listdir("tmp")


def require_two_cores():
    if pytest.importorskip("joblib").cpu_count() < 2:
        pytest.skip("needs two cores")


@on_linux
def test_ctrl_c_ends_a_comparison_and_its_workers():
    require_two_cores()
    driver = """
from linklab.cli.driver import run_driver
from linklab.similarity import engine
from recordLinkage import STEPS, MySettings

def compare(val1, val2, driver=os.getpid()):
    if os.getpid() != driver and (val1, val2) not in tried:
        stall()
    tried.add((val1, val2))
    return 1.0

tried, engine.MIN_SECONDS_FOR_WORKERS, engine.CHUNK_SECONDS = set(), 0, 0
run_driver(MySettings().changed(comparisons=[(compare, "last_name")]), STEPS)
"""
    write_people(40, "smith{}")
    assert_interrupt_is_clean(
        "-c", add_stall(driver), "a.csv", "--jobs=2", "--output=out/links.csv", stalls=2
    )


@on_linux
def test_ctrl_c_ends_auto():
    driver = """
import classification, linklab.cli.main

classification.unsupervisedClassify = stall
linklab.cli.main.main()
"""
    file = DATA / "very-dirty-A-1000.csv"
    assert_interrupt_is_clean(
        "-c", add_stall(driver), "link", file, "--auto", "--output=out/links.csv", stalls=1
    )


@on_linux
def test_ctrl_c_ends_grading_even_if_students_ignore_it():
    require_two_cores()
    stubborn = add_stall("import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\nstall()\n")
    directories = [write_submission(Path("class", name), stubborn) for name in ("ann", "bob")]
    assert_interrupt_is_clean(
        "-m", "linklab", "grade", *directories, "--out=out", "--jobs=2", stalls=2
    )


def test_ctrl_c_while_writing_leaves_the_old_file():
    def rows():
        yield from ([number] for number in range(50_000))
        assert len(os.listdir("out")) == 2  # part of the new file is on disk
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_csv("out/links.csv", rows())
    assert_nothing_was_written()


@pytest.mark.parametrize("sides", [[""], ["A", "B"]])
def test_the_links_of_a_large_cluster_are_a_set_that_stores_no_pair(sides):
    ids = [f"r{n:03}" for n in range(700)]
    cluster = {(side, rec_id) if side else rec_id for side in sides for rec_id in ids}
    expected = {(a, b) for a in ids for b in ids if a < b or len(sides) == 2}
    links = clustering.clusterLinks([cluster])
    assert not isinstance(links, set) and len(links) == len(expected) and set(links) == expected
    assert ("r001", "r002") in links and ("r001", "x") not in links and ("x", "y") not in links
    assert (("r002", "r001") in links) == (len(sides) == 2)
