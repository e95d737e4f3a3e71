"""Array idioms that the rest of the machinery shares."""

import numpy as np
lazy from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Ints = NDArray[np.integer]
type Bools = NDArray[np.bool_]

TOLERANCE = 1e-12  # far above rounding error, far below any real difference in similarity


def is_at_least(scores: Floats, threshold: float) -> Bools:
    """Compare as on paper: the mean of three 0.7s is at least 0.7, though floats say not."""
    return scores >= threshold - TOLERANCE


def pack_pairs(first: Ints, second: Ints) -> Ints:
    """Join two arrays of indices into one that sorts by the first, then the second."""
    return first.astype(np.int64) << 32 | second


def unpack_pairs(packed: Ints) -> tuple[Ints, Ints]:
    """Undo `pack_pairs`."""
    return (packed >> 32).astype(np.int32), packed.astype(np.int32)


def find_runs(sorted_numbers: Ints) -> tuple[Ints, Ints]:
    """Return the start and length of each run of equal numbers."""
    changes = np.ones(len(sorted_numbers), bool)
    changes[1:] = sorted_numbers[1:] != sorted_numbers[:-1]
    starts = np.flatnonzero(changes)
    return starts, np.diff(starts, append=len(sorted_numbers))


def concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return range(start, start + length) for each start and length, end to end."""
    indices = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    indices += np.arange(len(indices))
    return indices


def count_unique(numbers: Ints) -> tuple[Ints, Ints]:
    """Return the distinct numbers in order, and how often each occurs."""
    sorted_numbers = np.sort(numbers)
    starts, counts = find_runs(sorted_numbers)
    return sorted_numbers[starts], counts


def factorize(numbers: Ints) -> tuple[Ints, Ints]:
    """Return the distinct numbers in order, and each number's index among them."""
    bits, size = len(numbers).bit_length(), int(numbers.max(initial=0)) + 1
    if size <= 8 * len(numbers):  # small numbers need no sorting
        present = np.zeros(size, bool)
        present[numbers] = True
        distinct = np.flatnonzero(present)
        index_of = np.empty(size, np.intp)
        index_of[distinct] = np.arange(len(distinct))
        return distinct, index_of.take(numbers)
    if size << bits >= 2**63:
        return np.unique(numbers, return_inverse=True)
    # Sorting with each position in the low bits is several times faster than argsort.
    packed = np.sort(numbers.astype(np.int64) << bits | np.arange(len(numbers)))
    starts, counts = find_runs(packed >> bits)
    indices = np.empty(len(numbers), np.intp)
    indices[packed & 2**bits - 1] = np.repeat(np.arange(len(starts)), counts)
    return (packed[starts] >> bits).astype(numbers.dtype), indices


def compute_quantile(numbers: Floats, proportion: float) -> float:
    """Interpolate as `np.quantile` does, which would import numpy.ma."""
    return np.interp(proportion * (len(numbers) - 1), np.arange(len(numbers)), np.sort(numbers))


def make_slices(length: int, size: int) -> list[slice]:
    """Cut range(length) into slices of at most the given size."""
    return [slice(start, start + size) for start in range(0, length, size)]


def label_components(size: int, first: Ints, second: Ints) -> Ints:
    """Label each of range(size) with the minimum in its connected component.

    SciPy has this too, but importing it takes longer than most whole runs.
    """
    labels = np.arange(size, dtype=np.int32)
    while len(first):
        np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(further := labels[labels], labels):  # follow labels to their end
            labels = further
        first, second = labels[first], labels[second]
        differ = first != second
        first, second = first[differ], second[differ]
    return labels
