"""Classification rules, written as Python objects.

Rule((sim("first_name") >= 0.9) & (sim("last_name") == 1), MATCH)

`rule.fires(sims)` takes one pair's {name: similarity}, or {name: column} for all pairs at once.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from linklab.core.arrays import TOLERANCE, Floats, Ints
from linklab.core.classification import Classification, split_pairs
from linklab.core.pairs import ComparisonVectors, as_vectors
from linklab.core.types import Pairs, SimVecDict
from linklab.errors import UserError, check_fraction, make_choice_error
from linklab.models.labels import UNKNOWN, label_pairs

MATCH, NON_MATCH, POTENTIAL = "match", "non-match", "potential match"
CONSTANT_NAMES = {MATCH: "MATCH", NON_MATCH: "NON_MATCH", POTENTIAL: "POTENTIAL"}
SCORES = {MATCH: 1.0, NON_MATCH: 0.0, POTENTIAL: 0.5}

Sims = Mapping[str, Any]  # {name: a similarity, or a column of them}

# As on paper: 0.1 + 0.2 equals 0.3.
OPERATORS = {
    ">=": lambda sims, cut: sims >= cut - TOLERANCE,
    "<": lambda sims, cut: sims < cut - TOLERANCE,
    "<=": lambda sims, cut: sims <= cut + TOLERANCE,
    ">": lambda sims, cut: sims > cut + TOLERANCE,
    "==": lambda sims, cut: abs(sims - cut) <= TOLERANCE,
    "!=": lambda sims, cut: abs(sims - cut) > TOLERANCE,
}


def _raise_syntax_error(*_: object) -> NoReturn:
    raise UserError(
        "In a rule, put each test in brackets and join them with &, | or ~, as in "
        '(sim("age") >= 0.5) & (sim("age") < 0.9). '
        "Python's and, or, not and chained comparisons cannot build a rule."
    )


class Condition:
    """Something that is true or false of a pair. Combine conditions with &, | and ~."""

    def holds(self, sims: Sims) -> Any:
        """Return whether it is true of one pair, or an array of that for columns."""
        raise NotImplementedError

    def __and__(self, other: Condition) -> Condition:
        return Joined("&", (self, other)) if isinstance(other, Condition) else _raise_syntax_error()

    def __or__(self, other: Condition) -> Condition:
        return Joined("|", (self, other)) if isinstance(other, Condition) else _raise_syntax_error()

    def __invert__(self) -> Condition:
        return Not(self)

    __bool__ = __rand__ = __ror__ = _raise_syntax_error


@dataclass(frozen=True, repr=False)
class Comparison(Condition):
    """One similarity against a number."""

    name: str
    operator: str
    cut: float

    def holds(self, sims: Sims) -> Any:
        if self.name not in sims:
            raise make_choice_error("similarity named", self.name, sims)
        return OPERATORS[self.operator](sims[self.name], self.cut)

    def __repr__(self) -> str:
        return f"{sim(self.name)} {self.operator} {repr(self.cut).removesuffix('.0')}"


@dataclass(frozen=True, repr=False)
class Joined(Condition):
    """Conditions of which all (&) or any (|) must hold."""

    operator: str
    parts: Sequence[Condition]

    def __post_init__(self) -> None:
        flat: list[Condition] = []
        for part in self.parts:
            is_nested = isinstance(part, Joined) and part.operator == self.operator
            flat += part.parts if is_nested else [part]  # type: ignore[attr-defined]
        object.__setattr__(self, "parts", tuple(flat))

    def holds(self, sims: Sims) -> Any:
        result = self.operator == "&"
        for part in self.parts:
            result = (
                result & part.holds(sims) if self.operator == "&" else result | part.holds(sims)
            )
        return result

    def __repr__(self) -> str:
        parts = (repr(part) if isinstance(part, Not) else f"({part})" for part in self.parts)
        return f" {self.operator} ".join(parts)


@dataclass(frozen=True, repr=False)
class Not(Condition):
    """The opposite of a condition."""

    part: Condition

    def holds(self, sims: Sims) -> Any:
        return self.part.holds(sims) ^ True  # ~True would be -2

    def __repr__(self) -> str:
        return f"~({self.part})"


class sim:
    """A named similarity. Compare it with a number to make a condition."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _compare_with(self, operator: str, cut: Any) -> Comparison:
        if not isinstance(cut, Real):
            raise UserError(f"Compare {self} with a number, such as 0.9, not with {cut!r}.")
        check_fraction(float(cut), f"number compared with {self}")
        return Comparison(self.name, operator, float(cut))

    def __ge__(self, cut: float) -> Comparison:
        return self._compare_with(">=", cut)

    def __gt__(self, cut: float) -> Comparison:
        return self._compare_with(">", cut)

    def __le__(self, cut: float) -> Comparison:
        return self._compare_with("<=", cut)

    def __lt__(self, cut: float) -> Comparison:
        return self._compare_with("<", cut)

    def __eq__(self, cut: float) -> Comparison:  # type: ignore[override]
        return self._compare_with("==", cut)

    def __ne__(self, cut: float) -> Comparison:  # type: ignore[override]
        return self._compare_with("!=", cut)

    __bool__ = __and__ = __or__ = __rand__ = __ror__ = __invert__ = _raise_syntax_error

    def __repr__(self) -> str:
        return f"sim({json.dumps(self.name, ensure_ascii=False)})"


