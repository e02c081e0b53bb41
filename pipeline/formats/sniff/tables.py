"""The first rows of delimited text, as a separator cuts them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..bytes.encoding import as_utf8
from ..bytes.sample import Sample
from ..bytes.scan import ending_in_newline
from ..cells import Grid, last_row_end
from .values import MOLECULES, Language

Row = list[str]

WHITE_SPACE = ""
"""Stands for a separator: any run of spaces and tabs."""

_ROWS_SEEN = 40
_LINES_SEEN = 1000
_WORD = re.compile(r"\S+(?:\s+\|[^|]*\|(?!\S))?")  # a CXSMILES counts as one


@dataclass(frozen=True)
class Table:
    """The first rows of a file, as one separator cuts them."""

    separator: str
    language: Language
    rows: list[Row]
    """Those that are not empty."""
    ends: list[int]
    """For each row, the number of lines up to its end."""
    header: Row | None = None
    start: int = 0
    """The first row after the title and the header."""

    def headed_by(self, at: int, *, row_names: bool = False) -> Table:
        """R writes no header cell for its row names."""
        return replace(self, header=[""] * row_names + self.rows[at], start=at + 1)

    @property
    def skipped_lines(self) -> int:
        return self.ends[self.start - 1] if self.start else 0

    @cached_property
    def body(self) -> list[Row]:
        return [row for row in self.rows[self.start :] if not self.is_comment(row) and row != self.header]

    @cached_property
    def width(self) -> int:
        """The header's or the rows', less the columns at the end that have no name and no value."""
        widest = max(map(len, self.body), default=0) if self.separator == "\t" else commonest_width(self.body)
        full = len(self.header) if self.header else widest
        return max([1, *(used_width(row) for row in [self.header or [], *self.body] if len(row) <= full)])

    @property
    def names(self) -> Row:
        return (self.header or [""] * self.width)[: self.width]

    @cached_property
    def cells(self) -> list[list[str]]:
        return columns_of(self.body, self.width)

    @cached_property
    def structure_columns(self) -> list[int]:
        return self.language.columns_in(self.cells)

    @cached_property
    def evidence(self) -> float:
        """The share of the rows that have a structure, in the column that has most."""
        return max(map(self.language.weight, self.cells)) / max(1, len(self.body))

    def is_regular(self) -> bool:
        return all(used_width(row) <= self.width <= len(row) for row in self.body)

    def is_comment(self, row: Row) -> bool:
        is_marked = row[0] == "#" or row[0].startswith("# ")
        return row[0].startswith("#") and (
            (is_marked and self.separator == WHITE_SPACE) or not any(map(self.language.spells, row))
        )


def used_width(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def commonest_width(rows: list[Row], width: Callable[[Row], int] = len) -> int:
    counts = Counter(map(width, rows))
    return max(counts, key=lambda each: (counts[each], each), default=0)


def columns_of(rows: list[Row], width: int) -> list[list[str]]:
    return [[row[at] for row in rows if at < len(row)] for at in range(width)]


def cut(sample: Sample, separator: str, language: Language = MOLECULES) -> Table:
    """Enough rows to judge by, even where comments or blank lines fill the start."""
    for count in 2 * _ROWS_SEEN, _LINES_SEEN:
        rows, ends = _first_rows(sample, separator, count)
        records = [at for at, row in enumerate(rows) if any(row) and not row[0].startswith("#")]
        if len(rows) < count or len(records) >= _ROWS_SEEN:
            break
    used = [at for at in range([*records[_ROWS_SEEN:], len(rows)][0]) if any(rows[at])]
    return Table(separator, language, [rows[at] for at in used], [ends[at] for at in used])


def _first_rows(sample: Sample, separator: str, count: int) -> tuple[list[Row], list[int]]:
    data = ending_in_newline(as_utf8(np.frombuffer(sample.data, np.uint8)))
    if separator == WHITE_SPACE:
        rows = [_WORD.findall(line.decode()) for line in data.tobytes().splitlines()[:count]]
        return rows, list(range(1, len(rows) + 1))
    if not sample.whole:  # it may end inside a cell of many lines
        data = data[: last_row_end(data.data, ord(separator)) or None]
    grid = Grid.of(data, ord(separator), quoted=True)
    if len(grid) < min(3, grid.line_count() + 1) and (larger := sample.enlarged()).data != sample.data:
        return _first_rows(larger, separator, count)
    rows = [[cell.strip(" \t") for cell in row] for row in grid.texts(count)]
    return rows, [*grid.lines(np.arange(1, len(grid))).tolist(), grid.line_count()]
