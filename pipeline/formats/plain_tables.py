"""CSV and TSV files whose rows are not molecules."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ..batch import Notation, Rows, no_structures
from .arrays import text_array
from .base import ReadOptions
from .cells import Grid
from .columns import distinct_names
from .csv import SEPARATORS, TableLayout, TableRecords
from .declared import NUMBER
from .formulas import unguarded
from .headers import Row, columns_of, commonest_width
from .readings import Reading, read_with, used_width
from .sample import Sample
from .scan import HASH, QUOTE


def inspect_plain_table(sample: Sample, hint: str | None, options: ReadOptions) -> PlainTableLayout | None:
    """A file that is not called a table is one only if its first lines all have the same number of tabs."""
    own = read_with("," if hint == "csv" else "\t", sample, hint, options)
    if hint is None:
        return _layout(sample, own, options) if _is_regular(own) and len(own.rows) > 1 and all(own.rows[0]) else None
    others = (read_with(mark, sample, hint, options) for mark in "\t;,|" if mark != own.separator)
    candidates = [own] if _is_regular(own) else [*filter(_is_regular, others), own]
    return _layout(sample, candidates[0], options)


def _is_regular(reading: Reading) -> bool:
    """Several columns, in all rows but a title that a blank line sets off."""
    gaps = [at for at in range(1, min(len(reading.rows), 5)) if reading.ends[at] > reading.ends[at - 1] + 1]
    tails = (reading.rows[start:] for start in (0, *gaps))
    return any(rows and len(rows[0]) > 1 and len(rows[0]) == commonest_width(rows) for rows in tails)


def _first_row(rows: list[Row]) -> int:
    """Titles and comments are narrower than the table."""
    usual = Counter(map(used_width, rows)).most_common(1)[0][0]
    width = commonest_width(rows)
    fitting = (
        at
        for at, row in enumerate(rows)
        if used_width(row) >= usual or (len(row) == width and 2 * used_width(row) > usual + 1)
    )
    return next(fitting)


def _is_header(row: Row, below: list[Row], options: ReadOptions) -> bool:
    declared = [column.name for column in options.columns]
    if set(row) & {*declared, *options.named}:
        return True
    if len(declared) == len(row):
        return False
    is_number = re.compile(NUMBER).match
    numeric = [at for at, cells in enumerate(columns_of(below, len(row))) if cells and all(map(is_number, cells))]
    return not numeric or not all(is_number(row[at]) for at in numeric)


def _layout(sample: Sample, reading: Reading, options: ReadOptions) -> PlainTableLayout:
    at = _first_row(reading.rows) if reading.rows else None
    headed = at is not None and _is_header(reading.rows[at], reading.rows[at + 1 :], options)
    reading = replace(reading, header_at=at if headed else None)
    header = reading.header and reading.header[: reading.width]
    if header:
        given = unguarded(text_array(header)).to_pylist()
    else:
        given = [column.name for column in options.columns] if len(options.columns) == reading.width else []
    spelled = (name or f"column_{place + 1}" for place, name in enumerate(given or [""] * reading.width))
    names = distinct_names(spelled, reserved=())
    return PlainTableLayout(
        format="tsv" if reading.separator == "\t" else "csv",
        columns=tuple(names),
        separator=reading.separator,
        header=tuple(header) if header else None,
        width=reading.width,
        id_at=names.index("id") if "id" in names else None,
        others=tuple(enumerate(names)),
        **sample.after(reading.skipped_lines),
    )


@dataclass(frozen=True, kw_only=True)
class PlainTableLayout(TableLayout):
    notation: Notation | None = None
    quoted: bool = True
    smiles_at: int = 0
    """The first cell stands in for the SMILES where rows are told from blank lines and repeated headers."""

    def describe(self) -> str:
        words = [f"table separated by {SEPARATORS[self.separator]}", "header" if self.header else "no header"]
        return ", ".join([*words, *self.packing.describe()])

    def records(self, grid: Grid) -> TableRecords:
        return _PlainRecords(self, grid)


class _PlainRecords(TableRecords):
    notation: Notation | None = None

    def __init__(self, layout: TableLayout, grid: Grid) -> None:
        super().__init__(layout, grid)
        self.structures = no_structures(len(self))
        self.printed = layout.columns

    def _first_bytes(self) -> Rows:
        return np.asarray(self._grid.data[self._grid.borders[self._grid.firsts] + 1])

    def _empty_rows(self) -> Rows:
        """A row whose values are all empty is written with a quoted one."""
        rows = super()._empty_rows()
        return np.compress(self._first_bytes()[rows] != QUOTE, rows)

    def _comments(self) -> Rows:
        return np.flatnonzero((self._first_bytes() == HASH) & (self._grid.widths < self._layout.width))

    def _repeated_headers(self) -> Rows:
        """In a single column, the header could as well be a value."""
        return super()._repeated_headers() if self._layout.width > 1 else self._rows[:0]

    def _missing_structures(self) -> dict[int, str]:
        return {}
