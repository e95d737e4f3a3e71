"""The driver, as a command and as `link()`."""

import csv
import json
import os
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from pipeline.samples import FILES, ROOT, TINY, run_python

import comparison
import evaluation
import loadDataset
from linklab.errors import NotWrittenError, UserError
from linklab.settings import CHOICES
from recordLinkage import DATA, MySettings, link

pytestmark = pytest.mark.usefixtures("directory")


def test_the_default_run_equals_a_plain_loop():
    run = link()
    rec_a, rec_b = (
        loadDataset.load_data_set(DATA / f"little-dirty-{side}-1000.csv", 0, range(1, 13), True)
        for side in "AB"
    )
    functions = [function for function, _ in MySettings.comparison_lists["approx"]]
    attr_comp_list = [(f, n, n) for f, n in zip(functions, [1, 2, 3, 7, 8, 10], strict=True)]
    expected = set()
    for id_a, id_b in run.sim_vec_dict:
        vector = comparison.compareRecord(rec_a[id_a], rec_b[id_b], attr_comp_list)
        if sum(w * sim for w, sim in zip([2, 1, 2, 2, 2, 1], vector, strict=True)) > 7 - 1e-9:
            expected.add((id_a, id_b))
    truth = loadDataset.load_truth_data(DATA / "little-dirty-true-matches-1000.csv")
    assert run.links == expected
    wrong, missed = len(expected - truth), len(truth - expected)
    assert run.confusion_matrix == [500 - missed, wrong, missed, 999_500 - wrong]


def test_each_step_is_printed_with_its_counts(drive):
    status, out, err = drive(*TINY)
    assert (status, err) == (0, "")
    steps = [line.split()[0] for line in out.splitlines() if not line.startswith(" ")]
    assert steps == ["load", "block", "compare", "classify", "cluster", "evaluate"]
    for expected in [
        "A: 3 records from a.csv",
        "B: 3 blocks of 1 to 2 records, mean 1.33",
        "3 of 12 pairs, on 6 attributes",
        "weighted at 0.7: 3 matches, 0 non-matches",
        "reduction ratio (RR) 0.750000",
        "pairs completeness (PC) 0.666667",
        "TP 2 FP 1 FN 1 TN 8",
        "F-measure 0.666667",
    ]:
        assert expected in " ".join(out.split())


def test_json_is_one_object_whatever_a_student_prints(drive):
    def chatty(val1, val2):
        print("comparing", val1, val2)
        return comparison.exact_comp(val1, val2)

    settings = MySettings().changed(comparisons=[(chatty, "first_name")], classifier="exact")
    status, out, err = drive(*TINY, "--json", settings=settings)
    result = json.loads(out)
    assert status == 0 and "comparing mira kate" in err
    assert result["confusion_matrix"] == {"tp": 2, "fp": 0, "fn": 1, "tn": 9}
    assert (result["all_pairs"], result["candidates"], result["links"]) == (12, 3, 2)
    assert result["measures"]["fmeasure"] == 0.8
    assert result["settings"]["comparisons"] == [["chatty", "first_name"]]


def test_truth_is_optional_and_new_files_do_not_inherit_it(drive):
    result = json.loads(drive("a.csv", "b.csv", "--json")[1])
    assert result["confusion_matrix"] is None and result["measures"] == {"reduction_ratio": 0.75}


@pytest.mark.parametrize(
    "flags, candidates, links",
    [
        ("--blocking none", 12, 4),
        ("--blocking simple", 2, 2),
        ("--blocking simple:suburb", 4, 4),
        ("--blocking slk", 2, 2),
        ("--blocking slk+simple:state,gender", 4, 4),
        ("--blocking sorted:last_name --window 1", 2, 2),
        ("--blocking sorted:last_name --window 2", 5, 4),
        ("--blocking canopy --loose 0.3", 3, 3),
        ("--comparisons exact --classifier exact", 3, 1),
        ("--comparisons fast --threshold 0.9", 3, 2),
        ("--classifier min --threshold 0.5", 3, 2),
        ("--classifier threshold --threshold 1", 3, 1),
        ("--weights 1,0,0,0,0,0", 3, 2),
        ("--weights log2 --threshold 0.9", 3, 2),
        ("--clustering greedy", 3, 2),
        ("--clustering closure", 3, 3),
    ],
)
def test_flags_override_the_settings(drive, flags, candidates, links):
    result = json.loads(drive(*TINY, "--json", *flags.split())[1])
    assert (result["candidates"], result["links"]) == (candidates, links)


