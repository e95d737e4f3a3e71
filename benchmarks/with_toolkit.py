"""The Record Linkage Toolkit's side of features.py. It runs in toolkit_environment.py's Python.

With no arguments, it reads [case, directory, use_cpu_time] as JSON lines and prints each time.
With A.csv B.csv TRUTH.csv LINKS.csv, it runs the nearest equivalent of the driver's `fast` job.
"""

import json
import logging
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import recordlinkage as toolkit
from recordlinkage import compare, index
from recordlinkage.preprocessing import phonetic

NAMES = ["last_name", "first_name"]
WEIGHTS = [2, 1, 2, 2, 2, 1]
TYPE_CONVERTERS = {
    "Date": partial(pd.to_datetime, format="%d/%m/%Y", errors="coerce"),
    "Numeric": partial(pd.to_numeric, errors="coerce"),
}


def read_frame(path: Path, **options: Any) -> pd.DataFrame:
    """Read a CSV file, and normalize its values as load_data_set does."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False, **options)
    return frame.apply(lambda column: column.str.strip().str.lower())


def read_truth(path: Path) -> pd.MultiIndex:
    """Read a file of true matches."""
    return pd.MultiIndex.from_frame(read_frame(path, header=None))


def index_sorted_neighbourhood(a: pd.DataFrame, b: pd.DataFrame) -> pd.MultiIndex:
    """Return the candidate pairs. A centred window of 5 equals linklab's window of 3."""
    keys = [pd.DataFrame({"key": frame.last_name + frame.first_name}) for frame in (a, b)]
    return index.SortedNeighbourhood("key", window=5).index(*keys)


def encode_slk(frame: pd.DataFrame) -> pd.DataFrame:
    """Return each record's SLK-581, made with pandas: the Toolkit has no such encoder."""
    family, given = (frame[name].str.replace("[^a-z]", "", regex=True) for name in NAMES)
    family = family.mask(family == "", "99999").str.ljust(5, "2")
    given = given.mask(given == "", "999").str.ljust(3, "2")
    date = frame.birth_date.mask(frame.birth_date == "", "1/1/1900")  # unpadded, the same blocks
    sex = frame.gender.map({"m": "1", "f": "2"}).fillna("9")
    return pd.DataFrame({"key": family.str[1:3] + family.str[4] + given.str[1:3] + date + sex})


def compare_column(method: str, name: str, pairs: pd.MultiIndex, *frames: pd.DataFrame) -> object:
    """Score one column of the pairs."""
    columns = [frame[[name]] for frame in frames]
    if method == "Exact":
        feature = compare.Exact(name, name)
    elif method in TYPE_CONVERTERS:
        is_date = method == "Date"
        feature = compare.Date(name, name) if is_date else compare.Numeric(name, name, scale=5)
        columns = [frame.apply(TYPE_CONVERTERS[method]) for frame in columns]
    else:
        feature = compare.String(name, name, method)
        columns = [frame.mask(frame == "") for frame in columns]
    return toolkit.Compare([feature]).compute(pairs, *columns)


@cache
def read_people(directory: Path) -> list[pd.DataFrame]:
    """Read the files A and B that features_data.py wrote to `directory`."""
    return [
        read_frame(next(directory.glob(f"*-{part}-*.csv"))).set_index("rec_id") for part in "AB"
    ]


