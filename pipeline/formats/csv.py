"""CSV, TSV and other tables of delimited text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import BinaryIO, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..batch import Notation, Records, Rows, Spans
from .arrays import from_numpy, gather, holds_any, joined, literal, or_empty, text_array
from .base import Block, TableWriter
from .blocks import TextLayout
from .cells import Grid, last_row_end
from .encoding import as_utf8
from .formulas import guarded, unguarded
from .printing import delimited
from .scan import CR, HASH, QUOTE, SPACE, ending_in_newline, rows_spelling, trimmed
from .schema import as_text, conform
from .smi import NO_SMILES

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}


@dataclass(frozen=True, kw_only=True)
class TableLayout(TextLayout):
    record_end: ClassVar[str] = "line end outside quotes"

    separator: str
    quoted: bool
    """Whether quotes and formula guards mean anything. They do not in a SMILES file."""
    header: tuple[str, ...] | None
    width: int
    smiles_at: int
    id_at: int | None
    others: tuple[tuple[int, str], ...]

    def describe(self) -> str:
        if self.format == "smi" and self.width == 2:
            words = ["SMILES", "id first" if self.smiles_at else "SMILES first"]
        else:
            words = [f"table separated by {SEPARATORS[self.separator]}", f"SMILES in {self._name(self.smiles_at)}"]
            words.append("no ids" if self.id_at is None else f"id in {self._name(self.id_at)}")
        return ", ".join([*words, "header" if self.header else "no header", *self.packing.describe()])

    def _name(self, at: int) -> str:
        return repr(self.header[at]) if self.header else f"column {at + 1}"

    def splittable(self) -> bool:
        return super().splittable() and not self.quoted

    def last_boundary(self, data: memoryview) -> int:
        end = super().last_boundary(data)
        return last_row_end(data[:end], ord(self.separator)) if self.quoted else end

    def parse(self, block: Block) -> TableRecords:
        data = ending_in_newline(as_utf8(np.frombuffer(block, np.uint8)))
        return self.records(Grid.of(data, ord(self.separator), quoted=self.quoted))

    def records(self, grid: Grid) -> TableRecords:
        return TableRecords(self, grid)


class TableRecords(Records):
    notation: Notation | None = "smiles"

    def __init__(self, layout: TableLayout, grid: Grid):
        self._layout = layout
        self._grid = grid
        self.line_count = grid.line_count()
        self.structures, quoted = grid.column(layout.smiles_at, slice(None))
        if quoted.any():
            self.structures = trimmed(self.structures)
        self._rows = np.arange(len(grid))
        skipped = np.concatenate([self._empty_rows(), self._comments(), self._repeated_headers()])
        faults = self._find_faults()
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
        grid, layout = self._grid, self._layout
        starts = grid.borders[grid.firsts] + 1
        rows = np.flatnonzero(grid.data[starts] == HASH)
        second = grid.data[starts[rows] + 1]
        smiles, widths = self.structures.take(rows), grid.widths[rows]
        is_no_row = (layout.smiles_at == 0) | (widths != layout.width) | (smiles.starts == smiles.ends)
        return np.compress(
            (((second <= SPACE) | (second == HASH)) & is_no_row) | (widths == 1) & (layout.width > 1), rows
        )

    def _repeated_headers(self) -> Rows:
        if self._layout.header is None:
            return self._rows[:0]
        rows = rows_spelling(self.structures, self._layout.header[self._layout.smiles_at])
        for at, name in enumerate(self._layout.header if len(rows) else ()):
            rows = rows[rows_spelling(self._grid.column(at, rows)[0], name)]
        return rows

    def _missing_structures(self) -> dict[int, str]:
        return dict.fromkeys(self._without_smiles().tolist(), NO_SMILES)

    def _find_faults(self) -> dict[int, str]:
        grid, width = self._grid, self._layout.width
        faults = self._missing_structures()
        odd = np.flatnonzero(grid.widths != width)
        for row in odd[(grid.widths[odd] < width) | grid.filled(odd, width)].tolist():
            count = grid.widths[row]
            faults[row] = f"the row has {count} cell{'s' * int(count != 1)} where the table has {width}"
        for place in grid.quotes.unclosed:
            border = np.searchsorted(grid.borders, place, "right") - 1
            if QUOTE not in grid.data[place + 1 : grid.borders[border + 1]]:  # unlike `"A" grade`
                faults[int(np.searchsorted(grid.firsts, border, "right")) - 1] = (
                    "a cell's opening quote is never closed"
                )
        return faults

    def lines(self, rows: Rows) -> Rows:
        return self._grid.lines(self._rows[rows])

    def text(self, row: int) -> str:
        return self._grid.whole(self._rows[[row]])[0].decode().removesuffix("\r")

    def texts(self, rows: Rows) -> pa.Array:
        whole = self._grid.whole(self._rows[rows])
        returns = (whole.data[whole.ends - 1] == CR) & (whole.starts < whole.ends)
        return gather(Spans(whole.data, whole.starts, whole.ends - returns))

    def ids(self, rows: Rows) -> pa.Array:
        if self._layout.id_at is None:
            return pa.repeat(literal(""), len(rows))
        return self._values(self._layout.id_at, rows)

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        return {name: self._values(at, rows) for at, name in self._layout.others}

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        return next((self._values(at, rows) for at, other in self._layout.others if other == name), None)

    def _values(self, at: int, rows: Rows) -> pa.Array:
        cells, quoted = self._grid.column(at, self._rows[rows])
        texts = gather(cells)
        if quoted.any() and holds_any(texts, b'"'):
            texts = pc.if_else(from_numpy(quoted), pc.replace_substring(texts, '""', '"'), texts)
        return unguarded(texts) if self._layout.quoted else texts


@dataclass(frozen=True)
class CsvWriter(TableWriter):
    separator: str

    def write(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        sink.write(self._lines([text_array([name]) for name in schema.names]))
        for table in tables:
            for batch in conform(table, schema).to_batches():
                sink.write(self._lines(batch.columns))

    def _lines(self, columns: list[pa.Array]) -> Block:
        cells = [self._cells(column) for column in columns]
        if cells and pc.min(pc.binary_length(cells[0])).as_py() == 0:  # a row of empty cells must not pass for blank
            cells[0] = pc.if_else(pc.equal(joined(*cells), literal("")), literal('""'), cells[0])
        return delimited(cells, self.separator)

    def _cells(self, values: pa.Array) -> pa.Array:
        texts = or_empty(as_text(values))
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return texts
        texts = guarded(texts)
        if not holds_any(texts, f'{self.separator}"\r\n\t ;'.encode()):
            return texts
        # Padding is quoted because reading trims it, and `;=` because some spreadsheets split on semicolons.
        special = pc.match_substring_regex(texts, rf'[{self.separator}"\r\n\t]|^ | $|;\s*[=+@-]')
        return pc.if_else(special, joined('"', pc.replace_substring(texts, '"', '""'), '"'), texts)
