"""A lookup in a table that every worker holds, which needs no pass of its own."""

from __future__ import annotations

import pyarrow as pa

from ...index.queries import IndexQuery, Substances
from ...records.arrays import from_numpy
from ...records.batch import Batch, Mask
from ...records.tables import only_chunk
from ..base import RowStage
from ..context.context import StageContext
from ..whole_input.interface import Matches
from .index import NOT_FOUND, KeyIndex
from .matches import Lookup, Matched
from .other_side import COUNT, KEY, OtherSide, keys_of, own_columns, rows_in
from .steps import LookupStep


class Broadcast(LookupStep, RowStage):
    table: pa.Table
    """Its keys are null, since the index has them."""
    index: KeyIndex

    @classmethod
    def of(cls, lookup: Lookup, other: OtherSide) -> Broadcast:
        table = pa.concat_tables(rows_in(other.schema, part) for part in other.parts).combine_chunks()
        index = KeyIndex.of(only_chunk(table[KEY]))
        return cls.model_construct(lookup=lookup, table=table.set_column(0, KEY, pa.nulls(len(table))), index=index)

    def index_query(self) -> IndexQuery | None:
        return Substances(self.index.keys) if self.lookup.needs_substance() else None

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        batch, keys = keys_of(self.name, self.lookup.key, self.lookup.without_clashes(batch, context), context)
        found = self.index.find(keys)
        context.mark(found[found != NOT_FOUND], len(self.index))
        is_join = COUNT not in self.table.column_names
        pairs = own_columns(self.table).take(from_numpy(self.index.rows_of(found))) if is_join else None
        return self.lookup.applied(batch, self.index.sizes(found), pairs, context)

    def matches(self, marks: Mask, rows: int) -> Matches:
        return self.lookup.matches(Matched.of(self.index, self.table, marks[: len(self.index)]), rows > 0)