@dataclass(frozen=True, repr=False)
class Rule:
    """If the condition holds, the outcome is MATCH, NON_MATCH or POTENTIAL."""

    condition: Condition
    outcome: str

    def __post_init__(self) -> None:
        if not isinstance(self.condition, Condition):
            raise UserError(
                f'A rule starts with a test, such as sim("age") >= 0.9, not {self.condition!r}.'
            )
        if self.outcome not in CONSTANT_NAMES:
            raise UserError(f"A rule ends in MATCH, NON_MATCH or POTENTIAL, not {self.outcome!r}.")

    def fires(self, sims: Sims) -> Any:
        """Return whether the rule applies to one pair, or an array of that for columns."""
        return self.condition.holds(sims)

    def __repr__(self) -> str:
        return f"Rule({self.condition}, {CONSTANT_NAMES[self.outcome]})"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the repeats: an attribute that is compared twice is `phone`, then `phone 2`."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return result


def similarity_names(sim_vec_dict: SimVecDict, names: Sequence[str] | None = None) -> list[str]:
    """Return a name for each similarity: the given ones, or else the compared columns'."""
    width = len(next(iter(sim_vec_dict.values()), ()))
    if names is None:
        names = [column.name for column in getattr(sim_vec_dict, "columns", ())]
        names = names or [f"similarity {index}" for index in range(width)]
    if width and len(names) != width:
        raise UserError(f"names has length {len(names)}, but there are {width} similarities.")
    return distinct_names(names)


def named_columns(
    pairs: ComparisonVectors, names: Sequence[str] | None = None
) -> dict[str, Floats]:
    """Return {name: every pair's similarity}."""
    return dict(zip(similarity_names(pairs, names), pairs.matrix.T, strict=False))


def first_to_fire(rule_list: Sequence[Rule], columns: Mapping[str, Floats]) -> Ints:
    """Return for each pair the index of the rule that decides it, or len(rule_list) if none."""
    check_rule_list(rule_list)
    indices = np.full(len(next(iter(columns.values()), ())), len(rule_list))
    if len(indices):
        for index, rule in reversed(list(enumerate(rule_list))):
            indices[rule.fires(columns)] = index
    return indices


def is_rule_list(model: Any) -> bool:
    """Tell a list of rules from any other model."""
    return isinstance(model, list | tuple) and all(isinstance(rule, Rule) for rule in model)


def check_rule_list(rule_list: Any) -> None:
    """Raise if rule_list is not a list of rules."""
    if not is_rule_list(rule_list):
        raise UserError("Give the rules as a list: [Rule(condition, MATCH), ...].")


def score_outcomes(rule_list: Sequence[Rule], indices: Ints) -> Floats:
    """Score the deciding rules' outcomes: 1 for a match, 0.5 for a potential match, else 0."""
    return np.array([SCORES[rule.outcome] for rule in rule_list] + [0.0])[indices]


def decided_by(
    pairs: ComparisonVectors, rule_list: Sequence[Rule], indices: Ints
) -> Classification:
    """Split the pairs three ways, given the index of the rule that decides each."""
    scores = score_outcomes(rule_list, indices)
    return split_pairs(pairs, scores == 1, scores == 0.5, scores=scores, model=rule_list)


class RuleQuality(NamedTuple):
    """How much one rule decides, and how well."""

    rule: Rule
    pairs: int  # those that it fires on and no earlier rule does
    coverage: float  # their proportion of all pairs
    accuracy: float | None  # the proportion of them that it gets right, where that can be told


