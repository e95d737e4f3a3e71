"""Reproduce the results of the course's own code on the course's own files.

    python benchmarks/course_table.py DATA

DATA/course holds the lab files of ANU's COMP3430, which are no part of this project. Each row is
run twice: by a driver in the course's style, and by `link()`. Any difference gives exit status 1.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import blocking
import classification
import comparison
import evaluation
import loadDataset
from recordLinkage import link

Row = list[int]  # candidates, true among them, then TP, FP and FN for each classifier

EXPECTED = {
    ("little-dirty", 1000, "simple"): "539 400  399 0 101  400 0 100  399 0 101  400 0 100",
    ("little-dirty", 1000, "phonetic"): "2121 449  399 0 101  446 0 54  419 0 81  449 0 51",
    ("little-dirty", 1000, "slk"): "400 400  399 0 101  400 0 100  399 0 101  400 0 100",
    ("very-dirty", 10000, "simple"): "12565 1500 1486 0 3514 1500 0 3500 1486 0 3514 1500 0 3500",
    ("very-dirty", 10000, "phonetic"): (
        "180829 3355  1486 0 3514  3220 0 1780  2362 0 2638  3314 0 1686"
    ),
    ("very-dirty", 10000, "slk"): "1500 1500  1486 0 3514  1500 0 3500  1486 0 3514  1500 0 3500",
}
CLASSIFIERS = {"exact": None, "threshold": 0.7, "min": 0.5, "weighted": 0.7}


def run_course_driver(file_a: str, file_b: str, truth_file: str, method: str) -> Row:
    """Call the modules as the course's driver does: by position, with columns by number."""
    attr_list = [1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    recA_dict = loadDataset.load_data_set(file_a, 0, attr_list, True)
    recB_dict = loadDataset.load_data_set(file_b, 0, attr_list, True)
    true_match_set = loadDataset.load_truth_data(truth_file)
    blockA_dict, blockB_dict = (
        blocking.simpleBlocking(rec_dict, [3, 4])
        if method == "simple"
        else blocking.phoneticBlocking(rec_dict, [3])
        if method == "phonetic"
        else blocking.slkBlocking(rec_dict, 3, 1, 6, 4)
        for rec_dict in (recA_dict, recB_dict)
    )
    attr_comp_list = [
        (comparison.jaccard_comp, 1, 1),
        (comparison.dice_comp, 2, 2),
        (comparison.jaro_winkler_comp, 3, 3),
        (comparison.bag_dist_sim_comp, 7, 7),
        (comparison.edit_dist_sim_comp, 8, 8),
        (comparison.exact_comp, 10, 10),
    ]
    sim_vec_dict = comparison.compareBlocks(
        blockA_dict, blockB_dict, recA_dict, recB_dict, attr_comp_list
    )
    completeness = evaluation.pairs_completeness(list(sim_vec_dict.keys()), true_match_set)
    row = [len(sim_vec_dict), round(completeness * len(true_match_set))]
    for matches, non_matches in (
        classification.exactClassify(sim_vec_dict),
        classification.thresholdClassify(sim_vec_dict, 0.7),
        classification.minThresholdClassify(sim_vec_dict, 0.5),
        classification.weightedSimilarityClassify(sim_vec_dict, [2, 1, 2, 2, 2, 1], 0.7),
    ):
        all_comparisons = len(recA_dict) * len(recB_dict)
        matrix = evaluation.confusion_matrix(matches, non_matches, true_match_set, all_comparisons)
        row += matrix[:3]
    return row


def run_link(file_a: str, file_b: str, truth_file: str, method: str) -> Row:
    """Compute the same row from the settings block of recordLinkage.py."""
    counts = []
    for classifier, threshold in CLASSIFIERS.items():
        run = link(
            file_a=file_a,
            file_b=file_b,
            truth=truth_file,
            blocking=method,
            classifier=classifier,
            threshold=threshold,
        )
        counts += (run.confusion_matrix or [])[:3]
    candidates = len(run.sim_vec_dict)
    return [candidates, round(run.measures["pairs_quality"] * candidates), *counts]


def main() -> None:
    """Print each row with its verdict."""
    parser = ArgumentParser(description="Reproduce the course's results on the course's files.")
    parser.add_argument("data", metavar="DATA", type=Path)
    directory = parser.parse_args().data / "course"
    if not directory.is_dir():
        parser.error(f"there is no directory {directory}")
    differences = 0
    for (level, size, method), text in EXPECTED.items():
        files = (
            str(directory / f"{level}-{part}-{size}.csv") for part in ("A", "B", "true-matches")
        )
        file_a, file_b, truth_file = files
        expected = list(map(int, text.split()))
        for driver in (run_course_driver, run_link):
            row = driver(file_a, file_b, truth_file, method)
            differences += row != expected
            verdict = "same" if row == expected else f"DIFFERS from {expected}"
            print(f"{level}-{size} {method} {driver.__name__}: {row} {verdict}", flush=True)
    sys.exit(1 if differences else 0)


if __name__ == "__main__":
    main()