@pytest.mark.parametrize("method", ["none", "simple:gender+phonetic", "sorted", "canopy"])
def test_one_file_is_deduplicated(method):
    Path("t.csv").write_text("B4,B1\n", "utf-8")
    run = link(file_a="b.csv", truth="t.csv", blocking=method, clustering="closure")
    assert set(run.sim_vec_dict) <= set(combinations(["b1", "b2", "b3", "b4"], 2))
    assert run.clusters == [{"b1", "b4"}] and run.confusion_matrix == [1, 0, 0, 5]


@pytest.mark.parametrize(
    "flags, message",
    [
        ("missing.csv", "missing.csv"),
        ("--treshold 0.7", "unrecognized"),
        ("--threshold 70", "between 0 and 1"),
        ("--threshold high", "--threshold"),
        ("--threshold nan", "between 0 and 1"),
        ("--blocking soundex", "Choose from"),
        ("--blocking phonetic+", "Choose from"),
        ("--blocking simple:lastnme", "Did you mean 'last_name'"),
        ("--blocking simple:rec_id", "id column"),
        ("--blocking slk:last_name", "takes 4 columns"),
        ("--blocking sorted --window 0", "window"),
        ("--blocking canopy --loose 0.9", "loose"),
        ("--comparisons aprox", "Did you mean 'approx'"),
        ("--classifier weigthed", "Did you mean 'weighted'"),
        ("--clustering averge", "Did you mean 'average'"),
        ("--weights 1,2", "length 2, but each similarity vector has length 6"),
        ("--weights 1;2", "commas"),
        ("--jobs 0", "jobs"),
        ("--seed -1", "seed"),
        ("--encoding klingon", "klingon"),
        ("a.csv b.csv --classifier tree", "--truth"),
        ("--output nowhere/links.csv", "nowhere"),
        ("--output x.csv --clusters x.csv", "x.csv"),
    ],
)
def test_a_users_mistake_is_one_line_and_status_2(drive, flags, message):
    files = TINY if flags.startswith("--") else ()
    status, out, err = drive(*files, *flags.split(), "--json")
    assert (status, out) == (2, "")
    assert len(err.splitlines()) == 1 and message in err
    assert set(os.listdir()) == set(FILES)


def test_a_misspelled_setting_is_rejected(drive):
    class Misspelled(MySettings):
        treshold = 0.9

    assert "Did you mean 'threshold'" in drive(settings=Misspelled())[2]
    with pytest.raises(UserError, match="Did you mean 'threshold'"):
        link(treshold=0.9)


def test_a_column_that_only_one_file_has_is_rejected(drive):
    rows = [line.split(",") for line in FILES["b.csv"].splitlines()]
    Path("b.csv").write_text("\n".join(",".join(row[:7] + row[8:]) for row in rows), "utf-8")
    status, _, err = drive(*TINY)
    assert status == 2 and "suburb" in err and "b.csv" in err


def test_a_column_may_have_another_name_in_each_file():
    Path("b.csv").write_text(FILES["b.csv"].replace("suburb", "town"), "utf-8")
    attr_comp_list = [(comparison.exact_comp, "suburb", "town")]
    run = link(file_a="a.csv", file_b="b.csv", comparisons=attr_comp_list, classifier="exact")
    assert len(run.links) == 3


def test_a_billion_pairs_are_rejected_with_the_largest_blocks(drive):
    rows = "".join(f"r{n},{'fm'[n % 2]}\n" for n in range(50_000))
    Path("big.csv").write_text("rec_id,gender\n" + rows, "utf-8")
    status, _, err = drive("big.csv", "big.csv", "--blocking", "simple:gender")
    assert status == 2 and "'f' (" in err and "limit" in err


@pytest.mark.parametrize("classifier", CHOICES["classifier"])
def test_no_candidates_give_no_links_and_say_why(drive, classifier):
    Path("b.csv").write_text(FILES["b.csv"].replace("nsw", "act").replace("vic", "wa"), "utf-8")
    flags = "--blocking", "simple:state", "--classifier", classifier, "--output", "links.csv"
    status, out, err = drive(*TINY, *flags)
    assert (status, err) == (0, "")
    assert "nothing to compare" in out and "recall 0.000000" in " ".join(out.split())
    assert Path("links.csv").read_text("utf-8").split() == ["id_a,id_b,score"]


@pytest.mark.parametrize("method", CHOICES["clustering"])
def test_no_candidates_suit_every_clustering(method):
    Path("b.csv").write_text(FILES["b.csv"].replace("nsw", "act").replace("vic", "wa"), "utf-8")
    methods = {"blocking": "simple:state", "classifier": "unsupervised", "clustering": method}
    run = link(file_a="a.csv", file_b="b.csv", **methods)
    assert not run.links and not run.entities


