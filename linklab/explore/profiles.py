"""Profile each attribute's data quality, and the cost and coverage of each blocking key."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import combinations, filterfalse
from math import log2
from typing import Any

import numpy as np

from linklab import dates
from linklab.core.arrays import Bools, Ints, concatenate_ranges, pack_pairs, unpack_pairs
from linklab.core.memory import pause_garbage_collection
from linklab.core.pairs import index_ids
from linklab.core.table import RecordTable
from linklab.execution.progress import track_progress
from linklab.explore.explanations import get_function_name
from linklab.explore.reruns import USER_ERRORS, Rerunner, format_error
from linklab.explore.table import Table
from linklab.indexing.candidates import Blocks
from linklab.pipeline import Pipeline
from linklab.preprocessing import amounts
from linklab.settings import Settings

COMMON_VALUE_COUNT = 3
MIN_FORMAT_PROPORTION = 0.7  # of a column's values, for their format to be the column's
MAX_PAIRS_PER_RECORD, MAX_PAIR_PROPORTION = 100, 0.02  # of a selective key
MAX_COARSE_CARDINALITY, MAX_COMBINED_COLUMNS = 200, 3  # coarse columns are also tried together
MAX_PASSES = 3

EMAIL = re.compile(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+")
DIGIT = re.compile(r"\d")
DIGITS = re.compile(r"[\d\s()+-]+")
NAME_PUNCTUATION = re.compile(r"[\s'’.,&-]")


@dataclass(repr=False)
class Profile:
    """A table of attributes, and one of blocking keys."""

    attributes: Table
    keys: Table

    def __repr__(self) -> str:
        return f"{self.attributes}\n\n{self.keys}"

    def _repr_html_(self) -> str:
        return self.attributes._repr_html_() + self.keys._repr_html_()


def profile(settings: Settings, steps: Pipeline, keys: Sequence[str] | None = None) -> Profile:
    """Describe the settings' files. `keys` are blocking settings, such as "simple:postcode"."""
    return run_profile(Rerunner(steps), settings, [keys] if isinstance(keys, str) else keys)


@pause_garbage_collection()
def run_profile(
    rerunner: Rerunner, settings: Settings, keys: Sequence[str] | None = None
) -> Profile:
    """Return the profile of the given blocking keys, or of suggested ones."""
    profiler = KeyProfiler(rerunner, settings)
    rec_a, rec_b = profiler.rec_a, profiler.rec_b
    table = rec_a.table
    files = [source.label for source in table.sources]
    true_rows = profiler.true_rows + [[0], [rec_b.rows.start]]  # of the table
    rows = {n: _profile_attribute(table, n, true_rows) for n in sorted(rec_a.loaded | rec_b.loaded)}
    if keys is None:
        profiler.add_suggested_keys([rows[n] for n in sorted(rec_a.loaded & rec_b.loaded)])
    else:
        profiler.add_keys(keys)

    columns = {"attribute": ("attribute", ""), "form": ("form", "")}
    for name in ("missing", "malformed"):
        for file in files:
            columns[f"{name}_{file.lower()}"] = (f"{name} {file}" if files[1:] else name, ".1%")
    columns |= {"distinct": ("distinct", ","), "log2_distinct": ("log2|U|", ".2f")}
    footnotes = ["malformed: not in the form that most of the column has."]
    if profiler.match_count:
        columns["agreement"] = ("agree", ".1%")
        footnotes.append("agree: equal, among the true matches that have both values.")
    footnotes += [f"Warning: {warning}" for warning in profiler.warnings]
    attributes = Table(list(rows.values()), columns | {"commonest": ("commonest", "")}, footnotes)
    return Profile(attributes, profiler.build_table())


def _profile_attribute(table: RecordTable, column: int, true_rows: Ints) -> dict[str, Any]:
    """Return one attribute's row. In a file that lacks the column, every value is missing."""
    values, codes = table.columns[column]
    counts = np.bincount(codes, minlength=len(values))
    present = np.flatnonzero(counts[1:]) + 1  # code 0 is the missing value
    totals = Counter(dict(zip(values[present].tolist(), counts[present].tolist(), strict=True)))
    format_name, malformed = infer_format(totals)
    is_malformed = np.zeros(len(values), bool)
    is_malformed[present] = list(map(malformed.__contains__, totals))
    row: dict[str, Any] = {"attribute": table.schema.names[column], "form": format_name}
    for source in table.sources:
        file, file_codes, size = source.label.lower(), codes[source.rows], len(source) or 1
        row[f"missing_{file}"] = int((file_codes == 0).sum()) / size
        row[f"malformed_{file}"] = (
            int(is_malformed[file_codes].sum()) / size if format_name else None
        )
    codes_a, codes_b = codes[true_rows]
    is_equal = (codes_a == codes_b)[(codes_a > 0) & (codes_b > 0)]
    commonest = nsmallest(COMMON_VALUE_COUNT, totals.items(), key=lambda item: (-item[1], item[0]))
    return row | {
        "malformed_example": min(malformed, default=None),
        "distinct": len(totals),
        "log2_distinct": log2(len(totals) or 1),
        "agreement": float(is_equal.mean()) if len(is_equal) else None,
        "commonest": dict(commonest),
    }


