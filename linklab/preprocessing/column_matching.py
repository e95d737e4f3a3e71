"""Decide which columns of different sources hold the same field, by their values and names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, product
lazy from statistics import fmean

import numpy as np

from linklab.core.arrays import Floats
from linklab.core.schema import normalize_column_name
from linklab.preprocessing.inference import (
    MAX_CATEGORIES,
    infer_data_type,
    infer_semantic_type,
    infer_type_from_names,
)
from linklab.preprocessing.normalization import GENDER_WORDS, infer_normalizer
from linklab.preprocessing.seed_pairs import (
    TOKEN,
    SourceSample,
    count_categories,
    find_category_mapping,
    find_seed_pairs,
)
from linklab.preprocessing.source_column import SourceColumn, join_columns
lazy from linklab.preprocessing.segmentation import get_token_shape, split_column

POSITIONAL_NAME = re.compile(r"(col(umn)?|field|var|attr(ibute)?|unnamed|[cfvx])?\d+")
MAX_SEEDS, MIN_SEEDS = 200, 10  # with fewer, the distributions of the values decide too
MIN_AGREEMENT = 0.25  # Cohen's kappa of two columns that hold one field
MIN_CONTAINMENT = 0.4  # of a part in its composite column
MIN_COVERAGE = 0.35  # of a composite column by its parts; titles and typing errors are the rest
MAX_COMPOSITE_TOKENS = 12  # on average; longer values are prose
SHARED_TYPES = ("locality", "address", "organisation", "amount")  # many fields have these

type Edge = tuple[float, SourceColumn, SourceColumn]
type Group = dict[int, SourceColumn]  # one field's column in each source that has it


class SourcePair:
    """The evidence on which columns of two sources correspond."""

    def __init__(self, first: SourceSample, second: SourceSample) -> None:
        self.first, self.second = first, second

    @cached_property
    def seeds(self) -> list[tuple[int, int]]:
        """Pairs of sample rows that match."""
        return find_seed_pairs(self.first, self.second)

    def decode_seeds(self, a: SourceColumn, b: SourceColumn) -> list[tuple[str, str]]:
        """Return the two columns' values in each seed pair."""
        rows_a, rows_b = np.array(self.seeds, int).reshape(-1, 2).T
        values = a.decode(self.first.rows[rows_a]), b.decode(self.second.rows[rows_b])
        return list(zip(*values, strict=True))

    @cached_property
    def name_matches(self) -> list[tuple[SourceColumn, SourceColumn]]:
        """The columns with equal names. The nth of a repeated name pairs with the nth."""
        by_name = defaultdict(list)
        for column in self.second.columns:
            by_name[normalize_column_name(column.name)].append(column)
        keys = [(column, normalize_column_name(column.name)) for column in self.first.columns]
        return [(column, by_name[key].pop(0)) for column, key in keys if by_name[key]]

    @cached_property
    def needs_values(self) -> bool:
        """Whether the names leave anything open."""
        if any(_is_positional(a) for a, _ in self.name_matches):
            return True
        counts = len(self.first.columns), len(self.second.columns)
        if len(self.name_matches) < min(counts):
            return True
        # The source with fewer columns may hold the other's extra ones inside its own.
        pairs = [pair if counts[0] < counts[1] else pair[::-1] for pair in self.name_matches]
        return counts[0] != counts[1] and any(
            _count_mean_tokens(b) + 0.5 < _count_mean_tokens(a) <= MAX_COMPOSITE_TOKENS
            for a, b in pairs
        )

    @cached_property
    def containment(self) -> tuple[Floats, Floats]:
        """How far each column's tokens occur in each of the other source's, in the seed pairs.

        Both are indexed [first's column, second's column]: first in second, and the reverse.
        They are Cohen's kappa, and 0 where that is within three standard errors of chance.
        """
        seeds = self.seeds[:MAX_SEEDS]
        observed, counts = self._measure_containment(seeds)
        shifted = [(a, seeds[n - 1][1]) for n, (a, _) in enumerate(seeds) if len(seeds) > 1]
        chance = self._measure_containment(shifted)[0].clip(max=0.99)
        kappa = (observed - chance) / (1 - chance)
        kappa[kappa < 3 * np.sqrt(chance / (1 - chance) / counts.clip(1))] = 0
        kappa[:, counts < min(len(seeds), 3)] = 0
        return kappa[0], kappa[1]

    def _measure_containment(self, pairs: list[tuple[int, int]]) -> tuple[Floats, Floats]:
        shape = len(self.first.columns), len(self.second.columns)
        totals, counts = np.zeros((2, *shape)), np.zeros(shape)
        for row_a, row_b in pairs:
            cells_a = [set(cells[row_a]) for cells in self.first.cells.values()]
            cells_b = [set(cells[row_b]) for cells in self.second.cells.values()]
            columns_of = defaultdict(list)
            for b, cell in enumerate(cells_b):
                for token in cell:
                    columns_of[token].append(b)
            indices = [
                a * shape[1] + b
                for a, cell in enumerate(cells_a)
                for token in cell & columns_of.keys()
                for b in columns_of[token]
            ]
            shared = np.bincount(indices, minlength=counts.size).reshape(shape)
            sizes_a, sizes_b = (np.array(list(map(len, each))) for each in (cells_a, cells_b))
            totals += shared / sizes_a.clip(1)[:, None], shared / sizes_b.clip(1)
            counts += np.outer(sizes_a > 0, sizes_b > 0)
        return totals / counts.clip(1), counts

    def score_edges(self) -> Iterator[Edge]:
        """Yield the pairs of columns that may hold one field, each with its score."""
        if not self.needs_values:
            yield from ((3, a, b) for a, b in self.name_matches)
            return
        agreement, name_matches = np.mean(self.containment, axis=0), set(self.name_matches)
        columns = self.first.columns + self.second.columns
        unpaired = set(columns)
        types = {column: infer_type_from_names([column.name]) for column in columns}
        profiles = {
            c: _profile(cells) for c, cells in (self.first.cells | self.second.cells).items()
        }
        agrees = (agreement >= MIN_AGREEMENT) & (
            np.min(self.containment, axis=0) >= MIN_AGREEMENT / 2
        )
        has_partner_a, has_partner_b = agrees.any(axis=1), agrees.any(axis=0)
        for (i, a), (j, b) in product(
            enumerate(self.first.columns), enumerate(self.second.columns)
        ):
            score = 2 * agreement[i, j] if agrees[i, j] else 0
            if not has_partner_a[i] and not has_partner_b[j] and self._is_recoding(a, b):
                score = 1
            if (a, b) in name_matches:
                score += 0.01 if _is_positional(a) else 1
            elif types[a] == types[b] and types[a] not in ("", *SHARED_TYPES):
                score += 0.5
            if score or len(self.seeds) < MIN_SEEDS:
                similarity = sum((profiles[a] & profiles[b]).values())
                if score or similarity > 0.6:
                    yield score + similarity / 2, a, b
                    unpaired -= {a, b}
        # Prices or descriptions seldom agree exactly. Pair the only two that are left of a type.
        by_type = defaultdict(list)
        for column in filter(unpaired.__contains__, columns):
            by_type[_infer_type_from_values(column)].append(column)
        for value_type, (a, *others) in by_type.items():
            if len(others) == 1 and a in self.first.columns and others[0] in self.second.columns:
                similarity = sum((profiles[a] & profiles[others[0]]).values())
                if value_type not in ("", "name", "code", "category") or similarity > 0.6:
                    yield 0.1, a, others[0]

    def _is_recoding(self, a: SourceColumn, b: SourceColumn) -> bool:
        if max(self.first.category_counts[a], self.second.category_counts[b]) > MAX_CATEGORIES:
            return False
        cells_a, cells_b = self.first.cells[a], self.second.cells[b]
        pairs = [(cells_a[row_a], cells_b[row_b]) for row_a, row_b in self.seeds[:MAX_SEEDS]]
        return bool(find_category_mapping(pairs))

    def find_composites(self) -> Iterator[tuple[float, SourceColumn, list[SourceColumn]]]:
        """Yield (coverage, a column, the other source's columns that it joins, in its order)."""
        if not self.needs_values:
            return
        forward, backward = self.containment
        seeds = self.seeds[:MAX_SEEDS]
        for wholes, pieces, in_whole, in_piece, pairs in (
            (self.first, self.second, backward, forward, seeds),
            (self.second, self.first, forward.T, backward.T, [pair[::-1] for pair in seeds]),
        ):
            # A column that has an equal in the other source is no part of anything.
            is_free = np.minimum(in_whole, in_piece).max(axis=0, initial=0) < 0.7
            for n, whole in enumerate(wholes.columns):
                ranked = np.argsort(-in_whole[n], kind="stable").tolist()
                candidates = [m for m in ranked if in_whole[n, m] >= MIN_CONTAINMENT and is_free[m]]
                if len(candidates) > 1 and _count_mean_tokens(whole) <= MAX_COMPOSITE_TOKENS:
                    cells = {pieces.columns[m]: pieces.cells[pieces.columns[m]] for m in candidates}
                    rows = [(wholes.cells[whole][a], b) for a, b in pairs]
                    coverage, parts = _select_parts(rows, cells)
                    if len(parts) > 1 and coverage >= MIN_COVERAGE:
                        yield coverage, whole, parts


