"""Batches whose records a stage has multiplied or given new structures."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from .batch import Batch, Notation, Records, Rows, Spans, no_structures, runs_in, scrambled
from .repeated_text import taken

Columns = dict[str, pa.Array]

_MOLBLOCK_AFTER_TITLE = re.compile(rb"\n.*?\nM  END[^\n]*\n?", re.DOTALL)


def repeated(batch: Batch, positions: Rows, numbers: Rows | None = None) -> Batch:
    """One row for each of the ascending `positions`, which may repeat or leave out rows of the batch.

    `numbers` tell the copies of a row apart, where their order would depend on the splits.
    """
    structures = _taken(bare_structures(batch), positions) if batch.records.notation else no_structures(len(positions))
    records = _Derived(batch.records, batch.rows[positions], structures, batch.records.notation)
    records.numbers = numbers
    added = {
        name: column.take(positions) if name in ("smiles", "id") else taken(column, positions)
        for name, column in batch.added.items()
    }
    converted = None if batch.converted is None else _taken(batch.converted, positions)
    drawings = None if batch.drawings is None else batch.drawings.take(positions)
    suffixes = None if batch.suffixes is None else batch.suffixes.take(positions)
    return Batch(records, np.arange(len(positions)), added, converted, batch.shown, drawings, suffixes)


def with_structures(batch: Batch, structures: Spans, notation: Notation) -> Batch:
    """The same records with other molecules, one for each row. Molblocks must have an empty title and no tags."""
    records = _Derived(batch.records, batch.rows, structures, notation)
    return Batch(records, np.arange(len(batch)), batch.added, shown=batch.shown, suffixes=batch.suffixes)


def with_own_columns(batch: Batch, rewrite: Callable[[Columns, Rows], Columns]) -> Batch:
    """The same records with other own columns. `rewrite` gets those of the rows at some positions of the batch."""
    records = _Rewritten(batch.records, batch.rows, bare_structures(batch), batch.records.notation)
    records.rewrite = rewrite
    return replace(batch, records=records, rows=np.arange(len(batch)))


def bare_structures(batch: Batch) -> Spans:
    """An SD record without its title and tags, which from now on are written from the columns."""
    structures = batch.structures()
    if batch.records.notation != "molblock":
        return structures
    found = (_MOLBLOCK_AFTER_TITLE.search(structures[position]) for position in range(len(batch)))
    return Spans.from_texts([molblock[0].replace(b"\r\n", b"\n") if molblock else b"" for molblock in found])


def _taken(spans: Spans, positions: Rows) -> Spans:
    return Spans.from_arrow(spans.to_arrow().take(positions))


class _Derived(Records):
    numbers: Rows | None = None

    def __init__(self, parent: Records, parent_rows: Rows, structures: Spans, notation: Notation | None) -> None:
        self._parent = parent
        self._parent_rows = parent_rows
        self.structures = structures
        self.notation = notation
        self.faults = {}
        self.line_count = 0
        self.columns_vary = parent.columns_vary
        self.printed = parent.printed

    def origins(self, rows: Rows) -> Rows:
        return self._parent.origins(self._parent_rows[rows])

    def python_values(self, rows: Rows) -> Sequence[Mapping[str, Any]] | None:
        return self._parent.python_values(self._parent_rows[rows])

    def lines(self, rows: Rows) -> Rows:
        return self._parent.lines(self._parent_rows[rows])

    def text(self, row: int) -> str:
        return self._parent.text(int(self._parent_rows[row]))

    def copies(self, rows: Rows) -> Rows:
        parents = self._parent_rows[rows]
        numbers = rows - np.searchsorted(self._parent_rows, parents) if self.numbers is None else self.numbers[rows]
        return scrambled(self._parent.copies(parents), numbers)

    def ids(self, rows: Rows) -> pa.Array:
        distinct, which = runs_in(self._parent_rows[rows])
        return self._parent.ids(distinct).take(which)

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        distinct, which = runs_in(self._parent_rows[rows])
        return {name: taken(column, which) for name, column in self._parent.columns(distinct).items()}

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        distinct, which = runs_in(self._parent_rows[rows])
        column = self._parent.column(name, distinct)
        return None if column is None else taken(column, which)


class _Rewritten(_Derived):
    rewrite: Callable[[Columns, Rows], Columns]

    def own_columns(self, rows: Rows) -> Columns:
        return self.rewrite(super().own_columns(rows), rows)

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        return self.own_columns(rows).get(name)
