"""The first rows of a text file, as each possible separator would cut them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .base import ReadOptions
from .cells import Grid
from .columns import is_certain_smiles, is_smiles
from .encoding import as_utf8
from .headers import Row, columns_of, commonest_width, find_header, is_comment
from .sample import Sample
from .scan import ending_in_newline

WHITE_SPACE = ""
"""Stands for a separator: any run of spaces and tabs."""

_ROWS_SEEN = 40
_LINES_SEEN = 1000
_WORD = re.compile(r"\S+(?:\s+\|[^|]*\|(?!\S))?")  # a CXSMILES counts as one
_EXTENSION = re.compile(rb"\S\s\|[^\s|][^|]*\|")


@dataclass(frozen=True)
class Reading:
    separator: str
    rows: list[Row]
    """Those that are not empty."""
    ends: list[int]
    """For each row, the number of lines up to its end."""
    header_at: int | None

    @property
    def header(self) -> Row | None:
        return None if self.header_at is None else self.rows[self.header_at]

    @property
    def skipped_lines(self) -> int:
        return 0 if self.header_at is None else self.ends[self.header_at]

    @cached_property
    def body(self) -> list[Row]:
        rows = self.rows[0 if self.header_at is None else self.header_at + 1 :]
        return [row for row in rows if not is_comment(row) and row != self.header]

    @cached_property
    def width(self) -> int:
        """The header's or the commonest row's, less the columns at the end that have no name and no value."""
        full = len(self.header) if self.header else commonest_width(self.body)
        return max([1, *(used_width(row) for row in [self.header or [], *self.body] if len(row) <= full)])

    @cached_property
    def cells(self) -> list[list[str]]:
        return columns_of(self.body, self.width)

    @cached_property
    def evidence(self) -> int:
        """How many rows speak for this reading."""
        return max(sum(map(is_smiles, column)) for column in self.cells) + (self.header is not None)

    def is_convincing(self) -> bool:
        """Any prose has a line that starts with `I` or `No`."""
        if self.header or any(2 * sum(map(is_smiles, column)) >= len(self.body) for column in self.cells[:2]):
            return True
        return any(5 * sum(map(is_certain_smiles, column)) >= len(self.body) for column in self.cells)

    def is_regular(self) -> bool:
        return all(used_width(row) <= self.width <= len(row) for row in self.body)


def used_width(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def readings_of(sample: Sample, hint: str | None, options: ReadOptions) -> list[Reading]:
    """In order of preference: tables of several columns, starting with the kind that the name suggests."""
    own = {"csv": ",", "tsv": "\t"}.get(hint or "")
    separators = [mark for mark in dict.fromkeys([own or "\t", *"\t,;|"]) if mark.encode() in sample.data]
    if "|" in separators and _EXTENSION.search(sample.data):
        separators.remove("|")
    tables = {mark: read_with(mark, sample, hint, options) for mark in dict.fromkeys([*separators, own or ","])}
    wide = [reading for reading in tables.values() if reading.width > 1]
    words, plain = read_with(WHITE_SPACE, sample, hint, options), tables[own or ","]
    return [*wide, plain, words] if own else [*wide, words, plain]


def read_with(separator: str, sample: Sample, hint: str | None, options: ReadOptions) -> Reading:
    rows, ends = _cut(sample, separator, 2 * _ROWS_SEEN)
    if len(rows) == 2 * _ROWS_SEEN and len(_data_rows(rows)) < _ROWS_SEEN:  # comments or blank lines fill the start
        rows, ends = _cut(sample, separator, _LINES_SEEN)
    enough = _data_rows(rows)[_ROWS_SEEN:]
    used = [at for at in range(enough[0] if enough else len(rows)) if any(rows[at])]
    rows, ends = [rows[at] for at in used], [ends[at] for at in used]
    smiles_file = separator in (WHITE_SPACE, " ") or (hint == "smi" and separator == "\t")
    header_at = find_header(rows, options, by_words=separator == WHITE_SPACE, any_names=not smiles_file)
    return Reading(separator, rows, ends, header_at)


def _data_rows(rows: list[Row]) -> list[int]:
    return [at for at, row in enumerate(rows) if any(row) and not is_comment(row)]


def _cut(sample: Sample, separator: str, count: int) -> tuple[list[Row], list[int]]:
    lines = sample.data.splitlines(keepends=True)[:_LINES_SEEN]
    data = ending_in_newline(as_utf8(np.frombuffer(b"".join(lines), np.uint8)))
    if separator == WHITE_SPACE:
        rows = [_WORD.findall(line.decode()) for line in data.tobytes().splitlines()[:count]]
        return rows, list(range(1, len(rows) + 1))
    grid = Grid.of(data, ord(separator), quoted=True)
    rows = [[cell.strip(" \t") for cell in row] for row in grid.texts(count)]
    return rows, [*grid.lines(np.arange(1, len(grid))).tolist(), grid.line_count()]
