"""CSV and TSV files whose rows are not molecules."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..records.batch import Notation, Rows, no_structures
from .bytes.scan import HASH, QUOTE
from .cells import Grid
from .csv import CsvRecords, TableReader
from .numbers import is_number


@dataclass(frozen=True, kw_only=True)
class PlainTableReader(TableReader):
    """The first cell stands in for the structure where rows are told from blank lines and repeated headers."""

    notation: Notation | None = None
    quoted: bool = True

    def records(self, grid: Grid, ends_in_mid_line: bool) -> CsvRecords:
        return _PlainRecords(self, grid, ends_in_mid_line)


class _PlainRecords(CsvRecords):
    def __init__(self, reader: TableReader, grid: Grid, ends_in_mid_line: bool) -> None:
        super().__init__(reader, grid, ends_in_mid_line)
        self.structures = no_structures(len(self))
        self.printed = reader.columns

    def _first_bytes(self) -> Rows:
        return np.asarray(self._grid.data[self._grid.borders[self._grid.firsts] + 1])

    def _empty_rows(self) -> Rows:
        """A row whose values are all empty is written with a quoted one."""
        rows = super()._empty_rows()
        return np.compress(self._first_bytes()[rows] != QUOTE, rows)

    def _comments(self) -> Rows:
        return np.flatnonzero((self._first_bytes() == HASH) & (self._grid.widths < self._reader.width))

    def _repeated_headers(self) -> Rows:
        """In a single column, the header could as well be a value."""
        return super()._repeated_headers() if self._reader.width > 1 else self._rows[:0]

    def _read_structures(self) -> dict[int, str]:
        return {}

    def _are_records(self, *rows: list[str]) -> bool:
        """Full rows that all have a number in one column."""
        if len(rows) < 2 or any(len(row) != self._reader.width for row in rows):
            return False
        return any(all(is_number(cell.strip()) for cell in column) for column in zip(*rows, strict=True))
