"""--scheduler, against a real Dask scheduler and two worker processes on loopback."""

import gc
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import comparison
from linklab import fast
from linklab.cli.printing import summarize_result
from linklab.errors import UserError
from linklab.execution import cluster as connection
from linklab.execution import tasks
from linklab.generate import write_people
from linklab.indexing import shared_keys
from linklab.models.unsupervised import partitions
from linklab.similarity import engine
from recordLinkage import STEPS, MySettings, link

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
ROOT = Path(__file__).parents[3]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


class Cluster:
    """Its processes have a copy of linklab, but not this directory."""

    def __init__(self, directory):
        self.directory, self.processes = directory, []
        shutil.copytree(ROOT / "linklab", directory / "linklab")

    def start(self):
        file = self.directory / "scheduler.json"
        self.scheduler = self.launch("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_for(lambda: file.exists() and file.read_text("utf-8").strip().endswith("}"))
        self.address = json.loads(file.read_text("utf-8"))["address"]

    def launch(self, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *LOOPBACK]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.directory)}
        with open(self.directory / "log.txt", "ab") as log:
            process = subprocess.Popen(
                command, cwd=self.directory, env=environment, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def have_workers(self, number):
        alive = [p for p in self.processes if p is not self.scheduler and p.poll() is None]
        for _ in range(number - len(alive)):
            self.launch("worker", self.address, "--no-nanny", "--nthreads", "2")
        with distributed.Client(self.address) as client:
            client.wait_for_workers(number, timeout=90)

    def kill_worker(self):
        process = next(p for p in self.processes if p is not self.scheduler and p.poll() is None)
        for member in [*psutil.Process(process.pid).children(), psutil.Process(process.pid)]:
            member.kill()
        process.wait()

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.have_workers(2)
    return shared_cluster


@pytest.fixture(autouse=True)
def clients(monkeypatch):
    """Close each test's clients. One that outlives its scheduler retries in a background thread."""
    created = []

    class RecordedClient(distributed.Client):
        def __init__(self, *args, **kwargs):
            created.append(self)
            super().__init__(*args, **kwargs)

    monkeypatch.setattr(distributed, "Client", RecordedClient)
    yield created
    for client in created:
        client.close(timeout=10)


def signing(directory, hold=False):
    """Return a student's comparator, and leave a file for each process that runs it."""
    here = os.getpid()

    def mine(val1, val2):
        if os.getpid() != here:
            (directory / str(os.getpid())).touch()
            while hold and val1.startswith("m") and not (directory / "go").exists():
                (directory / f"held-{os.getpid()}").touch()
                time.sleep(0.02)
        return comparison.dice_comp(val1, val2) ** 2

    return mine


def settings_with(function):
    others = [(comparison.jaccard_comp, "suburb"), (fast.edit, "phone"), (fast.tfidf, "email")]
    return {"comparisons": [(function, "first_name"), *others], "classifier": "threshold"}


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(engine, "TRIAL_PAIRS", 1)
    monkeypatch.setattr(engine, "CHUNK_SECONDS", 0.005)


def test_the_flag_gives_the_same_file(cluster, tmp_path):
    command = [sys.executable, str(ROOT / "recordLinkage.py"), "--scheduler", cluster.address]
    done = subprocess.run(
        [*command, "--json", "--output", str(tmp_path / "far.csv")], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    local = link(output=tmp_path / "near.csv", jobs=1)
    assert json.loads(done.stdout)["links"] == len(local.links) > 0
    assert (tmp_path / "far.csv").read_bytes() == (tmp_path / "near.csv").read_bytes()


def run_and_read(directory, name, **changes):
    """Return a run's result, and the bytes of its files."""
    files = {kind: directory / f"{name}-{kind}.csv" for kind in ("output", "clusters")}
    result = link(**changes, **files)
    return result, [path.read_bytes() for path in files.values()]


def is_fetched(pairs):
    return "rows" in vars(pairs.partitions) or "matrix" in vars(pairs)


DIRTY_FILES = [ROOT / "datasets" / f"very-dirty-{side}-1000.csv" for side in "AB"]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"classifier": "exact", "blocking": "phonetic+slk"},
        {"classifier": "rules", "clustering": "closure"},
        {"classifier": "min", "threshold": 0.3, "clustering": "optimal"},
        {"threshold": 0.45, "clustering": "average", "cut": 0.7},
        {"threshold": 0.4, "clustering": "single", "must_match": "phone"},
        {
            "files": DIRTY_FILES[:1],
            "blocking": "sorted",
            "threshold": 0.4,
            "clustering": "complete",
        },
        {"threshold": 0.4, "clustering": "greedy", "never_match": "gender"},
        {"files": DIRTY_FILES[::-1], "auto": True},
        {"files": [*DIRTY_FILES, DIRTY_FILES[0]], "auto": True},
        {"files": [ROOT / "datasets" / "inventors.csv"], "auto": True},
    ],
    ids=lambda changes: ",".join(changes),
)
def test_the_pairs_stay_on_the_workers_and_give_the_same_files(cluster, tmp_path, changes):
    changes = changes if "auto" in changes else changes | {"comparisons": "fast"}
    remote, remote_files = run_and_read(tmp_path, "remote", scheduler=cluster.address, **changes)
    local, local_files = run_and_read(tmp_path, "local", **changes)
    assert remote_files == local_files and len(local.links) > 0
    assert remote.measures == local.measures
    assert summarize_result(remote)["candidates"] == len(local.sim_vec_dict)
    assert not is_fetched(remote.sim_vec_dict)
    assert list(remote.scores) == list(local.scores)  # reading them fetches them
    assert remote.scores.array == pytest.approx(local.scores.array)


