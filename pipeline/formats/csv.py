"""CSV, TSV and other tables of delimited text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import BinaryIO, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..records.arrays import from_numpy, gather, holds_any, joined, literal, or_empty, text_array
from ..records.batch import Mask, Notation, Records, Rows, Spans
from ..records.unify import as_text, conformed
from .base import BlockData, TableWriter
from .blocks import TextReader
from .bytes.encoding import as_utf8
from .bytes.scan import CR, HASH, LF, QUOTE, SPACE, ending_in_newline, rows_spelling
from .cells import Grid, last_row_end
from .printing import delimited
from .sniff.columns import Choice
from .sniff.values import spelling_of
from .spreadsheet import guarded, unguarded
from .structure_cells import empty_ones, or_titles, structures_in

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
_UNCLOSED = "a cell's opening quote is never closed"
_SWALLOWS_ROWS = "a quote opens a cell that closes only after other whole rows; remove it if it is a stray one"


@dataclass(frozen=True, kw_only=True)
class TableReader(TextReader):
    record_end: ClassVar[str] = "line end outside quotes"

    separator: str
    quoted: bool
    """Whether quotes and formula guards mean anything. They do not in a SMILES file."""
    header: tuple[str, ...] | None
    has_short_rows: bool
    """The first rows show that empty cells are left off."""
    choice: Choice
    others: tuple[tuple[int, str], ...]
    counts_rows: bool = False
    """A record's place is its row, as in a workbook, and not its line."""

    @property
    def width(self) -> int:
        return len(self.choice.names)

    def describe(self) -> str:
        if self.format == "smi" and self.width == 2:
            words = ["SMILES", "id first" if self.choice.structure_at else "SMILES first"]
        else:
            words = ["table" if self.counts_rows else f"table separated by {SEPARATORS[self.separator]}"]
            words += [self.choice.describe()] * bool(self.notation)
        return ", ".join([*words, "header" if self.header else "no header", *self.packing.describe()])

    def splittable(self) -> bool:
        return super().splittable() and not self.quoted

    def line_count(self, block: BlockData) -> int:
        return self.parse(block).line_count if self.counts_rows else super().line_count(block)

    def last_boundary(self, data: memoryview) -> int:
        end = super().last_boundary(data)
        return last_row_end(data[:end], ord(self.separator)) if self.quoted else end

    def parse(self, block: BlockData) -> CsvRecords:
        data = as_utf8(np.frombuffer(block, np.uint8))
        grid = Grid.of(ending_in_newline(data), ord(self.separator), quoted=self.quoted)
        return self.records(grid, ends_in_mid_line=bool(len(data)) and data[-1] not in (LF, CR))

    def records(self, grid: Grid, ends_in_mid_line: bool) -> CsvRecords:
        return CsvRecords(self, grid, ends_in_mid_line)


