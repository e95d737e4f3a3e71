"""Random sampling that is reproducible on every machine and Python version.

Python guarantees a stable sequence only for `random()`, not for `choice`, `shuffle` or `randrange`,
so all are rebuilt on it here. Powers, logarithms and `sum` of floats can differ in their last
digit between systems, so the generator avoids them.
"""

from bisect import bisect
from collections.abc import Iterable, Mapping, MutableSequence, Sequence
from itertools import accumulate
from random import Random


class SeededRandom:
    """A seeded pseudorandom number generator."""

    def __init__(self, seed: str) -> None:
        self.random = Random(seed).random

    def draw_boolean(self, probability: float) -> bool:
        """Return True with this probability."""
        return self.random() < probability

    def randint(self, low: int, high: int) -> int:
        """Return an integer from low to high, inclusive."""
        return low + int(self.random() * (high - low + 1))

    def choice[T](self, items: Sequence[T]) -> T:
        """Return one of the items, uniformly at random."""
        return items[int(self.random() * len(items))]

    def permute[T](self, items: Iterable[T]) -> list[T]:
        """Return the items in random order."""
        return self.shuffle(list(items))

    def shuffle[S: MutableSequence](self, items: S) -> S:
        """Put the items in random order in place, and return them."""
        for last in range(len(items) - 1, 0, -1):
            other = int(self.random() * (last + 1))
            items[last], items[other] = items[other], items[last]
        return items


class Categorical[T]:
    """A categorical distribution: each item has a probability proportional to its weight."""

    def __init__(self, weights: Mapping[T, float]) -> None:
        self.items = list(weights)
        self.cumulative_weights = list(accumulate(weights.values()))

    def sample(self, rng: SeededRandom) -> T:
        """Sample one item, with replacement."""
        return self.items[
            bisect(self.cumulative_weights, rng.random() * self.cumulative_weights[-1])
        ]


def make_zipf[T](items: Iterable[T], offset: int = 10) -> Categorical[T]:
    """Return a Zipf-Mandelbrot distribution, with weights 1 / (rank + offset)."""
    return Categorical({item: 1 / rank for rank, item in enumerate(dict.fromkeys(items), offset)})
