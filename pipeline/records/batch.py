"""Records in bulk: what a reader makes of a block of bytes, and the rows of it that are still in play."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .dialect import Dialect

Notation = Literal["smiles", "molblock"]
Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]
TEXT = pa.large_string()


@dataclass(frozen=True)
class Spans:
    """Byte strings as stretches of one buffer, in ascending order, so that selecting some copies nothing."""

    data: NDArray[np.uint8]
    starts: Rows
    ends: Rows

    @classmethod
    def from_arrow(cls, texts: pa.Array) -> Spans:
        """View an array of strings that has no nulls."""
        texts = texts.cast(pa.large_binary())
        _, offsets, data = texts.buffers()
        edges = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
        return cls(np.frombuffer(data or b"", np.uint8), edges[:-1], edges[1:])

    @classmethod
    def from_texts(cls, texts: Iterable[str | bytes]) -> Spans:
        return cls.from_arrow(pa.array(texts, pa.large_binary()))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> bytes:
        return self.data.data[self.starts.item(row) : self.ends.item(row)].tobytes()

    def take(self, rows: Rows | Mask | slice) -> Spans:
        return Spans(self.data, self.starts[rows], self.ends[rows])

    def to_arrow(self) -> pa.Array:
        """Copy the spans into an array of text. The bytes must be UTF-8."""
        if not len(self):
            return pa.array([], TEXT)
        edges = np.column_stack([self.starts, self.ends]).ravel()
        spans_and_gaps = pa.Array.from_buffers(
            TEXT, len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(self.data)]
        )
        return spans_and_gaps.take(np.arange(0, len(edges), 2))


class Records(ABC):
    """The records of one block, good and bad, numbered from 0. Columns are built only for the rows that need them."""

    notation: Notation | None
    """None for records that are not molecules."""
    structures: Spans
    """Each record's SMILES (with its CXSMILES part), or its whole SD record, without the `$$$$` line."""
    faults: Mapping[int, str]
    """The records that the reader could not make sense of, with the reason."""
    line_count: int
    """How far the next block's line numbers start after this block's."""
    columns_vary = False
    """Which own columns there are, and their types, depend on the rows that are asked for."""
    widest = 0
    """Where they vary, the most own columns that any rows have been found to have."""
    printed: tuple[str, ...] | None = None
    """The own columns that every batch has, of records that are not molecules. They are printed first."""
    declared: Mapping[str, pa.Array] = MappingProxyType({})
    """The own columns whose types the job has declared, with a value for every record."""
    dialect = Dialect()
    file_number = 0
    """The file's place among the job's inputs. Set only if a stage needs line numbers."""
    source_file: str | None = None
    """The file's name, as that column gives it. Set only if a stage names the column."""
    refusals: Mapping[int, str] | None = None
    """If RDKit has read the records before, as it has an index's: those that it refused, with the reason."""
    positions: Rows | None = None
    """If an index has passed over some records, the place of each of these among all, and then the number of all."""
    morgan: NDArray[np.uint64] | None = None
    """Each record's usual Morgan fingerprint, if an index has given that."""

    def __len__(self) -> int:
        return len(self.structures)

    @abstractmethod
    def lines(self, rows: Rows) -> Rows:
        """The line on which each record starts, from 0 at the start of the block."""

    @abstractmethod
    def text(self, row: int) -> str:
        """The record as the file has it."""

    @abstractmethod
    def ids(self, rows: Rows) -> pa.Array:
        """The records' ids, empty where there is none. Works on faulty records too."""

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        """The input's other columns, in order of first appearance. For molecules, none is `smiles` or `id`."""
        return {}

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        return self.own_columns(rows).get(name)

    def columns(self, rows: Rows) -> dict[str, pa.Array]:
        """The own columns, in their declared types."""
        return {**self.own_columns(rows), **{name: values.take(rows) for name, values in self.declared.items()}}

    def column(self, name: str, rows: Rows) -> pa.Array | None:
        return self.declared[name].take(rows) if name in self.declared else self.own_column(name, rows)

    def texts(self, rows: Rows) -> pa.Array:
        """`text` for each of the rows, which ascend and do not repeat."""
        return pa.array([self.text(row) for row in rows.tolist()], TEXT)

    def copies(self, rows: Rows) -> Rows:
        """A number that tells apart the rows that came of one input record, whatever the splits."""
        origins = self.origins(np.arange(len(self)))
        return rows - np.searchsorted(origins, origins[rows])

    def file_numbers(self, rows: Rows) -> Rows:
        return np.full(len(rows), self.file_number)

    def source_files(self, rows: Rows) -> pa.Array:
        return pa.repeat(pa.scalar(self.source_file, TEXT), len(rows))

    def origins(self, rows: Rows) -> Rows:
        """Which input record of the block each one came of. A stage can make several of one."""
        return rows

    def files(self, rows: Rows) -> pa.Array | None:
        """Each record's file, for records that an earlier pass has read."""
        return None

    def python_values(self, rows: Rows) -> Sequence[Mapping[str, Any]] | None:
        """The values as they were before a column of mixed types widened them, where they are known."""
        return None

    def batch(self, rows: Rows) -> Batch:
        return Batch(self, rows)


