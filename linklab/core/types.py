"""Names for the plain structures that pass between the steps."""

from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from typing import Any

Pair = tuple[str, str]  # (id in A, id in B)
RecDict = Mapping[str, Sequence[str]]  # {rec_id: [value, ...]}
BlockDict = Mapping[Any, Sequence[str]]  # {key: [rec_id, ...]}
Comparator = Callable[[str, str], float]
AttrCompList = Sequence[tuple[Comparator, int, int]]  # [(function, column in A, column in B), ...]
SimVecDict = Mapping[Pair, Sequence[float]]  # {pair: [similarity, ...]}
ScoreDict = Mapping[Pair, float]  # {pair: score}
Pairs = Set[Pair]
Record = Hashable  # its id in one file; ("A", id) or ("B", id) in two, whose ids may clash
Clusters = Sequence[Set[Any]]  # [{record, ...}, ...]