def _select_parts(
    rows: list[tuple[tuple[str, ...], int]], cells: dict[SourceColumn, list[tuple[str, ...]]]
) -> tuple[float, list[SourceColumn]]:
    """Return the proportion of the tokens that disjoint parts cover, and those parts in order."""
    remaining: list[list[str | None]] = [list(tokens) for tokens, _ in rows]
    mean_position = {}
    for part in sorted(cells, key=lambda part: -sum(len(cells[part][row]) for _, row in rows)):
        trial, positions, token_count = [each.copy() for each in remaining], [], 0
        for tokens, (_, row) in zip(trial, rows, strict=True):
            token_count += len(cells[part][row])
            for token in cells[part][row]:
                if token in tokens:
                    positions.append((index := tokens.index(token)) / max(len(tokens) - 1, 1))
                    tokens[index] = None
        if len(positions) >= MIN_CONTAINMENT * token_count:
            remaining, mean_position[part] = trial, fmean(positions)
    coverage = sum(each.count(None) for each in remaining) / sum(map(len, remaining))
    return coverage, sorted(mean_position, key=mean_position.__getitem__)


def _infer_type_from_values(column: SourceColumn) -> str:
    if not (values := column.sample()):
        return ""
    data_type = infer_data_type(values)
    return infer_semantic_type([], values, data_type) or data_type