class CsvRecords(Records):
    def __init__(self, reader: TableReader, grid: Grid, ends_in_mid_line: bool):
        self._reader, self._grid = reader, grid
        self.notation: Notation | None = reader.notation
        self.dialect = reader.dialect
        self.line_count = len(grid) if reader.counts_rows else grid.line_count()
        self._rows = np.arange(len(grid))
        self.structures, _ = grid.column(reader.choice.structure_at, slice(None))
        skipped = np.concatenate([self._empty_rows(), self._comments(), self._repeated_headers()])
        faults = self._read_structures() | self._misfits(ends_in_mid_line) | self._stray_quotes()
        if len(skipped):
            self._rows = np.delete(self._rows, skipped)
            self.structures = self.structures.take(self._rows)
        faulty = np.setdiff1d(np.array(list(faults), np.int64), skipped) if faults else skipped[:0]
        places = np.searchsorted(self._rows, faulty).tolist()
        self.faults: Mapping[int, str] = {at: faults[row] for at, row in zip(places, faulty.tolist(), strict=True)}

    def _without_smiles(self) -> Rows:
        return np.flatnonzero(self.structures.starts == self.structures.ends)

    def _empty_rows(self) -> Rows:
        rows = self._without_smiles()
        return rows[~self._grid.filled(rows, 0)]

    def _comments(self) -> Rows:
        """A full row may well start with `#`: an id such as `#12`, or a spreadsheet's `#N/A` for its SMILES."""
        grid, reader = self._grid, self._reader
        starts = grid.borders[grid.firsts] + 1
        rows = np.flatnonzero(grid.data[starts] == HASH)
        second = grid.data[starts[rows] + 1]
        smiles, widths = self.structures.take(rows), grid.widths[rows]
        is_no_row = (reader.choice.structure_at == 0) | (widths != reader.width) | (smiles.starts == smiles.ends)
        return np.compress(
            (((second <= SPACE) | (second == HASH)) & is_no_row) | (widths == 1) & (reader.width > 1), rows
        )

    def _repeated_headers(self) -> Rows:
        if self._reader.header is None:
            return self._rows[:0]
        rows = rows_spelling(self.structures, self._reader.header[self._reader.choice.structure_at])
        for at, name in enumerate(self._reader.header if len(rows) else ()):
            rows = rows[rows_spelling(self._grid.column(at, rows)[0], name)]
        return rows

    def _read_structures(self) -> dict[int, str]:
        spelling = self._reader.choice.spelling
        if spelling != "molblock" and self._grid.has_only_words():
            return empty_ones(self.structures)
        self.structures, faults = structures_in(gather(self.structures), spelling)
        return faults

    def _misfits(self, ends_in_mid_line: bool) -> dict[int, str]:
        """The rows whose cells may not be under their headings."""
        grid, reader, width = self._grid, self._reader, self._reader.width
        long, short = np.flatnonzero(grid.widths > width), np.flatnonzero(grid.widths < width)
        long = long[grid.filled(long, width) & ~self._continues(long)]
        rows = np.append(long, short) if reader.separator == " " else long
        faults = {row: f"the row has {_cells(grid.widths[row])} where the table has {width}" for row in rows.tolist()}
        if ends_in_mid_line and grid.widths[-1] < width and not reader.has_short_rows:
            found = f"{_cells(grid.widths[-1])} of {width}"
            faults[len(grid) - 1] = f"the last row has {found} and no line end, so the file may be cut short"
        return faults

    def _continues(self, rows: Rows) -> Mask:
        """Which rows go on past the header, as where its last columns repeat. One cell more is rather a stray tab."""
        reader, last = self._reader, self._reader.width - 1
        ends_in_identity = self.notation and last in (reader.choice.structure_at, reader.choice.id_at)
        if reader.separator != "\t" or reader.counts_rows or ends_in_identity:
            return np.zeros(len(rows), np.bool_)
        return (self._grid.widths[rows] > reader.width + 1) & self._grid.filled(rows, reader.width)

    def _stray_quotes(self) -> dict[int, str]:
        grid = self._grid
        faults = {row: _SWALLOWS_ROWS for row in grid.rows_of_several_lines().tolist() if self._swallows_rows(row)}
        for place in grid.quotes.unclosed:
            border = np.searchsorted(grid.borders, place, "right") - 1
            if QUOTE not in grid.data[place + 1 : grid.borders[border + 1]]:  # unlike `"A" grade`
                faults[int(np.searchsorted(grid.firsts, border, "right")) - 1] = _UNCLOSED
        return faults

    def _swallows_rows(self, row: int) -> bool:
        """Whether its lines would be rows of the table, if the quotes meant nothing."""
        text, separator, width = self._text(row), self._reader.separator, self._reader.width
        if f'"{separator}"' in text or width == 1:  # whoever quotes cell after cell means it
            return False
        first, *others = (line.split(separator) for line in text.removesuffix('"').replace("\r", "\n").split("\n"))
        if min(len(first), len(others[-1])) < width:
            return self._are_records(first, others[-1])
        return separator == "\t" or any(self._are_records(first, other) or self._are_records(other) for other in others)

    def _are_records(self, *rows: list[str]) -> bool:
        at = self._reader.choice.structure_at
        return all(max(at, 1) < len(row) <= self._reader.width and spelling_of(row[at].strip()) for row in rows)

    def lines(self, rows: Rows) -> Rows:
        return self._rows[rows] if self._reader.counts_rows else self._grid.lines(self._rows[rows])

    def _text(self, grid_row: int) -> str:
        return self._grid.whole(np.array([grid_row]))[0].decode().removesuffix("\r")

    def text(self, row: int) -> str:
        return self._text(self._rows[row])

    def texts(self, rows: Rows) -> pa.Array:
        whole = self._grid.whole(self._rows[rows])
        returns = (whole.data[whole.ends - 1] == CR) & (whole.starts < whole.ends)
        return gather(Spans(whole.data, whole.starts, whole.ends - returns))

    def ids(self, rows: Rows) -> pa.Array:
        id_at = self._reader.choice.id_at
        ids = pa.repeat(literal(""), len(rows)) if id_at is None else self._values(id_at, rows)
        return (
            or_titles(ids, self._values(self._reader.choice.structure_at, rows)) if self.notation == "molblock" else ids
        )

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        return {name: self._values(at, rows) for at, name in self._reader.others}

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        return next((self._values(at, rows) for at, other in self._reader.others if other == name), None)

    def _values(self, at: int, rows: Rows) -> pa.Array:
        cells, quoted = self._grid.column(at, self._rows[rows])
        texts = gather(cells)
        if quoted.any() and holds_any(texts, b'"'):
            texts = pc.if_else(from_numpy(quoted), pc.replace_substring(texts, '""', '"'), texts)
        texts = unguarded(texts) if self._reader.quoted else texts
        return self._with_further_cells(texts, self._rows[rows]) if at == self._reader.width - 1 else texts

    def _with_further_cells(self, last: pa.Array, rows: Rows) -> pa.Array:
        """The last column takes whatever a row has after it, so that nothing is lost."""
        is_long = self._grid.widths[rows] > self._reader.width
        is_long[is_long] = self._continues(rows[is_long])
        if not is_long.any():
            return last
        longer = joined(
            last.filter(from_numpy(is_long)), "\t", gather(self._grid.rest(rows[is_long], self._reader.width))
        )
        return pc.replace_with_mask(last, from_numpy(is_long), pc.ascii_rtrim_whitespace(longer))