def infer_format(counts: Counter[str]) -> tuple[str | None, set[str]]:
    """Return the format of most of a column's values, and the others. Free text has none."""
    if counts and dates.is_date_column(counts):
        return "date", set(filterfalse(dates.parse, counts))
    digit_counts = {value: _count_digits(value) for value in filter(DIGITS.fullmatch, counts)}
    lengths: Counter[int] = Counter()
    for value, length in digit_counts.items():
        lengths[length] += counts[value]
    length, total = max(sorted(lengths), key=lengths.__getitem__, default=0), counts.total()
    if length > 3 and lengths[length] > max(MIN_FORMAT_PROPORTION * lengths.total(), total / 2):
        return f"{length} digits", {value for value in counts if digit_counts.get(value) != length}
    predicates: dict[str, Callable[[str], Any]] = {
        "email": EMAIL.fullmatch,
        "number": lambda value: DIGIT.search(value) and amounts.parse_number(value) is not None,
        "letters": lambda value: NAME_PUNCTUATION.sub("", _strip_marks(value)).isalpha(),
    }
    for name, is_valid in predicates.items() if total else ():
        malformed, valid_count = set(), total
        for value in filterfalse(is_valid, counts):
            malformed.add(value)
            if (valid_count := valid_count - counts[value]) <= MIN_FORMAT_PROPORTION * total:
                break
        else:
            return name, malformed
    return None, set()


def _count_digits(value: str) -> int:
    return sum(map(str.isdigit, value))


def _strip_marks(value: str) -> str:
    """Remove combining marks, such as Devanagari vowel signs, for which isalpha() is false."""
    if value.isascii():
        return value
    return "".join(c for c in value if not unicodedata.category(c).startswith("M"))


def _mask_shared_blocks(entries: Sequence[Ints], rows_a: Ints, rows_b: Ints) -> Bools:
    """Mask the pairs that share a block. `entries` holds each side's sorted (row, block)."""
    entry_rows, entry_blocks = unpack_pairs(entries[0])
    block_counts = np.bincount(entry_rows, minlength=rows_a.max(initial=0) + 1)
    starts, lengths = (np.cumsum(block_counts) - block_counts)[rows_a], block_counts[rows_a]
    pairs = np.repeat(np.arange(len(rows_a)), lengths)
    queries = pack_pairs(rows_b[pairs], entry_blocks[concatenate_ranges(starts, lengths)])
    is_found = entries[1].searchsorted(queries, "right") > entries[1].searchsorted(queries)
    return np.bincount(pairs[is_found], minlength=len(rows_a)) > 0


