"""Read delimited text in batches, and reject rows that would shift or swallow values."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import TextIO

import numpy as np

from linklab.core.arrays import Bools, concatenate_ranges
from linklab.core.byte_ranges import Bytes
from linklab.core.strings import PackedStrings, pack_ranges
from linklab.errors import UserError
from linklab.io.layout import Batch, Row, find_layout, get_shape, is_blank, mask_digits, parse_rows

BATCH_CHARACTERS = 1 << 20  # small enough to stay in the processor's cache
SAMPLE_LINES = 200  # the separator and the header are found from these
BYTE_ORDER_MARKS = ("", "\ufeff")  # joined files have byte-order marks inside
REMOVED_BYTE = 0xFF  # UTF-8 never has it
SEPARATOR_HINT = re.compile(r'"?sep=([,;|\t])"?[,;\s]*', re.IGNORECASE)  # Excel's first line


def make_decoding_error(source: str, encoding: str) -> UserError:
    return UserError(
        f"{source} is not {encoding} text. Save it as CSV UTF-8, or name its encoding, "
        "such as --encoding cp1252 or --encoding utf-16."
    )


def _resolve_quotes(data: Bytes, is_cell_end: Bools) -> bool:
    """Clear `is_cell_end` inside quotes, and overwrite each quote that is not part of a value.

    Return False, and change nothing, unless the quotes only enclose whole cells or are doubled.
    """
    quotes = np.flatnonzero(data == ord('"'))
    if len(quotes) % 2:
        return False
    opening, closing = quotes[::2], quotes[1::2]
    is_doubled = np.append(closing[:-1] + 1 == opening[1:], False)
    is_at_end = is_cell_end[closing + 1] | is_doubled
    is_at_start = is_cell_end[opening - 1] | np.roll(is_doubled, 1)  # data[-1] ends a line too
    if not (is_at_start & is_at_end).all():
        return False
    ends = np.flatnonzero(is_cell_end)
    firsts = ends.searchsorted(opening)
    is_cell_end[ends[concatenate_ranges(firsts, ends.searchsorted(closing) - firsts)]] = False
    data[opening] = data[closing[~is_doubled]] = REMOVED_BYTE
    return True


class Reader:
    """An open table: its `header`, its `width`, and its rows as an iterator of batches."""

    def __init__(
        self, source: str, file: TextIO, header: bool | None, separator: str | None = None
    ) -> None:
        self.source, self._file = source, file
        head = self._read_head()
        hint = SEPARATOR_HINT.fullmatch(head[0])
        if hint:
            head[0] = "\n"
        try:
            self._layout = find_layout(head, header, hint[1] if hint else separator)
        except csv.Error:  # a value is too long: reading the rows will name its line
            self._layout = find_layout([line[:500] for line in head], header, separator)
        if not self._layout.width:
            raise UserError(f"{source} is empty. Check that it is the right file.")
        self.header, self.width = self._layout.header, self._layout.width
        # Only a row that starts with one of these can be empty or repeat the header.
        self._skippable_starts = {
            "",
            *(mark + name for name in (self.header or [])[:1] for mark in BYTE_ORDER_MARKS),
        }
        self._head = head[self._layout.start :]
        self._lines_read = 0
        self._parse_lines(head[: self._layout.start])  # a title may hold an unclosed quote too

    def _read_head(self) -> list[str]:
        """Read the first lines, however many empty ones come first."""
        head, non_empty_count = [], 0
        while non_empty_count < SAMPLE_LINES and (line := self._file.readline()):
            head.append(line)
            non_empty_count += bool(line.strip(',;\t\n "\ufeff'))
        if any("\0" in line for line in head):
            raise make_decoding_error(self.source, "plain")
        return [head[0].removeprefix("\ufeff"), *head[1:]] if non_empty_count else ["\n"]

    def __iter__(self) -> Iterator[Batch]:
        text = "".join(self._head)
        while text := text + self._file.read(BATCH_CHARACTERS) + self._file.readline():
            batch = self._split_lines(text)
            if batch is None:
                batch = self._validate_rows(*self._parse_lines(io.StringIO(text).readlines()))
            if batch.lines:
                yield batch
            text = ""

    def _split_lines(self, text: str) -> Batch | None:
        """Split all the lines at once, if each is a whole record and any quotes are regular."""
        separator, width = self._layout.separator, self.width
        if "\0" in text or width != self._layout.fields:
            return None
        cells = PackedStrings(text if text.endswith("\n") else text + "\n")
        data = cells.data
        is_line_end = data == ord("\n")
        is_cell_end = is_line_end | (data == ord(separator))
        if (has_quotes := '"' in text) and not _resolve_quotes(data, is_cell_end):
            return None
        data *= ~is_cell_end  # a NUL ends each cell
        line_count, offsets = int(np.count_nonzero(is_line_end)), cells.offsets
        line_offsets = offsets[::width]
        if len(cells) != line_count * width or not is_line_end.take(line_offsets[1:] - 1).all():
            return None
        if np.diff(line_offsets).max() - 1 > csv.field_size_limit():
            return None
        if data[0] == ord(" ") or (is_cell_end[:-1] & (data[1:] == ord(" "))).any():
            cells = pack_ranges(cells.get_ranges().skip_leading(" "))
        if has_quotes:
            cells = PackedStrings(cells.data[cells.data != REMOVED_BYTE])
        if self._has_skippable_row(cells):  # that is left to the general parser
            return None
        first = self._lines_read + 1
        self._lines_read += line_count
        return Batch(cells, range(first, first + line_count))

    def _has_skippable_row(self, cells: PackedStrings) -> bool:
        """Test for a row that is blank or repeats the header, first by how its cells start."""
        suspects = np.arange(0, len(cells), self.width)  # each row's first cell
        for number, name in enumerate(self.header or [""] * self.width):
            found = cells.data.take(cells.offsets.take(suspects + number))
            initial = ord(name[:1] or " ")
            suspects = suspects[(found <= ord(" ")) | (found > 127) | (found == initial)]
            if not len(suspects):
                return False
        rows = cells.take(suspects[:, None] + np.arange(self.width)).tolist()
        return any(is_blank(row) or self._repeats_header(row) for row in rows)

    def _parse_lines(self, lines: list[str]) -> tuple[list[Row], Sequence[int]]:
        """Return the rows that start in these lines, and the line on which each starts."""
        first = self._lines_read + 1
        try:
            rows = list(parse_rows([*lines, "\n"], self._layout.separator))
        except csv.Error:
            rows = []
        if len(rows) == len(lines) + 1:  # no quote ran past the end of its line
            self._lines_read += len(lines)
            return rows[:-1], range(first, first + len(lines))
        rows, starts, rest = [], [], iter(lines)
        for line in rest:
            starts.append(self._lines_read + 1)
            rows.append(self._parse_row(chain([line], rest, self._file, ["\n"])))
        return rows, starts

    def _parse_row(self, lines: Iterator[str]) -> Row:
        """Read one row, which may hold line breaks, unless its quote swallows other rows."""
        taken: list[str] = []

        def take() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        separator, where = self._layout.separator, f"{self.source}, line {self._lines_read + 1}"
        unclosed = UserError(f'{where}: a quote (") is never closed. Close it or remove it.')
        try:
            row = next(parse_rows(take(), separator))
            if len(taken) > 1:
                next(parse_rows(taken, separator, strict=True))
        except csv.Error:
            if len(taken) > 1:
                raise unclosed from None
            raise UserError(
                f"{where}: a value is over the limit of {csv.field_size_limit():,} characters. "
                "Shorten it, or remove its column."
            ) from None
        # Two stray quotes can pair up. Then each line between them is a whole row by itself.
        alone = [line.split(separator) for line in taken if line.strip(separator + "\n ")]
        is_whole = (len(cells) == self._layout.fields > 2 and cells[0].strip() for cells in alone)
        if len(alone) > 1 and all(is_whole):
            shapes = [
                {get_shape(cell) for cell in cells if cell.strip()}
                for cells in zip(*alone, strict=True)
            ]
            if len(shapes[0]) == 1 and 2 * sum(len(each) > 1 for each in shapes) < len(shapes) - 1:
                raise unclosed
        self._lines_read += len(taken)
        return row

    def _validate_rows(self, rows: list[Row], lines: Sequence[int]) -> Batch:
        """Drop empty rows and repeats of the header, and reject a row of the wrong length."""
        fields, width, skippable_starts = self._layout.fields, self.width, self._skippable_starts
        firsts = map(str.strip, map(itemgetter(0), rows))
        if set(map(len, rows)) == {width} == {fields} and skippable_starts.isdisjoint(firsts):
            return Batch.from_rows(rows, lines)
        kept_rows, kept_lines = [], []
        for row, line in zip(rows, lines, strict=True):
            if is_blank(row) or (row[0].strip() in skippable_starts and self._repeats_header(row)):
                continue
            if len(row) < fields and self._lacks_only_trailing_fields(row):
                row += [""] * (fields - len(row))
            if len(row) != fields or not is_blank(row[width:]):
                raise self._make_length_error(row, line)
            kept_rows.append(row[:width])
            kept_lines.append(line)
        return Batch.from_rows(kept_rows, kept_lines)

    @cached_property
    def _sample_rows(self) -> list[Row]:
        rows = parse_rows((line[:5000] for line in self._head), self._layout.separator)
        return [row for row in rows if len(row) > 1]

    @cached_property
    def _column_shapes(self) -> list[set[tuple[bool, ...]]]:
        """The shapes of each column's cells, in the first rows that have all their fields."""
        rows = [row for row in self._sample_rows if len(row) == self._layout.fields]
        return [set(map(get_shape, filter(None, cells))) for cells in zip(*rows, strict=True)]

    def _lacks_only_trailing_fields(self, row: Row) -> bool:
        """Test a short row, as Excel writes them: its cells must fit no better further right."""
        if len(row) == 1:  # an id alone, or else a footer
            pattern = mask_digits(row[0])
            return "0" in pattern and any(pattern == mask_digits(r[0]) for r in self._sample_rows)
        shapes, shift, gain = self._column_shapes, self._layout.fields - len(row), 0
        for number in reversed(range(len(row) if shapes else 0)):
            if row[number].strip() and shapes[number]:
                shape = get_shape(row[number])
                gain += (shape in shapes[number + shift]) - (shape in shapes[number])
                if gain > 0:
                    return False
        return True

    def _repeats_header(self, row: Row) -> bool:
        return [cell.lstrip("\ufeff").strip() for cell in row[: self.width]] == self.header

    def _make_length_error(self, row: Row, line: int) -> UserError:
        expected = self.width if len(row) == self._layout.fields else self._layout.fields
        remedy = (
            f"Put quotes round a value that holds {self._layout.separator!r}."
            if len(row) > expected
            else "Give every row all its fields, even empty ones, or remove the line."
        )
        found = "1 field" if len(row) == 1 else f"{len(row)} fields"
        return UserError(f"{self.source}, line {line}: {found}, not {expected}. {remedy}")
