"""Find the rows and cells of delimited text.

A quote opens a cell only at the cell's start, and only if its closing quote comes at a cell's end. Any other quote is
an ordinary character, so a stray or unclosed one cannot swallow the rows after it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..records.batch import Mask, Rows, Spans
from .bytes.scan import CR, LF, QUOTE, SPACE, ByteArray, byte_at, ends_line, positions, starts_after, trimmed

_QUOTED = re.compile(rb'"(?:[^"]++|"")*+(")? *')


class Quotes(NamedTuple):
    edges: Rows
    """The places of opening and closing quotes, in turn."""
    unclosed: list[int]
    """Quotes at the start of a cell that has no proper end."""
    undecided: int
    """The quote that more data could still close, or the data's length."""
    regular: bool
    """Whether every quote is among the edges."""

    def outside(self, places: Rows) -> Mask:
        return np.searchsorted(self.edges, places) % 2 == 0  # type: ignore[no-any-return]


def find_quotes(data: ByteArray, places: Rows, separator: int) -> Quotes:
    """Pair the quotes at these places, in data that starts with a row and ends with a line."""
    around = np.zeros(256, np.bool_)
    around[[separator, LF, CR, QUOTE]] = True
    if around[byte_at(data, places[::2] - 1)].all() and around[byte_at(data, places[1::2] + 1)].all():
        if len(places) % 2 == 0:
            return Quotes(places, [], len(data), True)
        # The data ends inside a cell. Back up over its doubled quotes to the one that opens it.
        apart = np.flatnonzero(places[2::2] != places[1::2] + 1)
        opening = 2 * (apart[-1] + 1) if len(apart) else 0
        if opening == len(places) - 1:
            return Quotes(places[:opening], [int(places[opening])], int(places[opening]), False)
    return _walk_quotes(data.data, places, separator)


def _walk_quotes(data: memoryview, places: Rows, separator: int) -> Quotes:
    edges: list[int] = []
    unclosed: list[int] = []
    undecided, resume, borders = len(data), 0, (separator, LF, CR)
    for start in places.tolist():
        if start < resume or not _starts_cell(data, start, borders):
            continue
        cell = _QUOTED.match(data, start)
        assert cell is not None
        end = cell.end(1) if separator == SPACE else cell.end()
        if cell[1] and (end == len(data) or data[end] in borders):
            edges += start, cell.start(1)
            resume = end
        else:
            unclosed.append(start)
            undecided = undecided if cell[1] else min(undecided, start)
    return Quotes(np.array(edges, np.int64), unclosed, undecided, len(edges) == len(places))


def _starts_cell(data: memoryview, place: int, borders: tuple[int, ...]) -> bool:
    while place and data[place - 1] not in borders:
        if data[place - 1] != SPACE:
            return False
        place -= 1
    return True


def last_row_end(lines: memoryview, separator: int) -> int:
    """Where the last row ends that no later data can change; 0 if there is none."""
    data = np.frombuffer(lines, np.uint8)
    places = positions(data, lambda byte: byte == QUOTE)
    quotes = find_quotes(data, places, separator)
    if quotes.undecided == len(data):
        return len(data)
    ends = positions(data[: quotes.undecided], lambda byte: byte == LF)
    return int(ends[quotes.outside(ends)].max(initial=-1)) + 1


