"""Vectorized measures for semantic types. They take normalized values, and are symmetric."""

from collections.abc import Callable, Iterable
from datetime import date
from functools import cache
from itertools import chain

import numpy as np

from linklab import dates
from linklab.core.arrays import Bools, Floats, Ints, pack_pairs
from linklab.core.columns import merge_dictionaries
from linklab.core.hashing import Hashes, find_first_occurrences
from linklab.core.strings import Ranges, pack_ranges, pack_strings
from linklab.preprocessing.amounts import parse_coordinates, parse_number
from linklab.preprocessing.names import load_nicknames
from linklab.similarity.vectorized import RapidFuzzMeasure, score_pairs, score_table

PARTIAL = 0.9  # the similarity of a value to one that gives it in part, or to its nickname
INITIAL = 0.8  # of j to john
SWAPPED = 0.85  # of 5/1/1981 to 1/5/1981
EARTH_DIAMETER_KM = 12_742


class AdjustedMeasure(RapidFuzzMeasure):
    """A string similarity that a subclass corrects for what it knows of the values."""

    def score_table(self, codes_a: Ints, codes_b: Ints) -> Floats:
        return self.adjust(super().score_table(codes_a, codes_b), codes_a[:, None], codes_b)

    def score_pairs(self, codes_a: Ints, codes_b: Ints) -> Floats:
        return self.adjust(super().score_pairs(codes_a, codes_b), codes_a, codes_b)

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        """Return the corrected scores. The codes broadcast to their shape."""
        raise NotImplementedError

    def test_pairs(
        self, predicate: Callable[[str, str], bool], mask: Bools, codes_a: Ints, codes_b: Ints
    ) -> Bools:
        """Narrow a mask to the pairs whose values, shorter first, satisfy a predicate."""
        texts = self._decode(*(codes[mask] for codes in np.broadcast_arrays(codes_a, codes_b)))
        pairs = zip(*texts, strict=True)
        mask[mask.copy()] = [
            predicate(a, b) if len(a) <= len(b) else predicate(b, a) for a, b in pairs
        ]
        return mask


class PresenceMeasure:
    """1 for any two values, so that a classifier can tell a missing value from a disagreement."""

    def __init__(self, values: Iterable[str]) -> None:
        """The values do not matter."""

    def score_table(self, codes_a: Ints, codes_b: Ints) -> Floats:
        return np.ones((len(codes_a), len(codes_b)))

    def score_pairs(self, codes_a: Ints, codes_b: Ints) -> Floats:
        return np.ones(len(codes_a))


class PartialMeasure(AdjustedMeasure):
    """Damerau similarity, but at least PARTIAL if `is_part(shorter, longer)`."""

    def __init__(self, is_part: Callable[[str, str], bool], values: Iterable[str]) -> None:
        super().__init__("OSA", values)
        self.is_part = is_part
        self.lengths = self.values.lengths

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        # Only a subsequence can be a part, and then the similarity is shorter / longer.
        lengths = self.lengths[codes_a], self.lengths[codes_b]
        is_subsequence = scores * np.maximum(*lengths) > np.minimum(*lengths) - 0.5
        mask = is_subsequence & (scores > 0) & (scores < PARTIAL)
        scores[self.test_pairs(self.is_part, mask, codes_a, codes_b)] = PARTIAL
        return scores


def is_address_part(short: str, long: str) -> bool:
    """Test for two or more words of the longer, such as a street without its number."""
    return " " in short and set(short.split()) <= set(long.split())


def is_organisation_part(short: str, long: str) -> bool:
    """Test for the first words of the longer, two or more of its others, or its acronym."""
    is_acronym = len(short) > 1 and short == "".join(word[0] for word in long.split())
    return is_acronym or long.startswith(short + " ") or is_address_part(short, long)


def is_phone_part(short: str, long: str) -> bool:
    """Test for a number without its area code."""
    return len(short) >= 6 and long.endswith(short)


def is_code_part(short: str, long: str) -> bool:
    """Test for a leading group, such as a ZIP code of a ZIP+4. One character less is an error."""
    return 3 <= len(short) <= len(long) - 2 and long.startswith(short)