def rule_quality(
    sim_vec_dict: SimVecDict,
    rule_list: Sequence[Rule],
    true_match_set: Pairs | None = None,
    names: Sequence[str] | None = None,
    *,
    non_match_set: Pairs | None = None,
) -> list[RuleQuality]:
    """Return each rule's coverage and accuracy. Accuracy is over the labelled pairs."""
    pairs = as_vectors(sim_vec_dict)
    indices = first_to_fire(rule_list, named_columns(pairs, names))
    labels = np.full(len(pairs), UNKNOWN)
    if true_match_set is not None:
        labels = label_pairs(pairs, true_match_set, non_match_set)
    rows = []
    for index, rule in enumerate(rule_list):
        decided = labels[indices == index]
        known = decided[decided != UNKNOWN]
        accuracy = None
        if len(known) and rule.outcome != POTENTIAL:
            accuracy = float(np.mean(known == (rule.outcome == MATCH)))
        rows.append(RuleQuality(rule, len(decided), len(decided) / max(len(pairs), 1), accuracy))
    return rows


def tree_rules(
    fitted_tree: Any,
    names: Sequence[str],
    matrix: Floats | None = None,
    threshold: float | None = None,
) -> list[Rule]:
    """Return rules that decide exactly as a scikit-learn decision tree does.

    Exact cuts have many digits. Given a matrix, each is shortened as far as leaves every one of
    its rows decided the same. Given a threshold, a leaf is a match from that probability up.
    """
    tree, names = fitted_tree.tree_, distinct_names(names)
    if len(names) != tree.n_features:
        raise UserError(
            f"names has length {len(names)}, but the tree has {tree.n_features} features."
        )
    proportion = tree.value[:, 0, np.asarray(fitted_tree.classes_) == 1].sum(axis=1)
    is_match = proportion > 0.5 if threshold is None else proportion >= threshold - TOLERANCE

    def list_leaves(node: int, rows: Floats | None) -> list[tuple[list[Comparison], str]]:
        if tree.children_left[node] < 0:
            return [([], MATCH if is_match[node] else NON_MATCH)]
        feature, cut = tree.feature[node], _convert_cut(tree.threshold[node])
        low = high = None
        if rows is not None:
            goes_left = OPERATORS["<="](rows[:, feature], cut)
            low, high = rows[goes_left], rows[~goes_left]
            cut = _round_cut(cut, low[:, feature], high[:, feature])
        left = list_leaves(tree.children_left[node], low)
        right = list_leaves(tree.children_right[node], high)
        if len(left) == len(right) == 1 and left[0][1] == right[0][1]:
            return left  # this split changes no decision
        return [
            ([Comparison(names[feature], operator, cut), *tests], outcome)
            for operator, branch in ((">", right), ("<=", left))
            for tests, outcome in branch
        ]

    always = Comparison(names[0], ">=", 0.0)
    return [
        Rule(join_tests(tests or [always]), outcome) for tests, outcome in list_leaves(0, matrix)
    ]


def join_tests(tests: Sequence[Comparison]) -> Condition:
    """Join the tests on a path down a tree. A later bound on a similarity replaces an earlier."""
    tightest = list({(test.name, test.operator): test for test in tests}.values())
    return tightest[0] if len(tightest) == 1 else Joined("&", tightest)


def _convert_cut(threshold: float) -> float:
    """Return the cut at which `<=` agrees with a tree, which first rounds its input to float32."""
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    edge = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    if np.float32(edge) != below:
        edge = float(np.nextafter(edge, -np.inf))
    return edge - TOLERANCE


def _round_cut(cut: float, low: Floats, high: Floats) -> float:
    """Round a cut as far as keeps the low values at or under it, and the high ones over."""
    max_low, min_high = low.max(initial=-np.inf), high.min(initial=np.inf)
    rounded = (round(cut, digits) for digits in range(2, 12))
    return next((short for short in rounded if max_low <= short + TOLERANCE < min_high), cut)


def model_rules(
    model: Any, names: Sequence[str], matrix: Floats | None = None, threshold: float | None = 0.5
) -> list[Rule] | None:
    """Return a tree or a rule list as rules, and None for any other model."""
    if is_rule_list(model):
        return list(model)
    if hasattr(model, "tree_") and hasattr(model, "classes_"):
        return tree_rules(model, names, matrix, threshold)
    return None
