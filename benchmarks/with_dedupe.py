"""Run dedupe's active learning against a truth file. learning_curves.py calls this.

    PYTHON with_dedupe.py JOB.json

PYTHON is an interpreter that has dedupe, so this file uses no newer syntax than 3.11's.
It prints the F-measure. dedupe keeps its default settings.
"""

import json
import random
import sys
from itertools import combinations
from typing import Any

import dedupe
import numpy as np
from dedupe import variables


def parse_value(variable: str, text: str) -> Any:
    """Return a value as dedupe's variable type needs it; None if it is missing."""
    try:
        if variable == "Price":
            return float(text) if float(text) > 0 else None
        if variable == "LatLong":
            latitude, longitude = map(float, text.split())
            return latitude, longitude
    except ValueError:
        return None
    return text or None


def find_links(matcher: Any, files: list[dict[str, Any]]) -> set[tuple[str, ...]]:
    """Return the pairs that a trained matcher links."""
    try:
        if len(files) == 2:
            return {tuple(pair) for pair, _ in matcher.join(*files, 0.5)}
        clusters = matcher.partition(files[0], 0.5)
    except dedupe.core.BlockingError:
        return set()
    return {pair for ids, _ in clusters for pair in combinations(sorted(map(str, ids)), 2)}


def main() -> None:
    """Label one pair at a time, then train and link."""
    with open(sys.argv[1], encoding="utf-8") as file:
        job = json.load(file)
    random.seed(job["seed"])
    np.random.seed(job["seed"])
    truth, types = set(map(tuple, job["truth"])), job["variables"]
    files = [
        {
            rec_id: {"_id": rec_id} | {n: parse_value(types[n], v) for n, v in row.items()}
            for rec_id, row in records.items()
        }
        for records in job["files"]
    ]
    fields = []
    for name, variable in types.items():
        values = [row[name] for records in files for row in records.values()]
        options: dict[str, Any] = {"has_missing": None in values}
        if variable == "Text":
            options["corpus"] = list(filter(None, values))
        fields.append(getattr(variables, variable)(name, **options))
    matcher = (dedupe.RecordLink if len(files) == 2 else dedupe.Dedupe)(fields, num_cores=0)
    matcher.prepare_training(*files)
    for _ in range(job["budget"]):
        pair = matcher.uncertain_pairs()[0]
        ids = pair[0]["_id"], pair[1]["_id"]
        is_match = ids in truth or (len(files) == 1 and ids[::-1] in truth)
        matcher.mark_pairs({"match": [pair] * is_match, "distinct": [pair] * (not is_match)})
    matcher.train()
    links = find_links(matcher, files)
    print(2 * len(links & truth) / (len(links) + len(truth)))


if __name__ == "__main__":
    main()