class NameMeasure(AdjustedMeasure):
    """Jaro-Winkler, but an initial, one end of a compound name or an alias agrees in part."""

    def __init__(self, values: Iterable[str], aliases: Hashes | None = None) -> None:
        """`aliases` holds the hashes of two names in each row."""
        super().__init__("JaroWinkler", values)
        names = self.values
        self.letters = names.get_code_points().take(names.bounds[:-1])
        self.is_initial = (names.lengths < 2) & (self.letters < 0x2E80)  # 李 is a whole name
        hashes = names.compute_hashes()
        compound = np.flatnonzero(names.mark_containing(names.data == ord(" ")))
        hash_pairs = [] if aliases is None else [aliases]
        for ends in map(pack_ranges, _find_end_words(names.get_ranges(compound))):
            pairs = np.column_stack([hashes.take(compound), ends.compute_hashes()])
            hash_pairs.append(pairs[ends.lengths > 1])
        # A name that is not among the values gets a greater code than theirs.
        codes = find_first_occurrences(np.concatenate([hashes, *hash_pairs], axis=None))
        a, b = codes[len(names) :].reshape(-1, 2).T
        is_known = np.maximum(a, b) < len(names)
        a, b = a[is_known], b[is_known]
        self.parts = np.sort(np.append(pack_pairs(a, b), pack_pairs(b, a)))
        self.has_part = np.bincount(np.append(a, b), minlength=len(names)) > 0

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        mask = self.has_part[codes_a] & self.has_part[codes_b] & (scores < PARTIAL)
        packed = pack_pairs(codes_a, codes_b)[mask]
        is_part = self.parts.take(np.searchsorted(self.parts, packed), mode="clip") == packed
        scores[mask] = np.where(is_part, PARTIAL, scores[mask])
        has_initial = self.is_initial[codes_a] | self.is_initial[codes_b]
        scores[has_initial & (self.letters[codes_a] == self.letters[codes_b])] = INITIAL
        return scores


def _find_end_words(names: Ranges) -> tuple[Ranges, Ranges]:
    """Return the first word and the last word of each name."""
    first_space, last_space = names.find_byte(" "), names.find_byte(" ", last=True)
    last_starts = np.where(last_space < names.ends, last_space + 1, names.starts)
    return names._replace(ends=first_space), names._replace(starts=last_starts)


@cache
def _hash_nicknames() -> Hashes:
    return pack_strings(chain.from_iterable(load_nicknames())).compute_hashes().reshape(-1, 2)


class GivenNameMeasure(NameMeasure):
    """The same, and a nickname agrees in part with its name."""

    def __init__(self, values: Iterable[str]) -> None:
        super().__init__(values, _hash_nicknames())
        self.edits = RapidFuzzMeasure("OSA", self.values)
        self.lengths = self.values.lengths

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        # Jaro's window is too narrow for one edit in three letters, as in roy and ryo.
        mask = (np.maximum(self.lengths[codes_a], self.lengths[codes_b]) == 3) & (scores < INITIAL)
        short = (codes[mask] for codes in np.broadcast_arrays(codes_a, codes_b))
        scores[mask] = np.where(self.edits.score_pairs(*short) > 0.6, INITIAL, scores[mask])
        return super().adjust(scores, codes_a, codes_b)


class FullNameMeasure:
    """The lesser similarity of the first words and of the last, so that relatives differ.

    The order may be swapped, as in `smith, john` and `smith, john paul`.
    """

    def __init__(self, values: Iterable[str]) -> None:
        names = pack_strings(values).get_ranges()
        first, last = _find_end_words(names)
        rest = names._replace(starts=np.minimum(first.ends + 1, last.starts))
        words = list(map(pack_ranges, [first, rest._replace(ends=rest.find_byte(" ")), last]))
        parts, (self.first, self.second, self.last) = merge_dictionaries(words)
        self.measure = GivenNameMeasure(parts)

    def score_table(self, codes_a: Ints, codes_b: Ints) -> Floats:
        return self._score_best_order(score_table, codes_a, codes_b)

    def score_pairs(self, codes_a: Ints, codes_b: Ints) -> Floats:
        return self._score_best_order(score_pairs, codes_a, codes_b)

    def _score_best_order(self, scorer: Callable[..., Floats], a: Ints, b: Ints) -> Floats:
        first, second, last = self.first, self.second, self.last

        def score(words_a: Ints, words_b: Ints) -> Floats:
            return scorer(self.measure, words_a[a], words_b[b])

        first_last, last_first = score(first, last), score(last, first)
        orders = [
            (score(first, first), score(last, last)),
            (first_last, np.maximum(last_first, score(second, first))),
            (last_first, score(first, second)),
        ]
        return np.max([np.minimum(*order) for order in orders], axis=0)