def _is_positional(column: SourceColumn) -> bool:
    return bool(POSITIONAL_NAME.fullmatch(normalize_column_name(column.name)))


def _count_mean_tokens(column: SourceColumn) -> float:
    return fmean([len(TOKEN.findall(value)) for value in column.sample()[::5]] or [0])


def _profile(cells: list[tuple[str, ...]]) -> Counter[str]:
    """Return a distribution that is half over a column's tokens and half over their shapes."""
    counts = Counter(token for cell in cells for token in cell)
    total, profile = 2 * counts.total(), defaultdict[str, float](float)
    for token, count in counts.items():
        profile[token] += count / total
        profile[" " + get_token_shape(token)] += count / total
    return Counter(profile)


class ColumnMatcher:
    """Matches the columns of all the sources. Their order does not affect the result."""

    def __init__(self, samples: Sequence[SourceSample]) -> None:
        self.samples = samples
        self.source_of = {c: n for n, sample in enumerate(samples) for c in sample.columns}
        order = sorted(range(len(samples)), key=lambda n: _make_sort_key(samples[n]))
        self.pairs = {(a, b): SourcePair(samples[a], samples[b]) for a, b in combinations(order, 2)}
        self.replaced: dict[SourceColumn, str] = {}  # with the reason

    def match(self) -> list[Group]:
        """Return groups that hold every column once, and the columns split or joined from them."""
        edges = list(self._resolve_composites())
        scored = (edge for pair in self.pairs.values() for edge in pair.score_edges())
        edges += sorted(scored, key=lambda edge: -edge[0])
        group_of = {column: {source: column} for column, source in self.source_of.items()}
        for _, a, b in edges:
            is_alike = (a in self.replaced) == (b in self.replaced)
            if is_alike and group_of[a].keys().isdisjoint(group_of[b]):
                merged = dict(sorted((group_of[a] | group_of[b]).items()))
                group_of |= dict.fromkeys(merged.values(), merged)
        return list({id(group): group for group in group_of.values()}.values())

    def _resolve_composites(self) -> Iterator[Edge]:
        """Split each composite column into its parts; but join a day, a month and a year."""
        found = [each for pair in self.pairs.values() for each in pair.find_composites()]
        used: set[tuple[int, SourceColumn]] = set()
        for _, whole, parts in sorted(found, key=lambda each: (-len(each[2]), -each[0])):
            source = self.source_of[whole]
            claims = {(source, part) for part in parts}
            if not self.replaced.keys().isdisjoint([whole, *parts]) or claims & used:
                continue
            used |= claims
            if infer_normalizer([whole]) == "date":
                joined = join_columns(whole.name, parts, "/")
                self.source_of[joined] = self.source_of[parts[0]]
                self.replaced |= dict.fromkeys(parts, f"part of {whole.name}")
                yield 3, whole, joined
                continue
            self.replaced[whole] = f"split into {', '.join(part.name for part in parts)}"
            for piece, part in zip(split_column(whole, parts), parts, strict=True):
                self.source_of[piece] = source
                yield 3, piece, part

    def recode_categories(self, group: Group) -> None:
        """Give a category one set of codes, if the sources differ, as with NSW and 1."""
        samples = {source: Counter(column.sample()) for source, column in group.items()}
        if len(group) < 2 or not all(
            0 < count_categories(n) <= MAX_CATEGORIES for n in samples.values()
        ):
            return
        reference = min(group, key=lambda source: _rank_codes(samples[source]))
        for source in group.keys() - {reference}:
            ours, theirs = samples[source], samples[reference]
            shared = sum(min(n / ours.total(), theirs[v] / theirs.total()) for v, n in ours.items())
            if shared > 0.7 or 5 * len(ours) > ours.total():
                continue
            if pair := self.pairs.get((source, reference)):
                values = pair.decode_seeds(group[source], group[reference])
            else:
                pairs = self.pairs[reference, source].decode_seeds(group[reference], group[source])
                values = [(b, a) for a, b in pairs]
            group[source].rewrite(find_category_mapping(values))


def _rank_codes(counts: Counter[str]) -> tuple[bool, bool, int, Iterable[str]]:
    """Prefer codes that the normalizers know, then words to numbers, then short ones."""
    common = sorted(counts, key=lambda value: (-counts[value], value))[:2]
    is_unknown = not GENDER_WORDS.keys() >= set(common)
    return is_unknown, common[0].isdecimal(), len(common[0]), sorted(counts)


def _make_sort_key(sample: SourceSample) -> tuple[object, ...]:
    """Order sources by their content."""
    first_rows = [column.decode(slice(3)) for column in sample.columns]
    return sample.row_count, sorted(first_rows), [column.name for column in sample.columns]
