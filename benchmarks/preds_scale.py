"""Fit PREDS with its defaults to 20 million synthetic pairs, and report time and peak memory.

    python benchmarks/preds_scale.py [--pairs N]

The peak is the whole process's, the pairs included. It needs Linux or macOS.
"""

import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from linklab.core.arrays import Floats, Ints, make_slices
from preds import METHODS, PREDS

COLUMNS, MATCH_PROPORTION = 10, 0.02  # the talk's forest has ten variables


def generate_pairs(count: int, seed: int) -> tuple[Floats, Ints]:
    """Return float64 similarities, in which a match agrees more often, and their labels."""
    random = np.random.default_rng(seed)
    X, y = np.empty((count, COLUMNS)), (random.random(count) < MATCH_PROPORTION).astype(int)
    for part in make_slices(count, 100_000):
        agrees = random.random(X[part].shape) < np.where(y[part], 0.75, 0.1)[:, None]
        X[part] = (0.6 * agrees + 0.4 * random.random(agrees.shape)).round(2)
    return X, y


def main() -> None:
    import resource

    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=20_000_000)
    X, y = generate_pairs(parser.parse_args().pairs, seed=0)
    start = time.process_time()
    model = PREDS().fit(X, y)
    print(f"{len(y):,} pairs, {X.nbytes / 1e9:.2f} GB, {len(model.members_)} trees")
    print(f"fitted in {time.process_time() - start:.0f} s of CPU")
    test = generate_pairs(200_000, seed=1)
    for method in METHODS:
        print(f"{method}: {1 - model.set_params(method=method).score(*test):.3%} wrong")
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