class EmailMeasure(AdjustedMeasure):
    """Damerau similarity of the parts before the @, times PARTIAL if the domains differ."""

    def __init__(self, values: Iterable[str]) -> None:
        buffer, starts, ends = emails = pack_strings(values).get_ranges()
        signs = emails.find_byte("@")
        super().__init__("OSA", pack_ranges(Ranges(buffer, starts, signs)))
        self.domains = Ranges(buffer, signs, ends).compute_hashes()

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        return np.where(self.domains[codes_a] == self.domains[codes_b], scores, PARTIAL * scores)


class DateMeasure(PartialMeasure):
    """Damerau similarity of d/m/yyyy. A swapped day and month, or a year alone, agree in part."""

    def __init__(self, values: Iterable[str]) -> None:
        super().__init__(lambda short, long: len(short) > 3 and long.endswith("/" + short), values)
        squares = self.values.data.astype(np.uint16) ** 2
        # These are equal for the same characters in any order.
        self.checksums = np.add.reduceat(squares, self.values.offsets[:-1], dtype=np.uint16)

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        scores = super().adjust(scores, codes_a, codes_b)
        scores[self.find_swaps(codes_a, codes_b)] = SWAPPED
        return scores

    def find_swaps(self, codes_a: Ints, codes_b: Ints) -> Bools:
        """Mark the pairs that are equal once day and month are swapped."""
        is_anagram = self.checksums[codes_a] == self.checksums[codes_b]
        return self.test_pairs(
            lambda a, b: a.count("/") == 2 and dates.swap_day_and_month(a) == b,
            is_anagram,
            codes_a,
            codes_b,
        )


def scale_distance(distance: Floats, unit: float, limit: float) -> Floats:
    """similarity = 1 - log(1 + distance / unit) / log(1 + limit / unit), and at least 0"""
    return (1 - np.log1p(distance / unit) / np.log1p(limit / unit)).clip(0)


def _prefer(similarity: Floats, fallback: Floats) -> Floats:
    """Use the string similarity where a value could not be parsed."""
    return np.where(np.isnan(similarity), fallback, similarity)


class DateDistanceMeasure(DateMeasure):
    """Falls with the days between two events: 0.92 for one, 0.58 for 30, 0 for ten years."""

    def __init__(self, values: Iterable[str]) -> None:
        super().__init__(values)
        parsed = map(dates.parse, values)
        self.days = np.array([date(*each[::-1]).toordinal() if each else np.nan for each in parsed])

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        similarity = scale_distance(abs(self.days[codes_a] - self.days[codes_b]), 1, 3650)
        return _prefer(similarity, super().adjust(scores, codes_a, codes_b))


class AmountMeasure(AdjustedMeasure):
    """Falls with the relative difference: 0.9 for 0.1%, 0.65 for 1%, 0.33 for 10%."""

    def __init__(self, values: Iterable[str]) -> None:
        super().__init__("OSA", values)
        self.numbers = np.array(list(map(parse_number, values)), float)

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        a, b = self.numbers[codes_a], self.numbers[codes_b]
        difference = abs(a - b) / np.maximum(abs(a), abs(b)).clip(np.finfo(float).tiny)
        return _prefer(scale_distance(difference, 0.001, 1), scores)


class CoordinatesMeasure(AdjustedMeasure):
    """Falls with the great-circle distance: 0.92 for 100 m, 0.5 for 10 km, 0 for 1,000 km."""

    def __init__(self, values: Iterable[str]) -> None:
        super().__init__("OSA", values)
        points = [parse_coordinates(value) or (np.nan, np.nan) for value in values]
        self.latitudes, self.longitudes = np.radians(points).T

    def adjust(self, scores: Floats, codes_a: Ints, codes_b: Ints) -> Floats:
        a, b = self.latitudes[codes_a], self.latitudes[codes_b]
        across = np.sin(abs(self.longitudes[codes_a] - self.longitudes[codes_b]) / 2) ** 2
        haversine = np.sin(abs(a - b) / 2) ** 2 + np.cos(a) * np.cos(b) * across
        distance = EARTH_DIAMETER_KM * np.arcsin(np.sqrt(haversine.clip(0, 1)))
        return _prefer(scale_distance(distance, 0.1, 1000), scores)