def test_a_classifier_that_learns_fetches_the_pairs(cluster, tmp_path):
    changes = {"classifier": "probabilistic", "comparisons": "fast"}
    remote, remote_files = run_and_read(tmp_path, "remote", scheduler=cluster.address, **changes)
    assert remote_files == run_and_read(tmp_path, "local", **changes)[1]
    assert is_fetched(remote.sim_vec_dict)


def test_a_result_holds_its_connection_until_it_is_deleted(cluster, clients):
    result = link(scheduler=cluster.address)
    assert clients[-1].status == "running"
    del result
    gc.unfreeze()  # a command that an earlier test ran in this process may have frozen it
    assert wait_for(lambda: gc.collect() >= 0 and clients[-1].status == "closed")


def test_no_candidates_give_no_links(cluster):
    files = [[{"id": side, "name": side * 3}] for side in "ab"]
    changes = {"blocking": "simple:name", "comparisons": [(comparison.exact_comp, "name")]}
    result = link(files=files, classifier="exact", scheduler=cluster.address, **changes)
    assert (len(result.sim_vec_dict), result.links) == (0, set())


@pytest.mark.parametrize("step", ["block_records", "compare_pairs", "classify_pairs"])
def test_auto_survives_a_worker_that_is_killed_with_its_partitions(
    step, cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr(partitions, "MIN_PARTITION_PAIRS", 1000)
    monkeypatch.setattr(shared_keys, "TOTAL_PARTNERS_BY_CHANCE", 0)  # as for a large input
    *files, _ = write_people(tmp_path, 10_000, "very-dirty", 5)

    def kill_after_step(call, run_call):
        value = run_call()
        if call.name == step:
            holders = tasks.get_cluster().client.has_what()
            assert len(holders) == 2 and all(holders.values())
            cluster.kill_worker()
        return value

    settings = MySettings().changed(files=files, auto=True, output=tmp_path / "remote.csv")
    remote = STEPS.run(settings.changed(scheduler=cluster.address), kill_after_step)
    local = link(files=files, auto=True, output=tmp_path / "local.csv")
    assert (tmp_path / "remote.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
    assert len(partitions.get_local_partitions(local.sim_vec_dict)) > 1
    assert not is_fetched(remote.sim_vec_dict)


def test_a_students_comparator_runs_there_as_here(cluster, tmp_path, monkeypatch, small_chunks):
    monkeypatch.setattr(comparison, "Q", 3)
    chosen = settings_with(signing(tmp_path))
    far = link(**chosen, scheduler=cluster.address)
    assert list(tmp_path.iterdir())
    assert far.sim_vec_dict == link(**chosen, jobs=1).sim_vec_dict


def test_a_worker_killed_midway_changes_no_link(cluster, tmp_path, small_chunks):
    chosen = settings_with(signing(tmp_path, hold=True))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(link, **chosen, scheduler=cluster.address)
        try:
            busy = int(wait_for(lambda: list(tmp_path.glob("held-*")))[0].name.split("-")[1])
            for process in cluster.processes:  # on Windows, python.exe starts the real one
                if process.poll() is None:
                    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
                    if busy in [member.pid for member in family]:
                        psutil.Process(busy).kill()
                        process.wait()
        finally:
            (tmp_path / "go").touch()
        far = running.result(timeout=90)
    assert not psutil.pid_exists(busy)
    near = link(**chosen, jobs=1)
    assert far.sim_vec_dict == near.sim_vec_dict and far.links == near.links != set()


def test_errors_and_comparators_that_cannot_travel(cluster, small_chunks):
    here = os.getpid()
    with pytest.raises(UserError, match="workers cannot run the comparison of first_name"):
        link(**settings_with(lambda a, b: os.getpid() == here), scheduler=cluster.address)
    with pytest.raises(ZeroDivisionError):
        link(**settings_with(lambda a, b: 1 / (a[:1] != "m")), scheduler=cluster.address)


@pytest.mark.parametrize("lost", ["scheduler", "workers"])
def test_a_lost_cluster_ends_the_run(lost, tmp_path, small_chunks, monkeypatch):
    (tmp_path / "cluster").mkdir()
    cluster = Cluster(tmp_path / "cluster")
    try:
        cluster.start()
        if lost == "workers":
            with monkeypatch.context() as patch, pytest.raises(UserError, match="has no workers"):
                patch.setattr(connection, "CONNECT_TIMEOUT_SECONDS", 2)
                link(scheduler=cluster.address)
        cluster.have_workers(1)
        monkeypatch.setattr(connection, "WORKER_TIMEOUT_SECONDS", 2)
        with ThreadPoolExecutor(1) as pool:
            chosen = settings_with(signing(tmp_path, hold=True))
            running = pool.submit(link, **chosen, scheduler=cluster.address)
            wait_for(lambda: list(tmp_path.glob("held-*")))
            for process in cluster.processes[lost == "workers" :]:
                process.kill()
            with pytest.raises(UserError, match="stopped answering"):
                running.result(timeout=90)
    finally:
        cluster.stop()


def test_a_wrong_address_is_a_users_mistake(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as ours, pytest.raises(UserError, match="No Dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        link(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
