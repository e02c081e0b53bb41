"""The records of the other input, as a lookup stores them.

A table has the column `key`. For a join it also has the record's columns, each with a prefix. Otherwise it has each key
of a batch once, with the `count` of its records.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import from_numpy, to_mask
from ...records.batch import Batch
from ...records.column_order import joined_schema, table_of
from ...records.dialect import DecimalMark, mark_for_all
from ...records.tables import from_bytes, to_bytes
from ...records.unify import conform
from ..columns.keys import key_parts, whole_keys
from ..columns.values import groups_of
from ..context.context import StageContext
from ..whole_input.interface import Packed, Part

KEY, COUNT, OWN = "key", "count", "own:"


def keys_of(stage: str, names: Sequence[str], batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
    """For either input. A key is null if it lacks a value, and white space around a value does not count."""
    batch, parts = key_parts(stage, names, batch, context)
    return batch, whole_keys([pc.utf8_trim_whitespace(part) for part in parts] if names else parts)


class Share(NamedTuple):
    table: pa.Table
    columns: pa.Schema
    """The record's own, by their own names."""
    marks: dict[str, DecimalMark]


def gathered(
    stage: str, names: Sequence[str], left_out: Collection[str] | None, batch: Batch, context: StageContext
) -> tuple[Batch, Share]:
    """With no list of columns to leave out, none is kept."""
    batch, keys = keys_of(stage, names, batch if left_out is None else context.in_notation(batch, "smiles"), context)
    batch = context.drop(
        batch, to_mask(keys.is_valid()), lambda _: "its key has an empty value, and so matches nothing"
    )
    keys = keys.drop_null()
    if left_out is None:
        groups, firsts = groups_of([keys], len(keys))
        counts = from_numpy(np.bincount(groups, minlength=len(firsts)))
        return batch, Share(pa.table({KEY: keys.take(from_numpy(firsts)), COUNT: counts}), pa.schema([]), {})
    own = table_of(batch)
    own = own.drop_columns([name for name in own.column_names if name in left_out])
    marks = {name: context.dialect.decimal_mark(name) for name in own.column_names} if len(batch) else {}
    return batch, Share(
        pa.table({KEY: keys, **{OWN + name: own[name] for name in own.column_names}}), own.schema, marks
    )


def packed(shares: list[Share]) -> Packed:
    note = {
        "columns": to_bytes(joined_schema(share.columns for share in shares).empty_table()),
        "marks": sorted({pair for share in shares for pair in share.marks.items()}),
        "has_counts": COUNT in shares[0].table.column_names,
    }
    tables = [share.table for share in shares]
    return Packed([to_bytes(*tables)], sum(map(len, tables)), note)


@dataclass(frozen=True)
class OtherSide:
    parts: list[Part]
    schema: pa.Schema
    """That of all its tables together."""
    marks: dict[str, DecimalMark]
    """Of each column."""

    @classmethod
    def of(cls, parts: list[Part]) -> OtherSide:
        columns = joined_schema(
            from_bytes(each).schema for each in dict.fromkeys(part.note["columns"] for part in parts)
        )
        fields = [pa.field(KEY, pa.large_binary()), *(field.with_name(OWN + field.name) for field in columns)]
        fields += [pa.field(COUNT, pa.int64())] * parts[0].note["has_counts"]
        marks: dict[str, DecimalMark] = {}
        for name, mark in (pair for part in parts for pair in part.note["marks"]):
            marks[name] = mark_for_all((marks.get(name, mark), mark))
        return cls(parts, pa.schema(fields), marks)

    @property
    def size(self) -> int:
        """With the cells that tables lack."""
        return sum(map(self.size_of, self.parts))

    def size_of(self, part: Part) -> int:
        return max(part.sections[0].size, 8 * len(self.schema) * part.rows)

    def column_names(self) -> list[str]:
        return [name.removeprefix(OWN) for name in self.schema.names if name.startswith(OWN)]


def rows_in(schema: pa.Schema, part: Part) -> pa.Table:
    return pa.concat_tables(conform(table, schema) for table in part.sections[0].tables())


def own_columns(table: pa.Table) -> pa.Table:
    return table.select([name for name in table.column_names if name.startswith(OWN)])
