"""The totals that no fold of partial tables can give: those that need the order of the rows, or of their values.

A part has three sections: its partial table, its table of values for `quantiles`, and the rows that go into lists. The
last two become partial tables too, and then all go on as those of any summary do.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...records.arrays import from_numpy
from ...records.batch import Batch
from ...records.tables import from_bytes, only_chunk, to_bytes
from ...records.unify import conform
from ...storage.location import Location
from ..columns.lists import item_schema, lists_by_group
from ..columns.values import as_key, column_of, groups_of, united
from ..context.context import StageContext
from ..whole_input.interface import Packed, Part, Workers
from ..whole_input.stored import Stretch, new_file
from .quantiles import QUARTERS, Quantiles
from .totals import LISTS, Totals


class Share(NamedTuple):
    partial: pa.Table
    values: pa.Table
    listed: pa.Table


@dataclass(frozen=True)
class WholeGroups:
    totals: Totals

    def _quantiles(self) -> Quantiles | None:
        ranked, distinct = self.totals.measured_by(*QUARTERS), self.totals.measured_by("distinct")
        keys = tuple(self.totals.key_columns())
        return Quantiles(keys, tuple(ranked), tuple(distinct)) if ranked or distinct else None

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Share]:
        totals, quantiles = self.totals, self._quantiles()
        batch, numbers = totals.numbers(batch, context)
        keys = [as_key(column_of(name, batch, context)) for name in totals.keys]
        values, listed = pa.table({}), pa.table({})
        if quantiles:
            others = [column_of(name, batch, context) for name in quantiles.distinct]
            values = quantiles.values(keys, [numbers.summed[name] for name in quantiles.ranked], others)
        if names := totals.measured_by(*LISTS):
            own = {f"item:{name}": column_of(name, batch, context) for name in names}
            listed = pa.table({**dict(zip(totals.key_columns(), keys, strict=True)), **own})
            listed = listed if totals.measured_by("list") else listed.take(from_numpy(groups_of(keys, len(batch))[1]))
        return batch, Share(totals.partial(keys, numbers, len(batch)), values, listed)

    def pack(self, shares: list[Share]) -> Packed:
        quantiles = self._quantiles()
        values = quantiles.merged(united([share.values for share in shares])) if quantiles else pa.table({})
        partial = self.totals.merged([share.partial for share in shares])
        schemas = list(dict.fromkeys(to_bytes(share.listed.schema.empty_table()) for share in shares))
        sections = [to_bytes(partial), to_bytes(values), to_bytes(*(share.listed for share in shares))]
        return Packed(sections, len(partial), {"listed": schemas})

    def partials(self, parts: list[Part], workers: Workers) -> list[Stretch]:
        """Those with lists are in input order."""
        partials = [part.sections[0] for part in parts]
        if quantiles := self._quantiles():
            partials += quantiles.partials([part.sections[1] for part in parts], workers)
        if self.totals.measured_by(*LISTS):
            schemas = (from_bytes(each).schema for each in dict.fromkeys(s for p in parts for s in p.note["listed"]))
            items = item_schema(pa.schema(f for f in schema if f.name.startswith("item:")) for schema in schemas)
            listing = partial(self._with_lists, workers.folder, items)
            partials += workers.map(listing, [part.sections[2] for part in parts])
        return partials

    def _with_lists(self, folder: Location, items: pa.Schema, listed: Stretch) -> Stretch:
        tables, key_columns = listed.tables(), self.totals.key_columns()
        values = united([conform(table, items) for table in tables], items)
        keys = [only_chunk(key) for key in united([table.select(key_columns) for table in tables]).columns]
        groups, firsts = groups_of(keys, len(values))
        columns = {name: key.take(from_numpy(firsts)) for name, key in zip(key_columns, keys, strict=True)}
        columns["count"] = from_numpy(np.zeros(len(firsts), np.int64))
        for function, name in (each for each in self.totals.measures if each[0] in LISTS):
            own = only_chunk(values[f"item:{name}"])
            columns[f"{function}:{name}"] = lists_by_group(own, groups, len(firsts), LISTS[function])
        return new_file(folder, [to_bytes(pa.table(columns))])[0]
