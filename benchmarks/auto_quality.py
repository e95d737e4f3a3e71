"""Quality of --auto on every set, beside a TF-IDF baseline.

python benchmarks/auto_quality.py DATA [SET ...]

These figures use the token model in the package, which was fitted with most of the sets in view.
auto_train.py gives the leave-one-set-out figures.
"""

from argparse import ArgumentParser
from pathlib import Path
from statistics import mean

import numpy as np
from auto_sets import DataSet, load_set
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.feature_extraction.text import TfidfVectorizer
from timing import print_header, print_row

import recordLinkage
from linklab.core.arrays import Ints, label_components, make_slices

HARD_SETS = ["patstat", "italy-shiw", "settlements", "transactions", "amazon-google", "cora"]
OTHER_SETS = [
    *("assignment", "course", "bundled", "febrl4", "febrl3", "historical", "inventors"),
    *("dblp-acm", "abt-buy", "restaurants", "abt-buy overlap=5"),
    *("assignment overlap=0", "course overlap=0", "bundled overlap=0"),
]
MAX_DENSE_RECORDS = 12_000  # average linkage holds every distance
MAX_BASELINE_PAIRS = 500_000_000


def cluster_by_tfidf(data_set: DataSet) -> Ints | None:
    """Return clusters by the cosine of trigrams: mutual best matches, or average linkage at 0.5."""
    size, split = len(data_set.rows), int((data_set.sources == 0).sum())
    if (
        split * (size - split) > MAX_BASELINE_PAIRS
        if data_set.is_two_files
        else size > MAX_DENSE_RECORDS
    ):
        return None
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    vectors = vectorizer.fit_transform(" ".join(row.values()) for row in data_set.rows)
    if not data_set.is_two_files:
        rows = ((vectors[n] @ vectors[n + 1 :].T).toarray()[0] for n in range(size - 1))
        return fcluster(
            linkage(1 - np.concatenate(list(rows)).clip(max=1), "average"), 0.5, "distance"
        )
    left, right = vectors[:split], vectors[split:].T.tocsr()
    forward, backward, best = [], np.zeros(size - split, int), np.zeros(size - split)
    for part in make_slices(split, 500):
        cosines = (left[part] @ right).toarray()
        forward.append(cosines.argmax(axis=1))
        backward = np.where(
            cosines.max(axis=0) > best, part.start + cosines.argmax(axis=0), backward
        )
        best = np.maximum(best, cosines.max(axis=0))
    partners = np.concatenate(forward)
    mutual = np.flatnonzero(backward[partners] == np.arange(split))
    return label_components(size, mutual, split + partners[mutual])


def measure_set(data_set: DataSet, with_baseline: bool) -> tuple[float, list[str]]:
    """Run the driver. Return the F-measure, and the cells of the set's row."""
    result = recordLinkage.link(files=data_set.list_files(), auto=True)
    pairs, probabilities = result.sim_vec_dict, result.scores.array
    labels = data_set.label_matches(pairs, probabilities >= 0.5)
    f_measure, errors, _ = data_set.measure_pairs(labels)
    is_match = data_set.mask_matches(*data_set.get_record_numbers(pairs))[0]
    if not is_match.any():
        return f_measure, ["", f"{errors:,}", "", "", "", "", ""]
    connected = data_set.measure_pairs(data_set.label_matches(pairs, is_match))[2]
    baseline = cluster_by_tfidf(data_set) if with_baseline else None
    return f_measure, [
        f"{f_measure:.3f}",
        f"{errors:,}",
        f"{data_set.measure_b_cubed(labels):.3f}",
        f"{connected:.1%}",
        f"{data_set.measure_calibration(pairs, probabilities):.2f}",
        "yes" if any("doubtful" in note for note in result.notes) else "no",
        "" if baseline is None else f"{data_set.measure_pairs(baseline)[0]:.3f}",
    ]


def main() -> None:
    """Print a row for each set."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=HARD_SETS + OTHER_SETS)
    parser.add_argument("--no-baseline", action="store_true", help="TF-IDF takes most of the time")
    options = parser.parse_args()
    print_header("Set", "F", "Errors", "B-cubed", "Connected", "Calibration", "Doubt", "TF-IDF F")
    f_measures = {}
    for name in options.sets:
        f_measures[name], cells = measure_set(load_set(options.data, name), not options.no_baseline)
        print_row([name, *cells])
    if f_measures.keys() >= set(HARD_SETS):
        mean_f_measure = mean(f_measures[name] for name in HARD_SETS)
        print(f"\nMean F of {', '.join(HARD_SETS)}: {mean_f_measure:.3f}")


if __name__ == "__main__":
    main()