def build_index_cases(directory: Path) -> dict[str, Callable[[], object]]:
    """Return each case of indexing by name. These need only the records."""
    a, b = read_people(directory)
    passes = [index.Block(NAMES), index.Block(["birth_date", "suburb"])]

    def encode_names(frame: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({name: phonetic(frame[name], "soundex") for name in NAMES})

    return {
        "Full": lambda: index.Full().index(a, b[:100]),
        "Block, full name": lambda: index.Block(NAMES).index(a, b),
        "Block, surname": lambda: index.Block("last_name").index(a, b),
        "phonetic, Block": lambda: index.Block(NAMES).index(encode_names(a), encode_names(b)),
        "pandas, Block": lambda: index.Block("key").index(encode_slk(a), encode_slk(b)),
        "SortedNeighbourhood": lambda: index_sorted_neighbourhood(a, b),
        "Index": lambda: toolkit.Index(passes).index(a, b),
    }


@cache
def build_cases(directory: Path) -> dict[str, Callable[[], object]]:
    """Return each other case by name, on the files that features_data.py wrote to `directory`."""
    file_a, truth_file = (next(directory.glob(f"*-{part}-*.csv")) for part in ("A", "true-matches"))
    a, b = read_people(directory)
    vectors, inventor_vectors = (
        pd.read_csv(directory / name, header=None, index_col=[0, 1])
        for name in ("vectors.csv", "inventor-matches.csv")
    )
    truth, pairs, total = read_truth(truth_file), vectors.index, len(a) * len(b)
    true_pairs, scores = pairs.intersection(truth), vectors @ WEIGHTS / sum(WEIGHTS)
    links, contested = scores[scores >= 0.7], scores[vectors.mean(axis=1) >= 0.4]
    matrix = toolkit.confusion_matrix(truth, links.index, total)
    measures = toolkit.accuracy, toolkit.precision, toolkit.recall, toolkit.specificity

    cases: dict[str, Callable[[], object]] = {
        "read_csv": lambda: read_frame(file_a).set_index("rec_id"),
        "read_csv, from_frame": lambda: read_truth(truth_file),
        "to_csv": lambda: links.to_csv(directory / "toolkit.csv"),
        # For thresholds, the Toolkit's manual uses pandas.
        "pandas sum": lambda: vectors[vectors.sum(axis=1) == 6].index,
        "pandas mean": lambda: vectors[vectors.mean(axis=1) >= 0.7].index,
        "pandas min": lambda: vectors[vectors.min(axis=1) >= 0.7].index,
        "pandas product": lambda: vectors[vectors @ WEIGHTS / sum(WEIGHTS) >= 0.7].index,
        "ECM": lambda: toolkit.ECMClassifier(binarize=0.8).fit_predict(vectors),
        "NaiveBayes": lambda: toolkit.NaiveBayesClassifier(binarize=0.8).fit_predict(
            vectors, true_pairs
        ),
        "one fit, no folds": lambda: toolkit.LogisticRegressionClassifier().fit_predict(
            vectors, true_pairs
        ),
        "ConnectedComponents": lambda: toolkit.ConnectedComponents().compute(
            inventor_vectors.index
        ),
        "OneToOneLinking": lambda: toolkit.OneToOneLinking().compute(
            contested.sort_values(ascending=False).index
        ),
        "confusion_matrix": lambda: toolkit.confusion_matrix(truth, links.index, total),
        "the same measures": lambda: (
            [measure(matrix) for measure in (*measures, toolkit.fscore)],
            toolkit.reduction_ratio(pairs, a, b),
        ),
        "recall": lambda: toolkit.recall(truth, pairs),
        "precision": lambda: toolkit.precision(truth, pairs),
    }
    methods = "Exact qgram jaro jarowinkler levenshtein damerau_levenshtein cosine"
    columns = dict.fromkeys(methods.split(), "suburb")
    for method, name in (columns | {"Date": "birth_date", "Numeric": "current_age"}).items():
        cases[method] = partial(compare_column, method, name, pairs, a, b)
    return cases


def link_files(file_a: Path, file_b: Path, truth_file: Path, output_file: Path) -> None:
    """Load, block, compare, classify, save and evaluate."""
    a, b = (read_frame(path).set_index("rec_id") for path in (file_a, file_b))
    truth, pairs = read_truth(truth_file), index_sorted_neighbourhood(a, b)
    comparisons = toolkit.Compare()
    methods = {"first_name": "qgram", "middle_name": "qgram", "last_name": "jarowinkler"}
    for name, method in (methods | {"street_address": "qgram", "suburb": "levenshtein"}).items():
        comparisons.string(name, name, method)
    vectors = comparisons.exact("state", "state").compute(pairs, a.mask(a == ""), b.mask(b == ""))
    scores = vectors @ WEIGHTS / sum(WEIGHTS)
    links = scores[scores >= 0.7]
    links.to_csv(output_file)
    print(toolkit.confusion_matrix(truth, links.index, len(a) * len(b)))
    print(toolkit.recall(truth, pairs))


def serve_requests() -> None:
    """Time each case that standard input names."""
    from timing import measure_call  # here, so that link_files does not pay for it

    for name, directory, use_cpu_time in map(json.loads, sys.stdin):
        call = build_index_cases(Path(directory)).get(name) or build_cases(Path(directory))[name]
        print(measure_call(call, use_cpu_time), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the Toolkit uses deprecated parts of pandas
    logging.disable(logging.WARNING)
    if sys.argv[1:]:
        link_files(*map(Path, sys.argv[1:]))
    else:
        serve_requests()