def _cells(count: int) -> str:
    return f"{count} cell{'s' * int(count != 1)}"


@dataclass(frozen=True)
class CsvWriter(TableWriter):
    separator: str

    def write(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        # A lone name with another separator in it would read as a row of a table of that kind.
        names = [text_array([name]) for name in schema.names]
        sink.write(self._lines(names, ",;|" if len(names) == 1 else self.separator))
        for table in conformed(tables, schema):
            for batch in table.to_batches():
                sink.write(self._lines(batch.columns, self.separator))

    def _lines(self, columns: list[pa.Array], separators: str) -> BlockData:
        cells = [_quoted_where_needed(column, separators) for column in columns]
        if cells and pc.min(pc.binary_length(cells[0])).as_py() == 0:  # a row of empty cells must not pass for blank
            cells[0] = pc.if_else(pc.equal(joined(*cells), literal("")), literal('""'), cells[0])
        return delimited(self._unmistakable(cells), self.separator)

    def _unmistakable(self, cells: list[pa.Array]) -> list[pa.Array]:
        """A cell with lines that look like rows is told from stray quotes by quotes around all its neighbours."""
        row_like = rf"(?s)[\r\n].*{self.separator}|{self.separator}.*[\r\n]"
        found = [pc.match_substring_regex(texts, row_like) for texts in cells if holds_any(texts, b"\r\n")]
        if not found:
            return cells
        rows = reduce(pc.or_, found)
        return [pc.if_else(pc.and_not(rows, pc.starts_with(each, '"')), joined('"', each, '"'), each) for each in cells]


def _quoted_where_needed(values: pa.Array, separators: str) -> pa.Array:
    texts = or_empty(as_text(values))
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return texts
    texts = guarded(texts)
    if not holds_any(texts, f'{separators}"\r\n\t ;'.encode()):
        return texts
    # Padding is quoted because reading trims it, and `;=` because some spreadsheets split on semicolons.
    special = pc.match_substring_regex(texts, rf'[{separators}"\r\n\t]|^ | $|;\s*[=+@-]')
    return pc.if_else(special, joined('"', pc.replace_substring(texts, '"', '""'), '"'), texts)