class KeyProfiler:
    """Runs the block step for each key, and measures its blocks without building their pairs."""

    def __init__(self, rerunner: Rerunner, settings: Settings) -> None:
        self.rerunner, self.settings = rerunner, settings
        rerunner.run_until("load", settings)
        calls = rerunner.latest_calls
        self.rec_a, self.rec_b = calls["load_records"].value
        self.chosen_settings = getattr(calls.get("choose_settings"), "value", settings)  # by --auto
        truth = getattr(calls.get("load_truth"), "value", None)
        matches = truth.matches if truth else []
        row_a, row_b = index_ids(self.rec_a), index_ids(self.rec_b)
        rows = [(row_a[a], row_b[b]) for a, b in matches if a in row_a and b in row_b]
        # The rows in A and in B of each true match whose records are both in the files.
        self.true_rows, self.match_count = np.array(rows, int).reshape(-1, 2).T, len(matches)
        self.warnings = [warning for call in calls.values() for warning in call.warnings]
        self.one_file, size = self.rec_a is self.rec_b, len(self.rec_a)
        self.all_pair_count = size * (size - 1) // 2 if self.one_file else size * len(self.rec_b)
        self.rows: dict[str, dict[str, Any]] = {}
        self.coverage: dict[str, Bools] = {}  # {key: mask of the true matches that it keeps}

    def add_suggested_keys(self, attributes: list[dict[str, Any]]) -> None:
        """Try each column, the Soundex of each name, coarse columns together, and the setting."""
        sizes = {row["attribute"]: row["distinct"] for row in attributes if row["distinct"]}
        words = [
            r["attribute"] for r in attributes if r["form"] == "letters" and r["distinct"] > 30
        ]
        self.add_keys([f"simple:{name}" for name in sizes] + [f"phonetic:{name}" for name in words])
        coarse = [name for name, size in sizes.items() if 1 < size < MAX_COARSE_CARDINALITY]
        coarse = sorted(coarse, key=lambda name: -sizes[name])[:MAX_COMBINED_COLUMNS]
        for count in range(2, MAX_COMBINED_COLUMNS + 1):
            self.add_keys(f"simple:{','.join(names)}" for names in combinations(coarse, count))
        blocking, block_on = self.chosen_settings.blocking, self.chosen_settings.block_on
        block_on = block_on if isinstance(block_on, dict) else {}
        if set(block_on.get("slk", [""])) <= sizes.keys():
            self.add_keys(["slk"])
        if len(passes := self.select_passes()) > 1:
            self.add_keys(["+".join(passes)], "passes chosen with the truth")
        expanded = f"{blocking}:{','.join(block_on.get(blocking, []))}"
        self.add_keys([expanded if expanded in self.rows else blocking], "the current setting")

    def select_passes(self) -> list[str]:
        """Greedily select the selective keys that keep the most true matches not yet kept."""
        record_count = max(len(self.rec_a), len(self.rec_b))
        limit = min(MAX_PAIRS_PER_RECORD * record_count, MAX_PAIR_PROPORTION * self.all_pair_count)
        keys = [key for key in self.coverage if self.rows[key]["pairs"] <= limit]
        keys.sort(key=lambda key: self.rows[key]["pairs"])
        is_lost = np.ones(self.true_rows.shape[1], bool)
        passes: list[str] = []
        while keys and len(passes) < MAX_PASSES:
            gains = [np.count_nonzero(self.coverage[key] & is_lost) for key in keys]
            if not max(gains):
                break
            passes.append(keys[gains.index(max(gains))])
            is_lost &= ~self.coverage[passes[-1]]
        return passes

    def add_keys(self, keys: Iterable[Any], note: str = "") -> None:
        """Give each key a row. The row of a rejected key has the error as its note."""
        for key in track_progress(list(keys), "keys"):
            if key not in self.rows:
                names = ["pairs", "exact", "reduction_ratio", "pairs_completeness", "largest_block"]
                self.rows[key] = {"key": get_function_name(key), **dict.fromkeys(names), "note": ""}
                try:
                    self.rows[key] |= self._measure_key(key)
                except USER_ERRORS as error:
                    self.rows[key]["note"] = format_error(error)
            self.rows[key]["note"] = "; ".join(filter(None, [note, self.rows[key]["note"]]))

    def _measure_key(self, key: Any) -> dict[str, Any]:
        """Count a key's pairs from the sizes of its blocks, and look up each true match's keys."""
        settings, match_count = self.settings.changed(blocking=key), self.match_count
        blocks_a, blocks_b = self.rerunner.run_until("block", settings).value
        blocks = Blocks(blocks_a, blocks_b, self.one_file)
        if blocks.is_pairwise:
            pair_count, is_kept = self._measure_listed_pairs(blocks)
            is_exact, largest_block = True, None
        else:
            pair_count = min(int(blocks.pair_counts.sum()), self.all_pair_count)
            is_kept, is_exact = self._mask_shared_keys(blocks)
            largest_block = blocks.describe_largest(1) if pair_count else None
        self.coverage[key] = is_kept
        return {
            "pairs": pair_count,
            "exact": is_exact,
            "reduction_ratio": 1 - pair_count / (self.all_pair_count or 1),
            "pairs_completeness": int(is_kept.sum()) / match_count if match_count else None,
            "largest_block": largest_block,
            "note": "" if is_exact else "pairs at most",
        }

    def _mask_shared_keys(self, blocks: Blocks) -> tuple[Bools, bool]:
        """Mask the true matches that share a block. Also return whether no pair shares two."""
        entries = []
        for side, (records, sizes) in enumerate(
            zip((self.rec_a, self.rec_b), blocks.sizes, strict=True)
        ):
            numbers = np.repeat(np.arange(len(sizes)), sizes)
            entries.append(np.sort(pack_pairs(blocks.list_members(side, records.ids), numbers)))
        is_kept = _mask_shared_blocks(entries, *self.true_rows)
        if self.one_file and not blocks.is_symmetric:
            return is_kept | _mask_shared_blocks(entries, *self.true_rows[::-1]), False
        return is_kept, any(np.diff(unpack_pairs(each)[0]).all() for each in entries)

    def _measure_listed_pairs(self, blocks: Blocks) -> tuple[int, Bools]:
        """Count pairs that were selected one by one, and mask the true matches among them."""
        packed = pack_pairs(*blocks.build(self.rec_a.ids, self.rec_b.ids))
        rows = np.sort(self.true_rows, axis=0) if self.one_file else self.true_rows
        return len(packed), np.isin(pack_pairs(*rows), packed)

    def build_table(self) -> Table:
        """Return the rows, fewest pairs first."""
        rows = sorted(self.rows.values(), key=lambda row: (row["pairs"] is None, row["pairs"] or 0))
        columns = {"key": ("--blocking", ""), "pairs": ("pairs", ",")}
        columns["reduction_ratio"] = ("RR", ".6f")
        if self.match_count:
            columns["pairs_completeness"] = ("PC", ".4f")
        columns |= {"largest_block": ("largest block", ""), "note": ("", "")}
        footnotes = [] if self.match_count else ["Give --truth for agreement and PC."]
        return Table(rows, columns, footnotes)
