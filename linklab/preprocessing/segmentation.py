"""Split a column such as Full Name into the parts that another source keeps in separate columns.

The other source's columns are the training data of a semi-Markov model: they give each part's
tokens and its usual number of tokens. Viterbi's algorithm then finds each value's best split.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from linklab.core.arrays import Floats, Ints, make_slices
from linklab.core.columns import SpelledColumn
from linklab.preprocessing.seed_pairs import MAX_TOKENS, TOKEN
from linklab.preprocessing.source_column import SourceColumn
from linklab.preprocessing.text import TITLES, transliterate

DIGIT, LETTERS = re.compile(r"\d"), re.compile(r"[^\W\d]+")
# The probability of a token that belongs to no part, such as a title or a middle name.
EXTRA_TOKEN, UNEXPECTED_EXTRA_TOKEN = 0.2, 0.002
JOIN_AT_COMMA = 0.02  # how much less likely a part is to continue after a comma
TITLE_SCORE = -20.0  # so that Mr is left out, unless a part has it
CHUNK_VALUES = 10_000


class PartModel:
    """The tokens of each part, and the distribution of its number of tokens."""

    def __init__(self, parts: Sequence[SourceColumn]) -> None:
        self.token_counts: list[Counter[str]] = []
        self.shape_counts: list[Counter[str]] = []
        self.final_counts: Counter[str] = Counter()  # of each token, as the last of a part
        self.lengths = np.zeros((len(parts), MAX_TOKENS + 1))
        for part, lengths in zip(parts, self.lengths, strict=True):
            counts, tokens, shapes = part.count(), Counter[str](), Counter[str]()
            for value, frequency in zip(transliterate(list(counts)), counts.values(), strict=True):
                words = TOKEN.findall(value)[:MAX_TOKENS]
                lengths[len(words)] += frequency / len(part.codes)
                self.final_counts[words[-1] if words else ""] += frequency
                for word in words:
                    tokens[word] += frequency
            for word in tokens:
                shapes[get_token_shape(word)] += 1
            lengths[0] = max(1 - lengths.sum(), 0.02)
            self.token_counts.append(tokens)
            self.shape_counts.append(shapes)
        self.lengths += 1e-3 * 0.2 ** np.arange(MAX_TOKENS + 1)

    def score_token(self, token: str) -> list[float]:
        """Return log P(part | token) for each part, then the log odds that its part continues.

        A token's shape counts as one observation of it.
        """
        if token.rstrip(".") in TITLES and not any(token in each for each in self.token_counts):
            return [TITLE_SCORE] * len(self.token_counts) + [0]
        shape = get_token_shape(token)
        prior = np.array([counts[shape] + 0.1 for counts in self.shape_counts])
        posterior = np.array([counts[token] for counts in self.token_counts]) + prior / prior.sum()
        final_count = self.final_counts[token] + 0.5
        odds = (posterior.sum() - final_count) / final_count
        return [*np.log(posterior / posterior.sum()).tolist(), np.log(max(odds, 0.01))]


def get_token_shape(token: str) -> str:
    """Return 0000 for 2600, a for smith, and a0a for sc0tt."""
    return DIGIT.sub("0", LETTERS.sub("a", token))


def split_column(column: SourceColumn, parts: Sequence[SourceColumn]) -> list[SourceColumn]:
    """Return a column for each of `parts`, which are in the order that the values have them."""
    model = PartModel(parts)
    score_token = cache(model.score_token)
    values, spellings = transliterate(column.values).tolist(), column.spelled.values.tolist()
    lengths = [min(len(TOKEN.findall(value)), MAX_TOKENS) for value in values]
    expected_length = (model.lengths @ np.arange(MAX_TOKENS + 1)).sum()
    mean_length = np.mean(list(filter(None, lengths)))
    extra = np.log(EXTRA_TOKEN if mean_length > expected_length + 0.3 else UNEXPECTED_EXTRA_TOKEN)
    codes_by_length = defaultdict(list)
    for code, length in enumerate(lengths):
        if length:
            codes_by_length[length].append(code)
    results = [[""] * len(values) for _ in parts]
    for codes in codes_by_length.values():
        for chunk in map(codes.__getitem__, make_slices(len(codes), CHUNK_VALUES)):
            tokens = {code: list(TOKEN.finditer(values[code]))[:MAX_TOKENS] for code in chunk}
            scores = np.array([[score_token(token[0]) for token in tokens[code]] for code in chunk])
            has_comma = [
                [values[code].startswith(",", t.end()) for t in tokens[code]] for code in chunk
            ]
            joins = scores[:, :, -1] + np.log(JOIN_AT_COMMA) * np.array(has_comma)
            spans = _find_best_spans(scores[:, :, :-1], joins, np.log(model.lengths), extra)
            for code, value_spans in zip(chunk, spans.swapaxes(0, 1).tolist(), strict=True):
                text, found = spellings[code], list(TOKEN.finditer(spellings[code]))[:MAX_TOKENS]
                if len(found) != len(tokens[code]):  # normalization joined or split its tokens
                    text, found = values[code], tokens[code]
                for result, (start, end) in zip(results, value_spans, strict=True):
                    if start < end:
                        result[code] = text[found[start].start() : found[end - 1].end()]
    columns = []
    for part, result in zip(parts, results, strict=True):
        distinct, new_codes = SpelledColumn.from_cells(result)
        encoded = SpelledColumn(distinct, new_codes[column.codes])
        columns.append(SourceColumn(column.source, part.name, encoded, column.origin))
    return columns


def _find_best_spans(scores: Floats, joins: Floats, length_scores: Floats, extra: float) -> Ints:
    """Return [part, value] -> (start, end) in tokens, given scores[value, token, part].

    joins[value, token] is added if the next token is in the same part.
    """
    value_count, length, part_count = scores.shape
    cumulative = np.concatenate([np.zeros_like(scores[:, :1]), scores.cumsum(axis=1)], axis=1)
    positions = np.arange(length + 1)
    sizes = positions - positions[:, None]  # [start, end]
    before = np.concatenate([np.zeros_like(joins[:, :1]), joins.cumsum(axis=1)], axis=1)
    inside = (before[:, None, (positions - 1).clip(0)] - before[:, :, None]) * (sizes > 0)
    outer_extra = extra + np.log(0.5)  # a middle name is likelier than a title or a suffix
    best = np.tile(positions * outer_extra, (value_count, 1))  # by the number of tokens used
    choices = []
    for part in range(part_count):
        totals = cumulative[:, :, part]
        span_scores = np.where(sizes >= 0, length_scores[part][sizes.clip(0)], -np.inf)
        options = (best - totals)[:, :, None] + span_scores + inside + totals[:, None, :]
        starts, best = options.argmax(axis=1), options.max(axis=1)
        skip_scores = sizes * (extra if part < part_count - 1 else outer_extra)
        options = best[:, :, None] + np.where(sizes >= 0, skip_scores, -np.inf)
        choices.append((starts, options.argmax(axis=1)))
        best = options.max(axis=1)
    spans = np.empty((part_count, value_count, 2), int)
    rows, position = np.arange(value_count), np.full(value_count, length)
    for part, (starts, ends) in reversed(list(enumerate(choices))):
        spans[part, :, 1] = end = ends[rows, position]
        spans[part, :, 0] = position = starts[rows, end]
    return spans