def test_output_is_sorted_with_ids_as_they_were_spelled(drive):
    assert "wrote links.csv" in drive(*TINY, "--output", "links.csv")[1]
    header, *rows = csv.reader(Path("links.csv").read_text("utf-8").splitlines())
    assert header == ["id_a", "id_b", "score"]
    assert [row[:2] for row in rows] == [["A1", "B1"], ["A1", "B4"], ["A2", "B2"]]
    assert [float(row[2]) for row in rows[:2]] == [1, 0.8]


@pytest.mark.parametrize("flag", ["--output", "--clusters", "--review"])
@pytest.mark.parametrize("target", ["a.csv", "./b.csv", "sub/../t.csv", "alias.csv"])
def test_no_output_replaces_an_input(drive, flag, target):
    os.mkdir("sub")
    os.link("a.csv", "alias.csv")
    assert drive(*TINY, flag, target)[0] == 2
    assert {name: Path(name).read_text("utf-8") for name in FILES} == FILES


def test_a_failed_run_leaves_the_old_output(drive):
    Path("links.csv").write_text("id_a,id_b,score\nold,old,1\n", "utf-8")
    assert drive(*TINY, "--output", "links.csv", "--weights", "1")[0] == 2
    assert Path("links.csv").read_text("utf-8") == "id_a,id_b,score\nold,old,1\n"


def test_a_students_plain_sets_and_unwritten_measures_pass_through(drive, monkeypatch):
    def mine(sim_vec_dict, sim_thres):
        matches = {pair for pair, vector in sim_vec_dict.items() if min(vector) >= sim_thres}
        return matches, sim_vec_dict.keys() - matches

    def recall(confusion_matrix):
        raise NotWrittenError("recall")

    monkeypatch.setattr("classification.minThresholdClassify", mine)
    monkeypatch.setattr(evaluation, "recall", recall)
    status, out, _ = drive(*TINY, "--classifier", "min", "--output", "links.csv")
    assert status == 0 and "TP 2 FP 0" in (out := " ".join(out.split()))
    assert "recall not yet written" in out


def test_as_a_process_a_mistake_has_no_traceback_and_a_students_error_has_one(directory):
    done = run_python(ROOT / "recordLinkage.py", "missing.csv")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)

    shutil.copy(ROOT / "recordLinkage.py", directory)
    mistake = "\ndef dice_comp(val1, val2):\n    return int(val1)\n"
    Path("comparison.py").write_text((ROOT / "comparison.py").read_text("utf-8") + mistake, "utf-8")
    done = run_python("recordLinkage.py", *TINY)
    assert done.returncode == 1
    assert "Traceback" in done.stderr and "in dice_comp\n    return int(val1)" in done.stderr


def test_row_order_hash_seed_and_the_linklab_command_change_no_byte():
    originals = [DATA / f"very-dirty-{side}-1000.csv" for side in "AB"]
    for name, original in zip(("a.csv", "b.csv"), originals, strict=True):
        header, *rows = original.read_text("utf-8").splitlines()
        Path(name).write_text("\n".join([header, *reversed(rows)]), "utf-8")
    flags = "--blocking", "canopy+sorted", "--comparisons", "fast", "--clustering", "greedy"
    first = ROOT / "recordLinkage.py", *originals, "--output", "1.csv", "--jobs", 1
    second = "-m", "linklab", "link", "a.csv", "b.csv", "--output", "2.csv"
    for seed, arguments in enumerate([first, second]):
        done = run_python(*arguments, *flags, PYTHONHASHSEED=str(seed))
        assert (done.returncode, done.stderr) == (0, "")  # and no progress bar in a pipe
    assert Path("1.csv").read_bytes() == Path("2.csv").read_bytes()
    assert Path("1.csv").read_bytes().count(b"\n") > 200


def test_each_file_may_have_its_own_encoding(drive):
    Path("a.csv").write_text(FILES["a.csv"].replace("mira", "zoë"), "utf-8-sig")
    Path("b.csv").write_text(FILES["b.csv"].replace("mira", "zoë"), "cp1252")
    flags = "--classifier", "exact", "--json"
    assert json.loads(drive(*TINY, "--encoding", "utf-8,cp1252", *flags)[1])["links"] == 1
    status, out, err = drive(*TINY, "--encoding", "cp1252", *flags)
    assert (status == 2 and "a.csv" in err) or json.loads(out)["links"] == 1