@dataclass(frozen=True)
class Grid:
    """The rows of a block, blank ones too."""

    data: ByteArray
    separator: int
    borders: Rows
    """The place of the byte after each cell, following a -1."""
    firsts: Rows
    """For each row, the index in `borders` of the border before it."""
    widths: Rows
    line_ends: Rows | None
    """None where each row is one line."""
    quotes: Quotes

    @classmethod
    def of(cls, data: ByteArray, separator: int, *, quoted: bool) -> Grid:
        """The data must end with a line feed."""
        quote = QUOTE if quoted else separator
        marks = positions(data, lambda byte: (byte == separator) | (byte == quote) | (byte <= CR))
        kinds, breaks = data[marks], ends_line(data, marks)
        is_border = breaks | (kinds == separator)
        quotes = find_quotes(data, marks[kinds == QUOTE], separator)
        line_ends = None
        if len(quotes.edges):
            edges = np.zeros(len(marks), np.bool_)
            edges[kinds == QUOTE if quotes.regular else np.searchsorted(marks, quotes.edges)] = True
            is_border &= ~np.logical_xor.accumulate(edges)
            line_ends = marks[breaks]
        if not is_border.all():
            marks, breaks = marks[is_border], breaks[is_border]
        lasts = np.flatnonzero(breaks)
        firsts = starts_after(lasts)
        return cls(data, separator, np.append(-1, marks), firsts, lasts + 1 - firsts, line_ends, quotes)

    def __len__(self) -> int:
        return len(self.firsts)

    def line_count(self) -> int:
        return len(self.firsts if self.line_ends is None else self.line_ends)

    def lines(self, rows: Rows) -> Rows:
        return rows if self.line_ends is None else np.searchsorted(self.line_ends, self.whole(rows).starts)

    def rows_of_several_lines(self) -> Rows:
        if self.line_count() == len(self):
            return self.firsts[:0]
        return np.flatnonzero(np.diff(self.lines(np.arange(len(self))), append=self.line_count()) > 1)

    def has_only_words(self) -> bool:
        """Whether no cell has white space in it, or anything but ASCII. A quick test that errs towards no."""
        blanks = np.count_nonzero(self.data.view(np.int8) <= SPACE)
        blanks -= len(self.borders) - 1 if self.separator <= SPACE else len(self)
        if blanks:
            ends = self.whole(slice(None)).ends
            blanks -= np.count_nonzero((self.data[ends - 1] == CR) & (self.data[ends] == LF))
        return not blanks

    def rest(self, rows: Rows, at: int) -> Spans:
        """All that the rows have from this cell on."""
        return Spans(self.data, self.borders[self.firsts[rows] + at] + 1, self.whole(rows).ends)

    def whole(self, rows: Rows | slice) -> Spans:
        firsts = self.firsts[rows]
        return Spans(self.data, self.borders[firsts] + 1, self.borders[firsts + self.widths[rows]])

    def column(self, at: int, rows: Rows | slice) -> tuple[Spans, Mask]:
        """The cells without padding and quotes, and which had quotes. A row that is too short gives an empty cell."""
        firsts, widths = self.firsts[rows], self.widths[rows]
        if widths.min(initial=at + 1) > at:
            return self._cells(self.borders[firsts + at] + 1, self.borders[firsts + (at + 1)])
        ends = self.borders[firsts + np.minimum(at + 1, widths)]
        return self._cells(np.minimum(self.borders[firsts + np.minimum(at, widths)] + 1, ends), ends)

    def filled(self, rows: Rows, at: int) -> Mask:
        """Which rows have anything in the cells from this one on."""
        counts = np.maximum(self.widths[rows] - at, 0)
        owners = np.repeat(np.arange(len(rows)), counts)
        before = np.arange(len(owners)) + (self.firsts[rows] + at - (np.cumsum(counts) - counts))[owners]
        cells, _ = self._cells(self.borders[before] + 1, self.borders[before + 1])
        return np.bincount(owners[cells.starts < cells.ends], minlength=len(rows)) > 0

    def texts(self, count: int) -> list[list[str]]:
        """The cells of the first rows."""
        lasts = (self.firsts + self.widths)[:count]
        borders = self.borders[: lasts.max(initial=0) + 1]
        cells, quoted = self._cells(borders[:-1] + 1, borders[1:])
        texts = [cells[at].decode().replace('""', '"' if quoted[at] else '""') for at in range(len(cells))]
        return [texts[first:last] for first, last in zip(self.firsts, lasts, strict=False)]

    def _cells(self, starts: Rows, ends: Rows) -> tuple[Spans, Mask]:
        cells = trimmed(Spans(self.data, starts, ends))
        if not len(self.quotes.edges):
            return cells, np.zeros(len(cells), np.bool_)
        quoted = (self.data[cells.starts] == QUOTE) & (cells.starts < cells.ends)
        if not self.quotes.regular:
            quoted &= np.isin(cells.starts, self.quotes.edges)
        return Spans(self.data, cells.starts + quoted, cells.ends - quoted), quoted