@dataclass(frozen=True)
class Batch:
    """Some rows of a block's records, in input order, and the columns that stages have added to them."""

    records: Records
    rows: Rows
    added: Mapping[str, pa.Array] = field(default_factory=dict)
    converted: Spans | None = None
    """The structures in the other notation, where the output needs that."""
    shown: tuple[str, ...] | None = None
    """The only columns that are written or printed, and their order, once a stage has chosen them."""
    drawings: pa.Array | None = None
    """Beside a SMILES, the molblock of a molecule to which a user's function has given coordinates or hydrogens."""
    suffixes: pa.Array | None = None
    """What the title of an isomer or a conformer has after the id."""

    def __len__(self) -> int:
        return len(self.rows)

    def origins(self) -> Rows:
        return self.records.origins(self.rows)

    def copies(self) -> Rows:
        return self.records.copies(self.rows)

    def structures(self) -> Spans:
        return self.records.structures.take(self.rows)

    def structures_as(self, notation: Notation) -> Spans:
        if notation == self.records.notation:
            return self.structures()
        assert self.converted is not None, "the engine converts structures before it writes them"
        return self.converted

    def drawing(self, position: int) -> str | None:
        return None if self.drawings is None else self.drawings[position].as_py()

    def keep(self, mask: Mask) -> Batch:
        if mask.all():
            return self
        added = {name: column.filter(mask) for name, column in self.added.items()}
        converted = None if self.converted is None else self.converted.take(mask)
        drawings = None if self.drawings is None else self.drawings.filter(mask)
        suffixes = None if self.suffixes is None else self.suffixes.filter(mask)
        return Batch(self.records, self.rows[mask], added, converted, self.shown, drawings, suffixes)

    def with_column(self, name: str, values: pa.Array) -> Batch:
        shown = None if self.shown is None else tuple(dict.fromkeys((*self.shown, name)))
        return replace(self, added={**self.added, name: values}, shown=shown)

    def column(self, name: str) -> pa.Array | None:
        """One column by itself, or None if no row has it. `smiles` needs `StageContext.in_notation`."""
        if self.shown is not None and name not in self.shown:
            return None
        if name in self.added:
            return self.added[name]
        if self.records.notation and name == "smiles":
            return self.structures_as("smiles").to_arrow()
        return self.ids() if self.records.notation and name == "id" else self.records.column(name, self.rows)

    def ids(self) -> pa.Array:
        """As they are written, which a stage may have changed."""
        return self.added["id"] if "id" in self.added else self.records.ids(self.rows)

    def titles(self) -> pa.Array:
        """The ids, each with its suffix."""
        if self.suffixes is None:
            return self.ids()
        ids, suffixes = self.ids().fill_null(""), self.suffixes.fill_null("")
        # A suffix starts with a stand-in if the record had no id, and a later stage may have given it one.
        suffixes = pc.if_else(pc.equal(ids, ""), suffixes, pc.replace_substring_regex(suffixes, "^[^_]+", ""))
        return pc.binary_join_element_wise(ids, suffixes, pa.scalar("", TEXT))

    def table(self) -> pa.Table:
        """`smiles`, `id`, the input's own columns, then the added ones."""
        if self.shown is not None:
            return self._table_of(self.shown)
        return pa.table({**self.identity(), **self.records.columns(self.rows), **self.added})

    def table_columns(self) -> dict[str, pa.Array]:
        """Those of `table` but a molecule's `smiles` and `id`."""
        if self.shown is None:
            return {**self.records.columns(self.rows), **self.added}
        names = (name for name in self.shown if not (self.records.notation and name in ("smiles", "id")))
        return {name: values for name in names if (values := self.column(name)) is not None}

    def printed_table(self) -> pa.Table:
        """Molecules print without the input's own columns, unless a stage has chosen the columns."""
        if self.records.notation and self.shown is None:
            return pa.table({**self.identity(), **self.added})
        table = self.table()
        if self.shown is not None or self.records.printed is None:
            return table
        # Columns that only some batches have come last, so that they shift no other.
        return table.select(list(dict.fromkeys((*self.records.printed, *self.added, *table.column_names))))

    def _table_of(self, names: Iterable[str]) -> pa.Table:
        columns = {name: self.column(name) for name in names}
        return pa.table({name: pa.nulls(len(self)) if values is None else values for name, values in columns.items()})

    def identity(self) -> dict[str, pa.Array]:
        if self.records.notation is None:
            return {}
        return {"smiles": self.structures_as("smiles").to_arrow(), "id": self.records.ids(self.rows)}


def runs_in(rows: Rows) -> tuple[Rows, Rows]:
    """The value of each run of equal neighbours, and for each element the number of its run."""
    starts = np.ones(len(rows), np.bool_)
    np.not_equal(rows[1:], rows[:-1], out=starts[1:])
    firsts = np.flatnonzero(starts)
    return rows[firsts], np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(rows)))


def stretches(starts: Rows, sizes: Rows) -> Rows:
    """So many numbers from each start on."""
    ends = np.cumsum(sizes)
    return np.asarray(np.arange(ends[-1] if len(ends) else 0) + np.repeat(starts - (ends - sizes), sizes))


def scrambled(first: Rows, second: Rows | int) -> Rows:
    """A 64-bit hash of each pair (SplitMix64's). Pairs with the same `first` never share one."""
    bits = first.view(np.uint64)
    for addend in np.uint64(0x9E3779B97F4A7C15), np.asarray(second, np.int64).view(np.uint64):
        bits = bits + addend
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
    return bits.view(np.int64)


def no_structures(count: int) -> Spans:
    """For records that are not molecules."""
    nothing = np.broadcast_to(np.int64(0), count)
    return Spans(np.empty(0, np.uint8), nothing, nothing)


def survived(before: Batch, after: Batch) -> Mask | slice:
    """Picks from an array for a batch what belongs to the rows that were not rejected since."""
    return slice(None) if len(after) == len(before) else np.isin(before.rows, after.rows)
